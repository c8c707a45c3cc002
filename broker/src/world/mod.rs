//! The seams through which a node reaches time, threads, the network and the operating system.
//!
//! The disk has its seam in `ottla_storage`. Nothing else in this crate goes round them. Only a build with the
//! `simulation` feature has their second side.

#![allow(clippy::disallowed_methods, reason = "this is the real side of the seams")]

pub(crate) mod clock;
pub(crate) mod http;
pub(crate) mod os;
#[cfg(feature = "simulation")]
pub mod simulation;
pub(crate) mod tasks;
mod tcp;
mod watch;
mod zero_copy;

/// Connections and listening sockets.
pub(crate) mod net {
    #[cfg(feature = "simulation")]
    pub(crate) use super::simulation::net::{Acceptor, Incoming, Outgoing, connect};
    #[cfg(not(feature = "simulation"))]
    pub(crate) use super::tcp::{Acceptor, Incoming, Outgoing, connect};
}

pub(crate) use watch::Watch;
pub(crate) use zero_copy::{SENDS_FILES, warm};
