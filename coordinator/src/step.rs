//! What goes into one step of a coordinator, and what comes out.

use std::convert::Infallible;
use std::net::IpAddr;

use kafka_protocol::messages::{JoinGroupResponse, SyncGroupResponse};
use ottla_cluster::image::Image;
use ottla_cluster::settings::GroupSettings;
use ottla_protocol::Now;

use crate::Producer;

/// Names a request whose reply may come from a later step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token(pub u64);

/// Who sent a request, and in which version of its API.
#[derive(Clone, Copy, Debug)]
pub struct Caller<'a> {
    pub client_id: &'a str,
    pub host: IpAddr,
    pub version: i16,
}

impl Caller<'_> {
    /// Tools expect the slash with which Java prints an address.
    pub(crate) fn host_as_shown(&self) -> String {
        format!("/{}", self.host.to_canonical())
    }
}

/// A record of a coordinator's topic. Without a value it is a tombstone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateRecord {
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

/// The reply to a request that came with a [`Token`].
#[derive(Clone, Debug, PartialEq)]
pub enum Parked {
    Join(JoinGroupResponse),
    Sync(SyncGroupResponse),
}

/// One step's inputs and effects. Unless its types say otherwise, it is the group coordinator's.
///
/// The caller appends `batches` in order, and holds back the step's return value, `replies` and `calls`
/// until the log is committed that far. The shard's state includes them already, so after a failed append it
/// must be dropped and loaded again.
pub struct Step<'a, Settings = GroupSettings, Reply = Parked, Call = Infallible> {
    pub now: Now,
    /// Never older than that of an earlier step: a topic that it lacks is taken to be deleted.
    pub image: &'a Image,
    pub settings: &'a Settings,
    /// The largest batch that the coordinator's topic takes.
    pub max_batch_bytes: usize,
    /// Each is to become one record batch, with one timestamp for all its records. None is empty.
    pub batches: Vec<Vec<StateRecord>>,
    /// Set by a step whose batches are part of this producer's transaction.
    pub transaction: Option<Producer>,
    pub replies: Vec<(Token, Reply)>,
    /// What is to be done outside the shard. A later step brings the result.
    pub calls: Vec<Call>,
}

impl<'a, Settings, Reply, Call> Step<'a, Settings, Reply, Call> {
    pub fn new(now: Now, image: &'a Image, settings: &'a Settings, max_batch_bytes: usize) -> Self {
        Self {
            now,
            image,
            settings,
            max_batch_bytes,
            batches: Vec::new(),
            transaction: None,
            replies: Vec::new(),
            calls: Vec::new(),
        }
    }
}
