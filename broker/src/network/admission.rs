//! Limits on the number of connections.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;
use std::sync::Arc;

use ottla_cluster::settings::BrokerSettings;
use parking_lot::Mutex;

use super::Hangup;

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

impl Admission {
    pub(crate) fn new(descriptors: usize) -> Arc<Self> {
        Arc::new(Self { descriptors, open: Mutex::default() })
    }

    pub(super) fn admit(
        self: &Arc<Self>,
        address: IpAddr,
        settings: &BrokerSettings,
    ) -> Result<Admitted, Hangup> {
        self.admit_within(address, settings.max_connections, settings.max_connections_per_ip)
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
