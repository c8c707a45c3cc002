//! Internal to Ottla.
