//! Requests and responses as frames. The `kafka-protocol` crate is the codec; this module guards it, and
//! adds what it lacks.

mod api;
mod error;
mod fetch;
mod guard;
mod new_versions;
mod old_versions;
mod read;
mod request;
mod response;
mod shape;
#[rustfmt::skip]
mod shapes;
mod subscription;
mod write;

pub use api::{Api, Visitor, for_each_api};
pub use error::{Flaw, WireError};
pub use fetch::encode_fetch;
pub use new_versions::{ShareRequest, WithLag, WithLockTimeout};
pub use request::{RequestHeader, decode, read_header};
pub use response::encode;
pub use subscription::{
    ConsumerSubscription, NamedPartitions, read_assignment, subscribed_topics, write_assignment,
};

#[cfg(test)]
mod tests;
