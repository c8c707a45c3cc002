//! From sockets to requests, and from replies back to sockets.

mod admission;
mod bind;
mod connection;
mod frames;
mod guests;
mod hangup;
mod link;
mod listener;
mod login;
mod memory;
mod outbound;
mod peer;
mod replies;
mod stream;
mod tls;

pub(crate) use admission::Admission;
pub(crate) use guests::Guests;
pub(crate) use hangup::Hangup;
pub(crate) use link::Link;
pub(crate) use listener::{Audience, Listener};
pub(crate) use memory::RequestMemory;
pub(crate) use outbound::{Outbound, PeerError, Pool};
pub(crate) use peer::Peer;
pub(crate) use replies::{Records, Replies};
