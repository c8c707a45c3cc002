//! Stories of one partition.
