//! Limits on the number of connections, and on how fast they are made.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use ottla_cluster::quota::{Allowance, Entity, QuotaKind};
use parking_lot::Mutex;

use super::{Hangup, Peer};
use crate::node::Node;
use crate::world::clock;

/// Counts the open connections.
pub(crate) struct Admission {
    /// Connections must never take the descriptors that the logs need.
    descriptors: usize,
    open: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// One connection's place in the count.
pub(super) struct Admitted {
    admission: Arc<Admission>,
    address: IpAddr,
}

pub(super) async fn admit_client(node: &Node, peer: &Peer) -> Result<Admitted, Hangup> {
    let (view, address, now) = (node.view_owned(), peer.address.ip().to_canonical(), clock::instant());
    let settings = &view.settings;
    let max = if is_for_brokers_alone(node, &peer.listener) { usize::MAX } else { settings.max_connections };
    let own_limit = settings.quotas.connections_by_address.get(&address);
    let admitted = node.admission.admit_within(
        address,
        max,
        own_limit.copied().unwrap_or(settings.max_connections_per_ip),
    )?;
    let Some(allowance) = view.image.quotas().of_address(address) else { return Ok(admitted) };
    let bucket = node.buckets.of(QuotaKind::Connections, &allowance, now);
    let delay = bucket.delay(settings.quotas.burst, now);
    if delay.is_zero() {
        bucket.spend(1.0, now);
        return Ok(admitted);
    }
    // Closed at once, it would come back at once.
    clock::sleep(delay.min(settings.quotas.window)).await;
    Err(Hangup::TooFastFromAddress(allowance.value))
}

/// Counts a new connection against `max.connection.creation.rate`, and tells when to accept the next if not at once.
pub(super) fn pace(node: &Node, listener: &str) -> Option<Instant> {
    let (settings, now) = (&node.view().settings.quotas, clock::instant());
    let per_second = settings.connections_per_second.filter(|_| !is_for_brokers_alone(node, listener))?;
    let everyone = Allowance { shared_by: Entity::default(), value: per_second.into() };
    let bucket = node.buckets.of(QuotaKind::Connections, &everyone, now);
    bucket.spend(1.0, now);
    let delay = bucket.delay(settings.burst, now).min(settings.window);
    (!delay.is_zero()).then(|| now + delay)
}

/// As in Kafka, clients on other listeners cannot use up the connections that replication needs.
fn is_for_brokers_alone(node: &Node, listener: &str) -> bool {
    node.settings.client_listeners.len() > 1 && listener == node.settings.inter_broker_listener
}

impl Admission {
    pub(crate) fn new(descriptors: usize) -> Arc<Self> {
        Arc::new(Self { descriptors, open: Mutex::default() })
    }

    pub(crate) fn open(&self) -> usize {
        self.open.lock().total
    }

    /// The limits for clients can be changed at run time, and a slip must not split the quorum.
    pub(super) fn admit_node(self: &Arc<Self>, address: IpAddr) -> Result<Admitted, Hangup> {
        self.admit_within(address, usize::MAX, usize::MAX)
    }

    fn admit_within(
        self: &Arc<Self>,
        address: IpAddr,
        max: usize,
        max_per_address: usize,
    ) -> Result<Admitted, Hangup> {
        let mut open = self.open.lock();
        if open.total >= max {
            return Err(Hangup::TooManyConnections(max));
        }
        if open.total >= self.descriptors {
            return Err(Hangup::TooFewDescriptors(self.descriptors));
        }
        if open.by_address.get(&address).copied().unwrap_or(0) >= max_per_address {
            return Err(Hangup::TooManyFromAddress(max_per_address));
        }
        open.total += 1;
        *open.by_address.entry(address).or_default() += 1;
        Ok(Admitted { admission: self.clone(), address })
    }
}

impl Drop for Admitted {
    fn drop(&mut self) {
        let mut open = self.admission.open.lock();
        open.total -= 1;
        if let Entry::Occupied(mut count) = open.by_address.entry(self.address) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
