//! The quotas of one connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ottla_cluster::acl::Principal;
use ottla_cluster::quota::QuotaKind;
use parking_lot::Mutex;

use super::Bucket;
use crate::api::Call;
use crate::world::clock;

const KINDS: [QuotaKind; 4] =
    [QuotaKind::Produce, QuotaKind::Fetch, QuotaKind::RequestTime, QuotaKind::Mutations];
/// The longest that a response can tell of.
const MAX_REST: Duration = Duration::from_millis(i32::MAX as u64);

/// Only its connection's task uses it.
#[derive(Default)]
pub(crate) struct Meter {
    /// Whether any quota applies to the request under way.
    is_on: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The metadata's index, the principal and the client id by which the buckets were chosen.
    chosen_by: Option<(u64, Principal, String)>,
    /// In the order of `KINDS`.
    buckets: [Option<Arc<Bucket>>; 4],
    rest_until: Option<Instant>,
}

impl Meter {
    /// Finds the buckets for a request, and tells whether there are any.
    pub(super) fn prepare(&self, call: &Call<'_>) -> bool {
        let is_on =
            !call.node.view().image.quotas().is_empty() && !call.is_free_of_quotas() && self.choose(call);
        self.is_on.store(is_on, Ordering::Relaxed);
        is_on
    }

    pub(super) fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    pub(super) fn bucket(&self, kind: QuotaKind) -> Option<Arc<Bucket>> {
        let position = KINDS.iter().position(|&it| it == kind).filter(|_| self.is_on())?;
        self.state.lock().buckets[position].clone()
    }

    /// Has the connection rest for at least this long after the request.
    pub(super) fn rest(&self, length: Duration, now: Instant) {
        if !length.is_zero() {
            let rest_until = &mut self.state.lock().rest_until;
            *rest_until = (*rest_until).max(Some(now + length.min(MAX_REST)));
        }
    }

    pub(super) fn rest_left(&self, now: Instant) -> Duration {
        self.state.lock().rest_until.map_or(Duration::ZERO, |until| until.saturating_duration_since(now))
    }

    pub(super) fn take_rest(&self) -> Option<Instant> {
        self.state.lock().rest_until.take()
    }

    fn choose(&self, call: &Call<'_>) -> bool {
        let (image, principal, client_id) =
            (&call.node.view().image, call.peer.principal(), &call.peer.client_id);
        let mut state = self.state.lock();
        let chosen_by = state.chosen_by.as_ref().map(|(index, principal, id)| (*index, principal, id));
        if chosen_by != Some((image.index(), principal, client_id)) {
            state.buckets = KINDS.map(|kind| {
                let allowance = image.quotas().of_client(kind, principal.name(), client_id)?;
                Some(call.node.buckets.of(kind, &allowance, clock::instant()))
            });
            state.chosen_by = Some((image.index(), principal.clone(), client_id.clone()));
        }
        state.buckets.iter().any(Option::is_some)
    }
}
