//! Drives the node's part in the metadata quorum, and carries commands to the active controller.
//!
//! Everything that keeps a node in its cluster runs on one thread of its own, which `thread.rs` starts.

mod controller;
mod driver;
mod forward;
mod links;
mod puller;
mod thread;
mod updates;

pub(crate) use controller::{Attempt, Controller, Decided, MAX_ENTRIES, PATIENCE};
pub(crate) use driver::Driver;
pub(crate) use puller::MAX_PULL_WAIT;
pub(crate) use thread::QuorumThread;
pub(crate) use updates::Updates;
