//! The coordinators, each as a state machine for one partition of its internal topic.
//!
//! A [`GroupShard`] or a [`TransactionShard`] never waits. Each call is a [`Step`]: it takes a request or the time, and leaves
//! records to append and replies to send once those are committed.
//!
//! - `shard` finds a request's group, and keeps what concerns all groups: limits, timers and expiry.
//! - `classic` is one group's membership under the JoinGroup and SyncGroup protocol.
//! - `assigned` is that of a consumer group or a share group, whose partitions are assigned here.
//! - `offsets` is one group's committed offsets, whatever its protocol.
//! - `records` is how all these are stored, in Kafka's formats.
//! - `transactions` is the transaction coordinator, with its own records.
//! - [`queue`] is what share groups have done with each record, and the shard of `__share_group_state` that keeps it.
//!
//! This crate is internal to Ottla. It knows no runtime, socket, file or clock.

mod assigned;
mod batching;
mod classic;
mod expression;
mod offsets;
mod placement;
mod progress;
pub mod queue;
mod records;
mod shard;
mod step;
#[cfg(test)]
mod tests;
mod text;
mod timers;
mod transactions;
mod warnings;

pub use assigned::{MayDescribe, Search, SearchDue};
pub use batching::split as split_into_batches;
pub use expression::{Expression, ExpressionError};
pub use placement::shard_of;
pub use progress::Progress;
pub use records::RecordError;
pub use shard::GroupShard;
pub use step::{Caller, Parked, StateRecord, Step, Token};
pub use transactions::{
    Ending, Partitions, Producer, TransactionCall, TransactionProtocol, TransactionShard, TransactionStep,
    is_transaction_state,
};
