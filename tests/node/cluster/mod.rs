//! Several real processes that form one cluster.

mod disks;
mod leadership;
mod quorum;
mod replicated;
mod replication;
