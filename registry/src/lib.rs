//! Schemas, their compatibility and their subjects.
//!
//! This crate is internal to Ottla.
