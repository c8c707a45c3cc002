//! A small asynchronous Kafka client.
//!
//! This crate is internal to Ottla.
