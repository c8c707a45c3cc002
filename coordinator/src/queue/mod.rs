//! What a share group has done with each record of a partition.
//!
//! - `window` is that state as the partition's leader holds it, locks included. `acquire` hands records out, and
//!   `acknowledge` takes them back.
//! - `stored` is what of it outlives the leader, and `shard` keeps that in `__share_group_state`.

mod acknowledge;
mod acquire;
mod shard;
mod stored;
#[cfg(test)]
mod tests;
mod window;

pub use acknowledge::{Acknowledgement, Refusal, Verdict};
pub use acquire::{Claim, Grant, Present, Scan};
pub use shard::{QueueShard, QueueStep};
pub use stored::{Action, Entry, StoredWindow};
pub use window::{Cause, Doomed, Window};
