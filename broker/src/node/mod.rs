//! What all of a node's tasks share.

mod error;
mod life;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use arc_swap::{ArcSwap, Guard};
use ottla_cluster::image::{Broker, Image};
use ottla_cluster::quorum::Command;
use ottla_cluster::settings::NodeSettings;
use ottla_protocol::NodeId;
use ottla_storage::FileCache;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use uuid::Uuid;

pub use self::error::NodeError;
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub use self::life::Machine;
pub(crate) use self::life::Running;
use crate::audit::Audit;
use crate::calls::{Callers, Connections};
use crate::fetch::{ReplyBudget, SessionCache};
use crate::logs::{Directory, Moves};
use crate::metadata::{Lease, ProducerIds, View};
use crate::metrics::Counters;
use crate::network::{Admission, Guests, RequestMemory};
use crate::partition::Deduplication;
use crate::queues;
use crate::quorum::{Controller, PATIENCE};
use crate::quota::Buckets;
use crate::replication::Replication;
use crate::schemas::Schemas;
use crate::security::Security;
use crate::throttle::LogThrottle;
use crate::validation;
use crate::world::tasks::{self, Turns};
use crate::world::{Watch, clock};

/// About a millisecond's decompression, which is what a network thread may spend on one batch.
pub(crate) const INLINE_INFLATED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) enum Phase {
    #[default]
    Starting,
    Serving,
    Stopping,
}

pub(crate) struct Node {
    pub settings: Arc<NodeSettings>,
    pub host_name: String,
    pub phase: Watch<Phase>,
    /// Tells this process from earlier ones with the same node id.
    pub incarnation: Uuid,
    /// The secret by which this process proves itself to other brokers.
    pub token: u128,
    pub broker_epoch: AtomicI64,
    pub lease: Lease,
    pub controller: Controller,
    pub producer_ids: ProducerIds,
    pub broker_connections: Connections,
    pub callers: Callers,
    pub directories: Vec<Arc<Directory>>,
    /// The log directories that had failed before they could be opened.
    pub unopened_directories: Vec<PathBuf>,
    pub moves: Moves,
    pub dedup: Arc<Deduplication>,
    pub fetch_sessions: SessionCache,
    pub share_sessions: queues::Sessions,
    pub schemas: Schemas,
    pub replication: Replication,
    pub security: Security,
    pub guests: Guests,
    /// For each HTTP listener.
    pub http_descriptors: usize,
    pub admission: Arc<Admission>,
    pub request_memory: Arc<RequestMemory>,
    /// The controller listener has its own, so that clients cannot crowd out the quorum.
    pub quorum_admission: Arc<Admission>,
    pub quorum_memory: Arc<RequestMemory>,
    /// For frames before a login, so that strangers cannot hold up requests.
    pub login_memory: Arc<RequestMemory>,
    pub reply_budget: Arc<ReplyBudget>,
    /// Bounds the decompressions and checks that run off the network threads, and so the memory for their windows.
    pub inflating: Turns,
    /// Bounds the look-ups by time. They inflate too, but also wait for the disk, which must not hold up produces.
    pub looking_up: Turns,
    /// Bounds the searches by pattern and for a group's lag, apart from the work that produces wait for.
    pub searching: Turns,
    pub schema_cache: validation::Cache,
    pub client_warnings: LogThrottle,
    pub audit: Audit,
    /// `None` unless the node serves metrics.
    pub counters: Option<Arc<Counters>>,
    pub buckets: Buckets,
    files: Arc<FileCache>,
    trim_turn: tokio::sync::Mutex<()>,
    random: Mutex<fastrand::Rng>,
    view: ArcSwap<View>,
    view_published: Notify,
    /// Clients are sent away first, while everything that their requests need still runs.
    closing: Watch<bool>,
    stop: Watch<bool>,
    failures: mpsc::Sender<NodeError>,
}

impl Node {
    pub(crate) fn id(&self) -> NodeId {
        self.settings.node_id
    }

    /// The current view, for a moment.
    pub(crate) fn view(&self) -> Guard<Arc<View>> {
        self.view.load()
    }

    /// The current view, to keep across a wait.
    pub(crate) fn view_owned(&self) -> Arc<View> {
        self.view.load_full()
    }

    /// Waits until the current view meets a condition.
    pub(crate) async fn view_where(&self, condition: impl Fn(&View) -> bool) {
        loop {
            let published = self.view_published.notified();
            if condition(&self.view()) {
                return;
            }
            published.await;
        }
    }

    pub(crate) fn publish(&self, view: View) {
        self.view.store(Arc::new(view));
        self.view_published.notify_waiters();
    }

    /// Has the controller decide a command, and answers once this node's view and partitions show the result.
    pub(crate) async fn decide<C: Command>(&self, command: C) -> Option<C::Response> {
        self.decide_within(PATIENCE, Arc::new(command)).await
    }

    /// `None` if that takes longer. The command may take effect all the same.
    pub(crate) async fn decide_within<C: Command>(
        &self,
        patience: Duration,
        command: Arc<C>,
    ) -> Option<C::Response> {
        let decided = clock::before(clock::instant() + patience, self.controller.pursue(command)).await??;
        let index = decided.index;
        let shown = self.view_where(|view| view.image.index() >= index);
        clock::before(clock::instant() + patience.max(PATIENCE), shown).await?;
        Some(decided.response)
    }

    /// This process's own registration, if the image has it yet.
    pub(crate) fn registration<'a>(&self, image: &'a Image) -> Option<&'a Broker> {
        image.broker(self.id()).filter(|broker| broker.incarnation == self.incarnation)
    }

    pub(crate) fn is_unfenced(&self, view: &View) -> bool {
        self.registration(&view.image).is_some_and(|broker| !broker.fenced)
    }

    pub(crate) fn has_failed_directory(&self) -> bool {
        !self.unopened_directories.is_empty()
            || self.directories.iter().any(|directory| directory.is_offline())
    }

    /// Waits while so many files are written that some must be synced and closed first.
    pub(crate) async fn room_for_open_files(&self) {
        if self.files.needs_trim() {
            let _turn = self.trim_turn.lock().await;
            if self.files.needs_trim() {
                let files = self.files.clone();
                tasks::blocking(move || files.trim()).await;
            }
        }
    }

    pub(crate) fn random(&self) -> u64 {
        self.random.lock().u64(..)
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.closing.get()
    }

    pub(crate) async fn closing(&self) {
        self.closing.until(|closing| *closing).await;
    }

    pub(crate) async fn stopping(&self) {
        self.stop.until(|stopping| *stopping).await;
    }

    /// Ends the node without a clean stop. The first cause is the one reported.
    pub(crate) fn fail(&self, error: NodeError) {
        _ = self.failures.try_send(error);
    }
}
