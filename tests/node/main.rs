//! Black-box tests of the real binary, over loopback.
//!
//! | Variable | Effect |
//! |---|---|
//! | `OTTLA_TEST_BROKER=kafka` | Tests Apache Kafka instead (run `scripts/install-kafka` first), which shows that the tests expect the right thing |
//! | `OTTLA_BIN` | Tests this binary instead of the one that Cargo built |
//! | `OTTLA_TEST_KEEP_FOLDER` | Where `upgrade::writing` leaves a copy of the folder that it wrote |
//! | `OTTLA_TEST_KILL_ROUNDS` | How often the node is killed under load |

#![allow(clippy::disallowed_methods, reason = "these tests are the outside world")]
#![allow(clippy::unwrap_used, reason = "a panic in the fixture fails the test, as it should")]

mod client;
mod fixture;

mod access;
mod bad_input;
mod cli;
mod cluster;
mod committed_offsets;
mod compaction;
mod compression;
mod consumer_groups;
mod dedup;
mod fetch;
mod fetch_sessions;
mod flush;
mod groups;
mod http;
mod idempotence;
mod isolation;
mod kill_under_load;
mod leader_epochs;
mod lifecycle;
mod limits;
mod list_offsets;
mod log_dirs;
mod metadata;
mod operating;
mod produce;
mod queues;
mod quotas;
mod races;
mod recovery;
mod refusals;
mod registry;
mod retention;
mod security;
mod settings;
mod share_groups;
mod topics;
mod transactions;
mod upgrade;
mod validation;
mod versions;
