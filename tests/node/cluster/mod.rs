//! Several real processes that form one cluster.

mod commits;
mod compaction;
mod disks;
#[cfg(target_os = "linux")]
mod failed_syncs;
mod isolation;
mod late_answers;
mod leadership;
mod moves;
mod quorum;
pub(crate) mod replicated;
mod replication;
mod transactions;
