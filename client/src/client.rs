//! The client itself: its connections, and one request to one broker.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::{Message, Request};
use ottla_security::Settings;
use parking_lot::Mutex;

use crate::connection::{Address, Answer, AskProvider, Connection, Dialer, Manners, Network};
use crate::partition::wire;
use crate::{Error, Result};

const DEFAULT_CLIENT_ID: &str = "ottla";
const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Longer than Kafka takes to replace a leader that has died.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(15);
/// The head start of each bootstrap server over the next.
const STAGGER: Duration = Duration::from_millis(250);
const MAX_IDLE_PER_BROKER: usize = 4;

/// A way to one cluster. It connects when it is first used, and its clones share their connections.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    pub(crate) patience: Duration,
    waits_for_cluster: bool,
}

struct Shared {
    route: Route,
    manners: Manners,
    state: Mutex<State>,
}

enum Route {
    Network(Network),
    Dialer(Arc<dyn Dialer>),
}

/// A `None` for a node stands for whichever broker the bootstrap led to.
#[derive(Default)]
struct State {
    advertised: BTreeMap<i32, Address>,
    /// Where a broker has answered before, so that its silence is likely to pass.
    reached: BTreeSet<Option<i32>>,
    idle: BTreeMap<Option<i32>, Vec<Connection>>,
}

/// How a request is sent.
#[derive(Clone, Copy)]
pub(crate) struct Delivery {
    pub node: Option<i32>,
    /// The highest version to use.
    pub newest: i16,
    /// How long the broker may hold it on purpose.
    pub wait: Duration,
}

impl Client {
    /// From a list of `host:port` and Kafka's client properties.
    pub fn new(bootstrap: &str, properties: &Settings, ask: AskProvider) -> Result<Self> {
        let millis =
            |name, default| properties.number(name).map(|it| it.map_or(default, Duration::from_millis));
        let manners = Manners {
            client_id: wire(properties.get("client.id").unwrap_or(DEFAULT_CLIENT_ID)),
            request_timeout: millis("request.timeout.ms", DEFAULT_REQUEST_TIMEOUT)?,
        };
        let network = Network::new(bootstrap, properties, ask, manners.clone())?;
        let patience = millis("default.api.timeout.ms", DEFAULT_PATIENCE)?;
        Ok(Self::by(Route::Network(network), manners).with_patience(patience))
    }

    pub fn over(dialer: Arc<dyn Dialer>, client_id: &str) -> Self {
        let manners = Manners { client_id: wire(client_id), request_timeout: DEFAULT_REQUEST_TIMEOUT };
        Self::by(Route::Dialer(dialer), manners)
    }

    fn by(route: Route, manners: Manners) -> Self {
        let shared = Arc::new(Shared { route, manners, state: Mutex::default() });
        Self { shared, patience: DEFAULT_PATIENCE, waits_for_cluster: false }
    }

    /// A clone whose calls are tried again for this long.
    #[must_use]
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// A clone that also tries again where no broker has ever answered.
    #[must_use]
    pub fn waiting_for_cluster(&self) -> Self {
        Self { waits_for_cluster: true, ..self.clone() }
    }

    /// A clone for what is only shown, and is better left out than waited for.
    pub(crate) fn hurried(&self) -> Self {
        self.with_patience(self.patience.min(Duration::from_secs(2)))
    }

    /// For a request's `timeout_ms`: the broker should give up before this client does.
    pub(crate) fn broker_timeout_ms(&self) -> i32 {
        (self.shared.manners.request_timeout / 6 * 5).as_millis().try_into().unwrap_or(i32::MAX)
    }

    /// Sends a request once, in the highest version that both ends know.
    pub async fn send<R: Request + Clone>(&self, node: i32, request: &R) -> Result<R::Response> {
        self.send_with(Some(node), |_| request.clone()).await
    }

    pub async fn send_any<R: Request + Clone>(&self, request: &R) -> Result<R::Response> {
        self.send_with(None, |_| request.clone()).await
    }

    /// For a request that depends on its version.
    pub(crate) async fn send_with<R: Request>(
        &self,
        node: Option<i32>,
        request: impl FnOnce(i16) -> R,
    ) -> Result<R::Response> {
        self.deliver(Delivery { node, newest: R::VERSIONS.max, wait: Duration::ZERO }, request)
            .await?
            .decode()
    }

    /// Connects to a broker as it advertises itself, and logs in.
    pub async fn reach(&self, node: i32) -> Result<()> {
        self.send_with(Some(node), |_| brokers_only()).await.map(drop)
    }

    pub(crate) async fn deliver<R: Request>(
        &self,
        how: Delivery,
        request: impl FnOnce(i16) -> R,
    ) -> Result<Answer> {
        if how.node.is_some_and(|node| self.lacks_address(node)) {
            let any = Delivery { node: None, newest: MetadataRequest::VERSIONS.max, wait: Duration::ZERO };
            self.learn_addresses(&self.exchange(any, |_| brokers_only()).await?.decode()?);
        }
        self.exchange(how, request).await
    }

