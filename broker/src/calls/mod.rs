//! What one broker asks of another on a client's or a coordinator's behalf.
//!
//! A call to this very node is a function call. Any other goes to the inter-broker listener, which may be the one that
//! clients use, and so shows the token of the caller's registration.

mod connections;
mod order;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ottla_cluster::peer::{FIRST_KEY, PeerApi};
use ottla_protocol::NodeId;
use prost::Message;

pub(crate) use self::connections::Connections;
pub(crate) use self::order::Callers;
use crate::node::Node;
use crate::replication::Credentials;
use crate::world::clock;

/// Longer than any call waits for replicas or for a coordinator.
const TIMEOUT: Duration = Duration::from_secs(15);

/// To serve one, add its line to `api/broker_call.rs`.
pub(crate) trait BrokerCall: Message + Default + 'static {
    const KIND: u32;
    type Response: Message + Default;

    /// The node's view is at least as new as the caller's was.
    fn answer(self, node: &Arc<Node>) -> impl Future<Output = Self::Response> + Send;
}

/// A call on its way. Its body is decoded only once the caller is known to be a broker.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Envelope {
    #[prost(message, required, tag = 1)]
    pub from: Credentials,
    #[prost(uint64, tag = 2)]
    pub image_index: u64,
    #[prost(uint32, tag = 3)]
    pub kind: u32,
    #[prost(bytes = "bytes", tag = 4)]
    pub body: Bytes,
    /// How many calls of this kind to this broker the caller has given up.
    #[prost(uint64, tag = 5)]
    given_up: u64,
}

#[derive(Message)]
pub(crate) struct Receipt {
    /// None if the call was not taken.
    #[prost(bytes = "vec", optional, tag = 1)]
    pub response: Option<Vec<u8>>,
}

impl PeerApi for Envelope {
    const KEY: i16 = FIRST_KEY + 102;
    /// Nothing of it is unpacked for a stranger, so the limit on frames is enough.
    const MAX_BYTES: usize = usize::MAX;
    type Response = Receipt;
}

/// `None` if the broker cannot be reached, refuses or takes too long. The call may take effect all the same,
/// but does not begin there after one of its kind that is sent later.
pub(crate) async fn send<C: BrokerCall>(node: &Arc<Node>, to: NodeId, call: C) -> Option<C::Response> {
    if to == node.id() {
        return Some(call.answer(node).await);
    }
    let image = node.view().image.clone();
    let envelope = Envelope {
        from: Credentials::new(node.registration(&image)?, 0),
        image_index: image.index(),
        kind: C::KIND,
        body: call.encode_to_vec().into(),
        given_up: 0,
    };
    // A broker that has lost its power or its network never answers, and others take over what it led.
    let fenced = node.view_where(|view| view.image.broker(to).is_none_or(|broker| broker.fenced));
    let receipt = tokio::select! {
        biased;
        receipt = node.broker_connections.exchange(node, to, envelope) => receipt?,
        () = fenced => return None,
        () = clock::sleep(TIMEOUT) => return None,
    };
    C::Response::decode(receipt.response?.as_slice()).ok()
}
