//! Tests of a whole shard, through its public calls.
//!
//! Most are stories, whose transcripts are in `snapshots/`. After a change of behaviour, read and accept
//! the new ones with `cargo insta review`.

mod admin;
mod assigned;
mod expiry;
mod limits;
mod offsets;
mod properties;
mod rebalances;
mod restarts;
mod stage;
mod static_members;
mod timeouts;
mod transactions;
