//! A node's start and stop, each in the order that keeps its data safe.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use arc_swap::ArcSwap;
use ottla_cluster::folders::{self, Claim};
use ottla_cluster::image::Endpoint;
use ottla_cluster::quorum::Quorum;
use ottla_cluster::settings::{self, BrokerSettings, NodeSettings};
use ottla_storage::disk::Disk;
use ottla_storage::{FileCache, LogDir};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;
use uuid::Uuid;

use super::{Node, NodeError};
use crate::logs::{self, Directory};
use crate::metadata::{Applier, Controller, Driver, View, membership};
use crate::network::{Admission, Audience, Listener, RequestMemory};
use crate::replication;
use crate::world::net::Acceptor;
use crate::world::tasks;

/// Half of what Linux allows a process by default.
const MAX_MAPPINGS: usize = 32 << 10;

/// What a node runs on.
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub struct Machine {
    pub disk: Arc<dyn Disk>,
    pub seed: u64,
    /// Secret, and so not drawn from the seed, which ids give away.
    pub token: u128,
    pub host_name: String,
    pub cores: usize,
    /// The limit on open descriptors.
    pub descriptors: usize,
}

impl Machine {
    /// Log files and connections get four tenths each, and replies one. The last is for passing needs.
    fn descriptor_tenths(&self, tenths: usize) -> usize {
        self.descriptors / 10 * tenths
    }
}

/// A node that serves requests.
pub(crate) struct Running {
    node: Arc<Node>,
    tasks: JoinSet<()>,
    client_listeners: JoinSet<()>,
    failures: mpsc::Receiver<NodeError>,
    /// Holds the folders' locks.
    _claim: Claim,
}

impl Running {
    pub(crate) async fn start(settings: NodeSettings, machine: Machine) -> Result<Self, NodeError> {
        let settings = Arc::new(settings);
        let view = View::empty(&settings);
        let claim = folders::claim(&*machine.disk, &settings)?;
        // A taken port is found before anything is changed, and early clients wait in the backlog.
        let (listeners, endpoints) = bind_listeners(&settings, &view.settings, &machine.host_name).await?;
        let (failure_sender, failures) = mpsc::channel(1);
        let (node, driver) = open(settings, view, &claim, &machine, failure_sender)?;

        let mut tasks = JoinSet::new();
        let updates = driver.updates();
        tasks.spawn(join_cluster(&node, driver, claim.cluster_id.clone(), endpoints)?);
        let mut running =
            Self { node: node.clone(), tasks, client_listeners: JoinSet::new(), failures, _claim: claim };

        let applier = running.unless_failed(Applier::start(node.clone(), &updates)).await??;
        running.tasks.spawn(applier.run(updates));
        let is_unfenced = |view: &View| node.registration(&view.image).is_some_and(|broker| !broker.fenced);
        running.unless_failed(node.view_where(is_unfenced)).await?;

        for directory in &node.directories {
            running.tasks.spawn(logs::keep(node.clone(), directory.clone()));
        }
        running.tasks.spawn(replication::run(node.clone()));
        for listener in listeners {
            match listener.audience {
                Audience::Clients => running.client_listeners.spawn(listener.serve(node.clone())),
                Audience::Controllers => running.tasks.spawn(listener.serve(node.clone())),
            };
        }
        Ok(running)
    }

    /// Waits for something, unless the node fails first.
    pub(crate) async fn unless_failed<T>(&mut self, wait: impl Future<Output = T>) -> Result<T, NodeError> {
        tokio::select! {
            biased;
            Some(failure) = self.failures.recv() => Err(failure),
            output = wait => Ok(output),
        }
    }

    pub(crate) async fn stop(mut self) -> Result<(), NodeError> {
        // The node serves as ever until others lead its partitions, and then answers what it has been asked.
        membership::hand_over(&self.node).await;
        self.node.closing.set(true);
        self.client_listeners.join_all().await;
        self.node.stop.set(true);
        self.tasks.join_all().await;
        let mut outcome = self.failures.try_recv().map_or(Ok(()), Err);
        for directory in &self.node.directories {
            if logs::close(&self.node, directory).await.is_err() {
                outcome = outcome.and(Err(NodeError::UncleanStop(directory.logs.path().to_owned())));
            }
        }
        outcome
    }
}