    pub(crate) fn learn_addresses(&self, metadata: &MetadataResponse) {
        let brokers = metadata.brokers.iter().map(|broker| {
            (broker.node_id.0, Address { host: broker.host.to_string(), port: broker.port as u16 })
        });
        self.shared.state.lock().advertised = brokers.collect();
    }

    fn lacks_address(&self, node: i32) -> bool {
        matches!(self.shared.route, Route::Network(_))
            && !self.shared.state.lock().advertised.contains_key(&node)
    }

    async fn exchange<R: Request>(&self, how: Delivery, request: impl FnOnce(i16) -> R) -> Result<Answer> {
        let mut connection = match self.take_idle(how.node) {
            Some(connection) => connection,
            None => Box::pin(self.connect(how.node)).await.map_err(|error| self.judge(how.node, error))?,
        };
        let outcome = match connection.version::<R>(how.newest) {
            Ok(version) => connection.exchange_slowly(version, &request(version), how.wait).await,
            Err(unsupported) => Err(unsupported),
        };
        match outcome {
            Ok(_) | Err(Error::Unsupported { .. }) => self.keep_idle(how.node, connection),
            Err(lost @ Error::Lost { .. }) if connection.is_new() => {
                return Err(Box::pin(self.missing_login(how.node)).await.unwrap_or(lost));
            }
            Err(_) => {}
        }
        outcome
    }

    fn take_idle(&self, node: Option<i32>) -> Option<Connection> {
        let idle = std::iter::from_fn(|| self.shared.state.lock().idle.get_mut(&node)?.pop());
        idle.filter_map(|mut connection| connection.is_usable().then_some(connection)).next()
    }

    fn keep_idle(&self, node: Option<i32>, connection: Connection) {
        let mut state = self.shared.state.lock();
        state.reached.insert(node);
        let idle = state.idle.entry(node).or_default();
        if idle.len() < MAX_IDLE_PER_BROKER {
            idle.push(connection);
        }
    }

    async fn connect(&self, node: Option<i32>) -> Result<Connection> {
        match (&self.shared.route, node) {
            (Route::Network(network), Some(id)) => network.connect(node, &self.address_of(id)?).await,
            (Route::Network(network), None) => self.connect_to_any(network).await,
            (Route::Dialer(dialer), _) => {
                let peer = node.map_or("the broker".to_owned(), |node| format!("broker {node}"));
                match dialer.dial(node).await {
                    Ok(stream) => Connection::open(stream, peer, self.shared.manners.clone()).await,
                    Err(cause) => Err(Error::Lost { peer, cause: cause.to_string() }),
                }
            }
        }
    }

    fn address_of(&self, node: i32) -> Result<Address> {
        let address = self.shared.state.lock().advertised.get(&node).cloned();
        address
            .ok_or_else(|| Error::refused(ResponseError::BrokerNotAvailable, format_args!("broker {node}")))
    }

    /// The bootstrap servers come first, then the brokers that they have named.
    async fn connect_to_any(&self, network: &Network) -> Result<Connection> {
        let mut addresses = network.bootstrap.clone();
        let advertised: Vec<_> = self.shared.state.lock().advertised.values().cloned().collect();
        addresses.extend(advertised.into_iter().filter(|address| !network.bootstrap.contains(address)));
        let mut attempts = FuturesUnordered::new();
        for (place, address) in (0..).zip(addresses) {
            attempts.push(async move {
                tokio::time::sleep(STAGGER * place).await;
                network.connect(None, &address).await
            });
        }
        let mut first_failure = None;
        while let Some(outcome) = attempts.next().await {
            match outcome {
                Err(error) if error.is_retriable() => first_failure = first_failure.or(Some(error)),
                decided => return decided,
            }
        }
        Err(first_failure.expect("there is at least one bootstrap server"))
    }

    /// Waiting does not mend a wrong address or protocol. That is the likely cause where the bootstrap servers have
    /// never answered, or where they have, and the only broker has not.
    fn judge(&self, node: Option<i32>, error: Error) -> Error {
        let state = self.shared.state.lock();
        let is_one_of_many = node.is_some() && state.advertised.len() != 1;
        match error {
            _ if self.waits_for_cluster || is_one_of_many || state.reached.contains(&node) => error,
            Error::Unreachable { node, address, cause, .. } => {
                Error::Unreachable { node, address, cause, may_pass: false }
            }
            Error::Lost { peer, cause } if node.is_none() => Error::Mismatch { peer, problem: cause },
            other => other,
        }
    }

    async fn missing_login(&self, node: Option<i32>) -> Option<Error> {
        let Route::Network(network) = &self.shared.route else { return None };
        let addresses = match node {
            Some(node) => vec![self.address_of(node).ok()?],
            None => network.bootstrap.clone(),
        };
        for address in addresses {
            if let Some(error) = network.missing_login(node, &address).await {
                return Some(error);
            }
        }
        None
    }
}

fn brokers_only() -> MetadataRequest {
    MetadataRequest::default().with_topics(Some(Vec::new()))
}
