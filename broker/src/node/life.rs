//! A node's start and stop, each in the order that keeps its data safe.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use arc_swap::ArcSwap;
use kafka_protocol::messages::DescribeQuorumRequest;
use ottla_cluster::folders::{self, Claim};
use ottla_cluster::quorum::{self, Quorum};
use ottla_cluster::settings::{Address, NodeSettings};
use ottla_storage::FileCache;
use ottla_storage::disk::Disk;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use uuid::Uuid;

use super::{Node, NodeError, Phase};
use crate::fetch::ReplyBudget;
use crate::handle::{Beside, Handle};
use crate::logs;
use crate::metadata::{Applier, View, membership};
use crate::metrics::Counters;
use crate::network::{Admission, Audience, Guests, Listener, RequestMemory};
use crate::partition::Deduplication;
use crate::quorum::{Controller, Driver, QuorumThread, Updates};
use crate::replication;
use crate::security::{self, Security};
use crate::world::tasks::Turns;

/// Only a frame of over 32 KiB draws on it, which few logins send.
const LOGIN_MEMORY_BYTES: usize = 8 << 20;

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
    /// Log files and connections get four tenths each, and replies one. The last is for the quorum, HTTP
    /// and passing needs.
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
    /// `None` if the node is asked to stop first.
    pub(crate) async fn start(
        settings: NodeSettings,
        machine: Machine,
        mut asked_to_stop: impl Future<Output = ()> + Unpin,
        beside: Beside,
    ) -> Result<Option<Self>, NodeError> {
        let (mut running, listeners, updates) = Self::join_quorum(settings, machine).await?;
        let node = running.node.clone();
        running.client_listeners.spawn(beside(Handle { node: node.clone() }));
        tokio::select! {
            biased;
            () = &mut asked_to_stop => return restore_clean_stop(&node).map(|()| None),
            caught_up = running.unless_failed(catch_up(&node, &updates)) => caught_up?,
        }
        tokio::select! {
            biased;
            // From here on a start is interrupted as a crash would do it.
            () = asked_to_stop => Ok(None),
            serving = running.begin_serving(listeners, updates) => serving.inspect(|_| node.phase.set(Phase::Serving)).map(Some),
        }
    }

    async fn join_quorum(
        settings: NodeSettings,
        machine: Machine,
    ) -> Result<(Self, Vec<Listener>, Arc<Updates>), NodeError> {
        let settings = Arc::new(settings);
        let view = View::empty(&settings);
        let security = Security::open(&settings)?;
        let claim = folders::claim(&*machine.disk, &settings)?;
        // A taken port is found before anything is changed, and early clients wait in the backlog.
        let (limits, host_name) = (&view.settings, &machine.host_name);
        let (listeners, endpoints) =
            Listener::bind_all(Audience::Clients, &settings, limits, host_name).await?;
        let thread = QuorumThread::start(settings.clone(), limits.clone(), host_name.clone()).await?;
        let (failure_sender, failures) = mpsc::channel(1);
        let (node, driver) =
            open(settings, view, security, &claim, &machine, thread.address.clone(), failure_sender)?;

        let mut tasks = JoinSet::new();
        let updates = driver.updates();
        tasks.spawn(security::renew(node.clone()));
        tasks.spawn(thread.join_cluster(node.clone(), driver, claim.cluster_id.clone(), endpoints));
        Ok((
            Self { node, tasks, client_listeners: JoinSet::new(), failures, _claim: claim },
            listeners,
            updates,
        ))
    }

    async fn begin_serving(
        mut self,
        listeners: Vec<Listener>,
        updates: Arc<Updates>,
    ) -> Result<Self, NodeError> {
        let node = self.node.clone();
        let applier = self.unless_failed(Applier::start(node.clone(), &updates)).await??;
        self.tasks.spawn(applier.run(updates));
        if !node.settings.is_broker() {
            return Ok(self);
        }
        self.unless_failed(node.view_where(|view| node.is_unfenced(view))).await?;

        for directory in &node.directories {
            self.tasks.spawn(logs::keep(node.clone(), directory.clone()));
        }
        self.tasks.spawn(replication::run(node.clone()));
        self.tasks.spawn(logs::move_replicas(node.clone()));
        self.tasks.spawn(logs::clean_logs(node.clone()));
        self.client_listeners.spawn(Guests::serve(node.clone()));
        for listener in listeners {
            let node = node.clone();
            self.client_listeners.spawn(async move { listener.serve(node.clone(), node.closing()).await });
        }
        Ok(self)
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
        self.node.phase.set(Phase::Stopping);
        // The node serves as ever until others lead its partitions, and then answers what it has been asked.
        if self.node.settings.is_broker() {
            membership::hand_over(&self.node).await;
        }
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

/// A folder is set aside if metadata does not know it, so the first image must not be an old one. One with this
/// process's own registration holds everything that was committed before the start.
async fn catch_up(node: &Node, updates: &Updates) {
    if node.settings.is_broker() {
        updates.until(|image| node.registration(image).is_some()).await;
    } else {
        node.controller.led().await;
    }
    // The first view lets requests in, so it must have every ACL that the leader had by now.
    if !node.settings.is_broker() && node.settings.authorizer.is_some() {
        let index =
            node.controller.pursue(Arc::new(DescribeQuorumRequest::default())).await.map(|it| it.index);
        updates.until(|image| Some(image.index()) >= index).await;
    }
}

/// A node that only waited for its quorum has touched no log, so its last clean stop still holds.
fn restore_clean_stop(node: &Node) -> Result<(), NodeError> {
    for logs in node.directories.iter().map(|directory| &directory.logs) {
        logs.clean_stop_epoch().map_or(Ok(()), |epoch| logs.mark_clean_shutdown(epoch))?;
    }
    Ok(())
}

/// Opens the metadata log and the log directories.
fn open(
    settings: Arc<NodeSettings>,
    view: View,
    security: Security,
    claim: &Claim,
    machine: &Machine,
    address: Option<Address>,
    failures: mpsc::Sender<NodeError>,
) -> Result<(Arc<Node>, Driver), NodeError> {
    let mut random = fastrand::Rng::with_seed(machine.seed);
    let quorum = Quorum::open(machine.disk.clone(), settings.clone(), claim, address, random.u64(..))?;
    let (controller, driver) = Controller::new(settings.node_id, quorum, security.to_controllers.clone());
    let files = FileCache::new(machine.disk.clone(), machine.descriptor_tenths(4), MAX_MAPPINGS);
    let (directories, unopened_directories) =
        if settings.is_broker() { logs::open(claim, &files)? } else { Default::default() };
    // For each network thread, and for the quorum's.
    let counters = settings.http.listener.is_some().then(|| Arc::new(Counters::new(machine.cores + 1)));
    let node = Node {
        settings,
        host_name: machine.host_name.clone(),
        phase: Default::default(),
        incarnation: Uuid::from_u128(random.u128(..)),
        token: machine.token,
        broker_epoch: AtomicI64::new(-1),
        lease: Default::default(),
        controller,
        producer_ids: Default::default(),
        broker_connections: Default::default(),
        callers: Default::default(),
        directories,
        unopened_directories,
        moves: Default::default(),
        dedup: Deduplication::new(machine.token, view.settings.dedup_memory_bytes, machine.cores),
        fetch_sessions: Default::default(),
        share_sessions: Default::default(),
        schemas: Default::default(),
        replication: Default::default(),
        security,
        guests: Default::default(),
        http_descriptors: machine.descriptor_tenths(1) / 3,
        admission: Admission::new(machine.descriptor_tenths(4)),
        request_memory: RequestMemory::new(view.settings.request_memory_bytes),
        quorum_admission: Admission::new(machine.descriptor_tenths(1)),
        quorum_memory: RequestMemory::new(2 * quorum::MAX_REQUEST_BYTES),
        login_memory: RequestMemory::new(LOGIN_MEMORY_BYTES),
        reply_budget: ReplyBudget::new(machine.descriptor_tenths(1)),
        inflating: Turns::new(machine.cores),
        looking_up: Turns::new(machine.cores),
        searching: Turns::new(machine.cores),
        schema_cache: Default::default(),
        client_warnings: Default::default(),
        audit: Default::default(),
        counters,
        buckets: Default::default(),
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
