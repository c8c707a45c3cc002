//! Turns a fetch's read plans into records, within its limits.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_storage::ReadPlan;

use super::budget::FREE_COPIED_BYTES;
use super::{ReplyBudget, Sighting};
use crate::network::Records;
use crate::node::Node;
use crate::partition::Partition;
use crate::world::net::Outgoing;
use crate::world::{self, SENDS_FILES, tasks};

/// Below this, one more system call and packet cost more than a copy.
const MIN_SENT_FILE_BYTES: usize = 16 << 10;
/// A reply takes no more partitions once it has copied this much. The rest come first in the next.
const MAX_COPIED_BYTES: usize = 8 << 20;
/// More reads than this would keep a network thread from its other connections.
const MAX_INLINE_READS: usize = 128;

/// Reads what each sighting found, in order, until `max_bytes` is reached. The first batch comes in any case.
pub(crate) async fn read(
    node: &Node,
    sightings: Vec<Sighting>,
    max_bytes: usize,
    is_for_consumer: bool,
) -> Vec<(Sighting, Records)> {
    let mut plans = sightings.iter().filter_map(|sighting| sighting.unread.as_ref());
    let inline = plans.clone().count() <= MAX_INLINE_READS && plans.all(|(_, plan)| plan.is_hot());
    let (budget, is_counted) = (node.reply_budget.clone(), is_for_consumer && node.counters.is_some());
    let read_all = move || {
        let mut reply = Reply {
            left_bytes: max_bytes,
            is_empty: true,
            copied_bytes: 0,
            budget,
            is_for_consumer,
            is_counted,
        };
        sightings.into_iter().map(|sighting| reply.add(sighting)).collect()
    };
    if inline { read_all() } else { tasks::blocking(read_all).await }
}

struct Reply {
    left_bytes: usize,
    is_empty: bool,
    copied_bytes: usize,
    budget: Arc<ReplyBudget>,
    is_for_consumer: bool,
    is_counted: bool,
}

impl Reply {
    fn add(&mut self, mut sighting: Sighting) -> (Sighting, Records) {
        let Some((partition, plan)) = sighting.unread.take().filter(|_| self.has_room()) else {
            return (sighting, Records::NONE);
        };
        let records = self.read(&partition, plan, &mut sighting).unwrap_or_else(|error| {
            sighting.watermarks = Err(error);
            Records::NONE
        });
        if self.is_counted {
            partition.note_fetched(records.len());
        }
        self.left_bytes = self.left_bytes.saturating_sub(records.len());
        self.is_empty &= records.is_empty();
        (sighting, records)
    }

    fn has_room(&self) -> bool {
        self.is_empty || self.left_bytes > 0 && self.room_to_copy() > 0
    }

    fn room_to_copy(&self) -> usize {
        // Slow consumers must not slow replication down.
        let shared = if self.is_for_consumer { self.budget.copied_bytes.left() } else { usize::MAX };
        let below = |limit: usize| limit.saturating_sub(self.copied_bytes);
        shared.clamp(below(FREE_COPIED_BYTES), below(MAX_COPIED_BYTES))
    }

    fn read(
        &mut self,
        partition: &Partition,
        plan: ReadPlan,
        sighting: &mut Sighting,
    ) -> Result<Records, ResponseError> {
        let is_hot = plan.is_hot();
        let mut max_bytes = sighting.max_bytes.min(self.left_bytes);
        // A file stays open until it is sent. When replies hold too many open, the records are copied instead.
        let descriptor = SENDS_FILES.then(|| self.budget.descriptors.try_take(1)).flatten();
        if descriptor.is_none() {
            max_bytes = max_bytes.min(self.room_to_copy());
        }
        let resolved = plan.resolve_committed(max_bytes, self.is_empty);
        let (slice, aborted) = resolved.map_err(|error| partition.directory().report(&error))?;
        sighting.aborted = aborted;
        let is_worth_sending = slice.len >= MIN_SENT_FILE_BYTES && Outgoing::can_send(&slice);
        let Some(descriptor) = descriptor.filter(|_| is_worth_sending) else {
            return partition.copy(&slice).map(|bytes| self.hold(bytes));
        };
        if !is_hot {
            world::warm(&slice);
        }
        Ok(Records::File { slice, _descriptor: descriptor })
    }

    fn hold(&mut self, copy: Vec<u8>) -> Records {
        self.copied_bytes += copy.len();
        Records::Memory(if self.copied_bytes > FREE_COPIED_BYTES {
            self.budget.charge(copy)
        } else {
            copy.into()
        })
    }
}
