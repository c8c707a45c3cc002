//! What a cluster agrees on: settings, metadata, the Raft log that holds it and the controller that decides it.
//!
//! This crate is internal to Ottla. It knows no runtime, socket or clock.

pub mod image;
mod records;
pub mod settings;
