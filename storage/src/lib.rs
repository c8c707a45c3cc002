//! One partition's log on disk, in Kafka's file formats.
//!
//! This crate is internal to Ottla. It knows no socket, task or clock.

mod config;
pub mod disk;

pub use config::LogConfig;
