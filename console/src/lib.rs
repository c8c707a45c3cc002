//! The web console and the doctor's rules.
//!
//! This crate is internal to Ottla.
