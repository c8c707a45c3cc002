//! One member of a classic group.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;
use kafka_protocol::messages::JoinGroupRequest;
use uuid::fmt::Hyphenated;

use crate::Caller;
use crate::text::{MAX_STRING_BYTES, clip};

pub(super) type MemberId = Arc<str>;

/// A stored member's time-outs, and the lengths of its other fields.
const FIXED_BYTES: usize = 24;
/// Only one of a member's protocols is stored, but all are held. Clients offer a few at most.
const FREE_PROTOCOLS: usize = 8;

/// In Kafka's form, `<prefix>-<uuid>`, which tells an operator whose it is.
pub(crate) fn new_member_id(prefix: &str, random: &mut Rng) -> MemberId {
    let uuid = uuid::Builder::from_random_bytes(random.u128(..).to_be_bytes()).into_uuid();
    let prefix = clip(prefix, MAX_STRING_BYTES - "-".len() - Hyphenated::LENGTH);
    format!("{prefix}-{uuid}").into()
}

#[derive(Debug)]
pub(super) struct Member {
    pub id: MemberId,
    /// Makes the member static: a client that restarts under this name takes its place.
    pub instance_id: Option<Arc<str>>,
    pub client_id: Box<str>,
    pub client_host: Box<str>,
    pub rebalance_timeout: Duration,
    pub session_timeout: Duration,
    /// By preference, each name once.
    pub protocols: Vec<Protocol>,
    /// Has a meaning only while the group is stable.
    pub assignment: Bytes,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Protocol {
    pub name: Arc<str>,
    pub metadata: Bytes,
}

impl Member {
    /// Copies what it keeps, since a slice of the request would pin the connection's whole buffer.
    pub(super) fn new(id: MemberId, caller: Caller, request: &JoinGroupRequest) -> Self {
        let millis = |millis: i32| millis.try_into().ok().map(Duration::from_millis);
        let session_timeout = millis(request.session_timeout_ms).unwrap_or_default();
        let mut names = BTreeSet::new();
        let protocols = request.protocols.iter().filter(|offer| names.insert(offer.name.as_str()));
        Self {
            id,
            instance_id: request.group_instance_id.as_deref().map(Arc::from),
            client_id: clip(caller.client_id, MAX_STRING_BYTES).into(),
            client_host: caller.host_as_shown().into(),
            // JoinGroup v0 has one time-out for both.
            rebalance_timeout: millis(request.rebalance_timeout_ms).unwrap_or(session_timeout),
            session_timeout,
            protocols: protocols.map(|offer| Protocol::new(&offer.name, &offer.metadata)).collect(),
            assignment: Bytes::new(),
        }
    }

    /// What it takes in its group's record before any assignment, whichever protocol wins. A member with
    /// very many protocols counts for more, so that this bounds memory too.
    pub(super) fn footprint_bytes(&self) -> usize {
        let names =
            [&*self.id, self.instance_id.as_deref().unwrap_or(""), &self.client_id, &self.client_host];
        let largest = self.protocols.iter().map(|offer| offer.metadata.len()).max().unwrap_or(0);
        let held = self.protocols.iter().map(|it| size_of::<Protocol>() + it.name.len() + it.metadata.len());
        FIXED_BYTES
            + names.map(str::len).iter().sum::<usize>()
            + largest.max(held.sum::<usize>() / FREE_PROTOCOLS)
    }

    pub(super) fn metadata(&self, protocol: Option<&str>) -> Option<&Bytes> {
        let offer = self.protocols.iter().find(|offer| Some(&*offer.name) == protocol)?;
        Some(&offer.metadata)
    }
}

impl Protocol {
    pub(super) fn new(name: &str, metadata: &[u8]) -> Self {
        Self { name: name.into(), metadata: Bytes::copy_from_slice(metadata) }
    }
}
