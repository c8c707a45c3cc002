//! The seams through which a node reaches time, threads, the network and the operating system.
//!
//! The disk has its seam in `ottla_storage`. Nothing else in this crate goes round them.

#![allow(clippy::disallowed_methods, reason = "this is the real side of the seams")]

pub(crate) mod clock;
pub(crate) mod net;
pub(crate) mod os;
pub(crate) mod tasks;
mod zero_copy;

pub(crate) use zero_copy::warm;
