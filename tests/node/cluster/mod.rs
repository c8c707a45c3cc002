//! Several real processes that form one cluster.

mod disks;
mod quorum;
mod replicated;
mod replication;
