//! Internal to Ottla.

pub mod settings;
