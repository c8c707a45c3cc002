//! The running node: listeners, one file an API, and the tasks that drive logs, metadata and coordinators.
//!
//! This crate is internal to Ottla. To follow a record, read `network/connection.rs`, `api/produce/`,
//! `partition/append.rs`, `api/fetch/` and `network/replies.rs`.

mod api;
mod audit;
mod budget;
mod calls;
mod coordinators;
mod fetch;
mod handle;
mod logs;
mod metadata;
pub mod metrics;
mod network;
mod node;
mod partition;
mod process;
mod queues;
mod quorum;
mod quota;
mod replication;
mod schemas;
mod security;
mod throttle;
mod transactions;
mod validation;
mod world;

pub use handle::{Beside, Caller, Handle, Health, Proof};
pub use node::NodeError;
pub use process::{run, stop_signal};
pub use security::first_user;
pub use world::http::ask as ask_provider;
pub use world::os::{random_bits, random_seed};
#[cfg(feature = "simulation")]
pub use world::simulation;
