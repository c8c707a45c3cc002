//! The APIs that only Ottla's nodes speak to each other.
//!
//! They use Kafka's framing, so that one listener serves both kinds, and are never advertised. Their bodies
//! are Protocol Buffers, which gain fields without gaining versions.

use prost::Message;

/// Far above Kafka's own keys.
pub const FIRST_KEY: i16 = 10_000;

/// A request from one node to another.
pub trait PeerApi: Message + Default + 'static {
    /// From [`FIRST_KEY`] on. The quorum has the first hundred.
    const KEY: i16;
    /// A longer request is refused unread, since a body can decode to many times its size.
    const MAX_BYTES: usize = 4 << 20;
    type Response: Message + Default;
}
