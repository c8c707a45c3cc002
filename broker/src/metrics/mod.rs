//! The figures behind `/metrics`.
//!
//! Requests are counted as they pass, and only on a node with an HTTP listener. All else is read when it is asked for.
//! What belongs to the cluster comes from one node: a partition from its leader, a group from its coordinator, and the
//! rest from the active controller.

mod codes;
mod first_unread;
mod groups;
mod partitions;
mod requests;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ottla_cluster::image::Image;
use ottla_cluster::quorum::Status;
use ottla_protocol::Timestamp;

pub(crate) use self::codes::Fallible;
pub(crate) use self::groups::FindBacklogs;
pub use self::groups::{GroupFigures, Lag, Place};
use self::partitions::Totals;
pub use self::partitions::{Disk, Hosted, Led, TopicFigures};
pub(crate) use self::requests::Requests;
pub use self::requests::{ApiFigures, LATENCY_BOUNDS_MICROS};
use crate::handle::Handle;
use crate::network::Hangup;
pub use crate::partition::Traffic;
use crate::world::{clock, tasks};

/// The quorum's thread may be waiting for the disk.
const QUORUM_PATIENCE: Duration = Duration::from_secs(2);

/// What is counted from the node's start on.
pub(crate) struct Counters {
    pub requests: Requests,
    totals: Totals,
    refused_logins: AtomicU64,
    dropped_connections: AtomicU64,
    started: Timestamp,
}

/// One node's share of the figures, at one moment.
pub struct Figures {
    pub image: Arc<Image>,
    pub started: Timestamp,
    pub connections: usize,
    pub refused_logins: u64,
    pub dropped_connections: u64,
    pub remembered_ids: usize,
    pub evicted_ids: u64,
    pub apis: Vec<ApiFigures>,
    pub hosted: Hosted,
    pub groups: Vec<GroupFigures>,
    pub queues: Vec<GroupFigures>,
    pub quorum: Option<Status>,
}

impl Counters {
    pub(crate) fn new(threads: usize) -> Self {
        let [refused_logins, dropped_connections] = Default::default();
        let (requests, totals) = (Requests::new(threads), Totals::default());
        Self { requests, totals, refused_logins, dropped_connections, started: clock::wall() }
    }

    pub(crate) fn note_hangup(&self, hangup: &Hangup) {
        if matches!(hangup, Hangup::Refused) {
            self.note_refused_login();
        } else if !hangup.is_routine() {
            self.dropped_connections.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn note_refused_login(&self) {
        self.refused_logins.fetch_add(1, Ordering::Relaxed);
    }
}

impl Handle {
    /// `None` on a node without `ottla.http.listener`. What other nodes do not tell within seconds is left out.
    pub async fn figures(&self) -> Option<Figures> {
        let (node, counters) = (&self.node, self.node.counters.clone()?);
        let status = node.controller.with(|quorum, now| quorum.status(now.instant));
        let status = clock::before(clock::instant() + QUORUM_PATIENCE, status);
        let (own, totals) = (node.clone(), counters.clone());
        let hosted = tasks::blocking(move || Hosted::survey(&own, &totals.totals));
        let (quorum, hosted, (groups, queues)) = tokio::join!(biased; status, hosted, groups::survey(node));
        Some(Figures {
            image: node.view().image.clone(),
            started: counters.started,
            connections: node.admission.open(),
            refused_logins: counters.refused_logins.load(Ordering::Relaxed),
            dropped_connections: counters.dropped_connections.load(Ordering::Relaxed),
            remembered_ids: node.dedup.memory.remembered_ids(),
            evicted_ids: node.dedup.memory.evicted_ids(),
            apis: counters.requests.read(),
            hosted,
            groups,
            queues,
            quorum: quorum.flatten(),
        })
    }
}
