//! The connections on which followers fetch from this node, and how a follower proves who it is.
//!
//! The inter-broker listener may be the one that clients use. So a follower shows the token of its registration, which
//! only the controller listener gives out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ottla_cluster::image::{Broker, Image};
use ottla_cluster::peer::{FIRST_KEY, PeerApi};
use ottla_cluster::settings::MAX_FETCHERS;
use ottla_protocol::NodeId;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::fetch::Session;
use crate::partition::Follower;

/// Names one process of a broker, and which of its fetchers is speaking, if any is.
#[derive(Clone, prost::Message)]
#[prost(skip_debug)]
pub(crate) struct Credentials {
    #[prost(int32, tag = 1)]
    broker: i32,
    #[prost(int64, tag = 2)]
    broker_epoch: i64,
    #[prost(bytes, tag = 3)]
    token: Vec<u8>,
    #[prost(uint32, tag = 4)]
    lane: u32,
}

/// Makes this connection the fetcher's, in place of any earlier one.
#[derive(prost::Message)]
#[prost(skip_debug)]
pub(crate) struct OpenFeed {
    #[prost(message, required, tag = 1)]
    pub from: Credentials,
}

/// Sent on another connection: ends the wait of the fetcher's current or next fetch, since it has more to ask for.
#[derive(prost::Message)]
#[prost(skip_debug)]
pub(crate) struct WakeFeed {
    #[prost(message, required, tag = 1)]
    pub from: Credentials,
}

#[derive(prost::Message)]
pub(crate) struct Verdict {
    #[prost(bool, tag = 1)]
    pub is_accepted: bool,
}

impl PeerApi for OpenFeed {
    const KEY: i16 = FIRST_KEY + 100;
    const MAX_BYTES: usize = 1 << 10;
    type Response = Verdict;
}

impl PeerApi for WakeFeed {
    const KEY: i16 = FIRST_KEY + 101;
    const MAX_BYTES: usize = 1 << 10;
    type Response = Verdict;
}

impl Credentials {
    pub(crate) fn new(own: &Broker, lane: u32) -> Self {
        Self { broker: own.id.0, broker_epoch: own.epoch, token: own.token.to_be_bytes().into(), lane }
    }

    pub(crate) fn verify(&self, image: &Image) -> Option<Follower> {
        let broker = image.broker(NodeId(self.broker))?;
        let token = u128::from_be_bytes(self.token.as_slice().try_into().ok()?);
        let is_genuine = broker.has_token(token) && broker.epoch == self.broker_epoch;
        (is_genuine && self.lane < MAX_FETCHERS)
            .then_some(Follower { id: broker.id, broker_epoch: broker.epoch })
    }
}

/// The latest feed of each follower's fetcher.
#[derive(Default)]
pub(crate) struct Feeds(Mutex<BTreeMap<(NodeId, u32), Arc<Signals>>>);

#[derive(Default)]
struct Signals {
    is_replaced: AtomicBool,
    woken: Notify,
}

/// What a connection keeps once a follower has proved itself on it. Its session takes no client's place.
pub(crate) struct Feed {
    pub follower: Follower,
    pub session: Session,
    signals: Arc<Signals>,
}

impl Feeds {
    pub(crate) fn open(&self, from: &Credentials, image: &Image) -> Option<Feed> {
        let (follower, signals) = (from.verify(image)?, Arc::<Signals>::default());
        if let Some(earlier) = self.0.lock().insert((follower.id, from.lane), signals.clone()) {
            earlier.is_replaced.store(true, Ordering::Release);
            earlier.woken.notify_one();
        }
        Some(Feed { follower, session: Session::default(), signals })
    }

    /// Whether there is such a feed.
    pub(crate) fn wake(&self, from: &Credentials, image: &Image) -> bool {
        let signals = from.verify(image).and_then(|it| self.0.lock().get(&(it.id, from.lane)).cloned());
        signals.inspect(|signals| signals.woken.notify_one()).is_some()
    }
}

impl Feed {
    /// A fetch that was held up on an earlier connection, or is an earlier process's, says nothing of the follower now.
    pub(crate) fn is_current(&self, image: &Image) -> bool {
        !self.signals.is_replaced.load(Ordering::Acquire)
            && image.broker(self.follower.id).is_some_and(|broker| broker.epoch == self.follower.broker_epoch)
    }

    pub(crate) async fn woken(&self) {
        self.signals.woken.notified().await;
    }
}
