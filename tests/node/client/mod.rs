//! A small blocking Kafka client. It shares no code with the broker but the message definitions.

mod connection;

pub(crate) use connection::{CLIENT_ID, Client, Pending, decode, encode, framed};
