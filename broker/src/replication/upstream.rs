//! A fetcher's connection to its leader, which is also its fetch session.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::ReplicaState;
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use ottla_cluster::image::Endpoint;
use ottla_cluster::settings::ReplicationSettings;

use super::{Credentials, OpenFeed, WakeFeed};
use crate::network::{Outbound, PeerError};
use crate::node::Node;
use crate::partition::Source;
use crate::security::Route;
use crate::world::clock::{self, Timer};

/// The first version that names the follower's broker epoch.
const FETCH_VERSION: i16 = 15;
/// To connect and be let in, neither of which waits for anything but the network.
const GREETING_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub(super) enum UpstreamError {
    #[error(transparent)]
    Peer(#[from] PeerError),
    #[error("it has no listener named {0}; give every broker the same inter.broker.listener.name")]
    NoListener(String),
    #[error(
        "it does not accept this broker; check that it reaches the controllers, and inter.broker.listener.name"
    )]
    NotAccepted,
    #[error("it does not answer")]
    Silent,
    #[error("it answered {0:?}")]
    Refused(ResponseError),
}

pub(super) struct Upstream {
    feed: Outbound,
    waker: Waker,
    own: ReplicaState,
    session_epoch: i32,
    timer: Timer,
}

/// Ends a fetch's wait at the leader, over a second connection that is opened when it is first needed.
struct Waker {
    route: Arc<Route>,
    endpoint: Endpoint,
    request: WakeFeed,
    connection: Option<Outbound>,
}

impl Upstream {
    pub(super) async fn open(node: &Node, source: Source) -> Result<Self, UpstreamError> {
        let (image, listener) = (node.view().image.clone(), &node.settings.inter_broker_listener);
        let own = node.registration(&image).ok_or(UpstreamError::NotAccepted)?;
        let mut endpoints = image.broker(source.leader).into_iter().flat_map(|leader| &leader.endpoints);
        let endpoint = endpoints.find(|endpoint| endpoint.listener == *listener);
        let endpoint = endpoint.ok_or_else(|| UpstreamError::NoListener(listener.clone()))?.clone();
        let from = Credentials::new(own, source.lane);
        let route = node.security.to_brokers.clone();
        let greeting = async {
            let mut feed = Outbound::open(&route, &endpoint.host, endpoint.port).await?;
            let verdict = feed.call(&OpenFeed { from: from.clone() }).await?;
            verdict.is_accepted.then_some(feed).ok_or(UpstreamError::NotAccepted)
        };
        Ok(Self {
            feed: within(clock::instant() + GREETING_TIMEOUT, greeting).await?,
            waker: Waker { route, endpoint, request: WakeFeed { from }, connection: None },
            own: ReplicaState::default().with_replica_id(own.id.0.into()).with_replica_epoch(own.epoch),
            session_epoch: 0,
            timer: Timer::default(),
        })
    }

    /// Sends the changes to the session, and waits for records, or until there is `more_to_ask`.
    pub(super) async fn fetch(
        &mut self,
        changes: FetchRequest,
        settings: &ReplicationSettings,
        more_to_ask: impl Future<Output = ()>,
    ) -> Result<FetchResponse, UpstreamError> {
        let request = changes
            .with_replica_state(self.own.clone())
            .with_session_epoch(self.session_epoch)
            .with_max_wait_ms(settings.max_wait_ms)
            .with_min_bytes(settings.min_bytes)
            .with_max_bytes(settings.max_response_bytes);
        self.session_epoch = self.session_epoch.checked_add(1).unwrap_or(1);
        let deadline = clock::instant() + clock::millis(settings.max_wait_ms) + settings.socket_timeout;
        let mut reply = pin!(async {
            let reply = self.timer.before(deadline, self.feed.call_kafka(FETCH_VERSION, &request)).await;
            Ok::<_, UpstreamError>(reply.ok_or(UpstreamError::Silent)??)
        });
        let response = tokio::select! {
            biased;
            response = &mut reply => response?,
            () = more_to_ask => tokio::try_join!(biased; reply, self.waker.wake())?.0,
        };
        ResponseError::try_from_code(response.error_code)
            .map_or(Ok(response), |it| Err(UpstreamError::Refused(it)))
    }
}

impl Waker {
    /// A failure also means that the fetch will never be answered: the leader is gone, or is a new process.
    async fn wake(&mut self) -> Result<(), UpstreamError> {
        let waking = async {
            // The leader closes a connection that was idle for long, so one that was kept may fail harmlessly.
            let was_kept = self.connection.is_some();
            match self.send().await {
                Err(_) if was_kept => self.send().await,
                outcome => outcome,
            }
        };
        within(clock::instant() + GREETING_TIMEOUT, waking).await
    }

    async fn send(&mut self) -> Result<(), UpstreamError> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => Outbound::open(&self.route, &self.endpoint.host, self.endpoint.port).await?,
        };
        let verdict = connection.call(&self.request).await?;
        self.connection = Some(connection);
        verdict.is_accepted.then_some(()).ok_or(UpstreamError::NotAccepted)
    }
}

async fn within<T>(
    deadline: Instant,
    exchange: impl Future<Output = Result<T, UpstreamError>>,
) -> Result<T, UpstreamError> {
    clock::before(deadline, exchange).await.unwrap_or(Err(UpstreamError::Silent))
}
