//! Several real processes that form one cluster.

mod quorum;