/// Binds every listener, and tells where clients are to find those that are for them.
async fn bind_listeners(
    settings: &NodeSettings,
    limits: &BrokerSettings,
    host_name: &str,
) -> Result<(Vec<Listener>, Vec<Endpoint>), NodeError> {
    let clients = settings.client_listeners.iter().map(|listener| (listener, Audience::Clients));
    let controllers = settings.controller_listeners.iter().map(|listener| (listener, Audience::Controllers));
    let (mut listeners, mut endpoints) = (Vec::new(), Vec::new());
    for (listener, audience) in clients.chain(controllers) {
        let failed = |cause| NodeError::Listen {
            origin: settings.origin("listeners"),
            listener: listener.to_string(),
            cause,
        };
        let acceptor = Acceptor::bind(&listener.host, listener.port, limits).await.map_err(failed)?;
        let bound = settings::Listener { port: acceptor.port().map_err(failed)?, ..listener.clone() };
        match settings.advertised.iter().find(|advertised| advertised.name == listener.name) {
            Some(advertised) => {
                let host = if advertised.host.is_empty() { host_name } else { &advertised.host }.to_owned();
                let port = if advertised.port == 0 { bound.port } else { advertised.port };
                tracing::info!("Listening on {bound} for clients, who are told to use {host}:{port}");
                endpoints.push(Endpoint { listener: listener.name.clone(), host, port });
            }
            None => tracing::info!("Listening on {bound} for controllers"),
        }
        listeners.push(Listener { name: listener.name.as_str().into(), audience, acceptor });
    }
    Ok((listeners, endpoints))
}

/// Opens the metadata log and the log directories.
fn open(
    settings: Arc<NodeSettings>,
    view: View,
    claim: &Claim,
    machine: &Machine,
    failures: mpsc::Sender<NodeError>,
) -> Result<(Arc<Node>, Driver), NodeError> {
    let mut random = fastrand::Rng::with_seed(machine.seed);
    let quorum = Quorum::open(machine.disk.clone(), settings.clone(), claim, random.u64(..))?;
    let (controller, driver) = Controller::new(quorum);
    let files = FileCache::new(machine.disk.clone(), machine.descriptor_tenths(4), MAX_MAPPINGS);
    let mut directories = Vec::new();
    for (path, id) in &claim.log_dirs {
        directories.push(Arc::new(Directory::new(*id, LogDir::open(files.clone(), path)?)));
    }
    let node = Node {
        settings,
        incarnation: Uuid::from_u128(random.u128(..)),
        token: machine.token,
        broker_epoch: AtomicI64::new(-1),
        controller,
        producer_ids: Default::default(),
        directories,
        fetch_sessions: Default::default(),
        replication: Default::default(),
        admission: Admission::new(machine.descriptor_tenths(4)),
        request_memory: RequestMemory::new(view.settings.request_memory_bytes),
        reply_descriptors: Arc::new(Semaphore::new(machine.descriptor_tenths(1))),
        inflating: Semaphore::new(machine.cores),
        client_warnings: Default::default(),
        files,
        trim_turn: Default::default(),
        random: Mutex::new(random),
        view: ArcSwap::from_pointee(view),
        view_published: Notify::new(),
        closing: Default::default(),
        stop: Default::default(),
        failures,
    };
    Ok((Arc::new(node), driver))
}

/// Starts the quorum and the heartbeats on their own thread. The result ends when the node has left the cluster.
fn join_cluster(
    node: &Arc<Node>,
    driver: Driver,
    cluster_id: String,
    endpoints: Vec<Endpoint>,
) -> Result<impl Future<Output = ()> + use<>, NodeError> {
    let (node, (ended, end)) = (node.clone(), oneshot::channel::<()>());
    let member = async move {
        let outcome = tokio::select! {
            biased;
            driven = driver.run() => driven.map_err(NodeError::from),
            left = membership::keep(&node, cluster_id, endpoints) => left,
        };
        if let Err(error) = outcome {
            node.fail(error);
        }
        drop(ended);
    };
    tasks::dedicated("quorum", member).map_err(NodeError::Threads)?;
    Ok(async { _ = end.await })
}
