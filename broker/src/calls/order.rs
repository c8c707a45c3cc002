//! Keeps a call that its caller has given up from taking effect after the one that replaces it.
//!
//! A closed connection may still deliver its last request, as late as its retransmissions take. So each call tells how
//! many of its kind were given up before it, and the callee takes none that tells of fewer than an earlier one did.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use ottla_protocol::NodeId;
use parking_lot::Mutex;

use super::Envelope;
use crate::partition::Follower;

/// Counts the calls of one kind to one broker that were sent and never answered.
#[derive(Default)]
pub(super) struct GivenUp(AtomicU64);

/// A call on its way. Dropping this gives it up.
pub(super) struct Unanswered<'a>(&'a GivenUp);

impl GivenUp {
    pub(super) fn stamp(&self, envelope: &mut Envelope) -> Unanswered<'_> {
        envelope.given_up = self.0.load(Ordering::Acquire);
        Unanswered(self)
    }
}

impl Unanswered<'_> {
    pub(super) fn answered(self) {
        std::mem::forget(self);
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_add(1, Ordering::AcqRel);
    }
}

/// A broker epoch, and a count of calls given up. A new process counts anew.
type Round = (i64, u64);

/// The latest round of each caller and kind of call.
#[derive(Default)]
pub(crate) struct Callers(Mutex<BTreeMap<(NodeId, u32), Round>>);

impl Callers {
    /// It may also refuse a call that is still awaited, whose caller then hears so.
    pub(crate) fn admit(&self, from: Follower, envelope: &Envelope) -> bool {
        let (mut rounds, round) = (self.0.lock(), (from.broker_epoch, envelope.given_up));
        let latest = rounds.entry((from.id, envelope.kind)).or_insert(round);
        *latest = round.max(*latest);
        *latest == round
    }
}
