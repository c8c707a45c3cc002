//! A node's HTTP listeners.
//!
//! This crate is internal to Ottla.
