//! Schemas, their compatibility and their subjects.
//!
//! This crate is internal to Ottla.

pub mod framing;
pub mod lookup;
pub mod schema;
pub mod subjects;
