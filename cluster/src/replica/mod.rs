//! The rules by which the replicas of one partition come to agree.
//!
//! A leader's [`Leadership`] follows what its followers fetch, and says how far the log is committed and who belongs
//! in the in-sync set. A follower's side is [`Position`] and [`Reaction`]. `docs/replication.md` gives the whole.

mod follower;
mod leader;
mod progress;
#[cfg(test)]
mod tests;
mod throttle;

pub use self::follower::{EpochEnd, Position, Reaction, Reply, may_copy_again};
pub use self::leader::{Brokers, Fetch, Leadership, Proposal, Standing};
pub use self::throttle::Throttle;
