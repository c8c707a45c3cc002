//! What a cluster agrees on: settings, metadata, the Raft log that holds it and the controller that decides it.
//!
//! This crate is internal to Ottla. It knows no runtime, socket or clock.

pub mod acl;
pub mod commands;
mod controller;
pub mod features;
#[cfg(test)]
mod fixture;
pub mod folders;
pub mod image;
pub mod peer;
pub mod quorum;
pub mod quota;
mod records;
pub mod replica;
pub mod settings;
