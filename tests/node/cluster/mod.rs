//! Several real processes that form one cluster.

mod compaction;
mod disks;
mod isolation;
mod leadership;
mod moves;
mod quorum;
pub(crate) mod replicated;
mod replication;
mod transactions;
