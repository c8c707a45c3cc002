//! A share fetch: waits until there are records that nobody holds, and acquires them.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use ottla_cluster::settings::DeliveryRules;
use ottla_coordinator::queue::{Claim, Grant, Scan};
use ottla_protocol::{Offset, PartitionId};
use ottla_storage::ReadPlan;

use super::queue::{Queue, Ticket};
use super::{RETRY_PAUSE, Session, open, scan};
use crate::node::Node;
use crate::partition::{Interest, Watcher};
use crate::world::clock::{self, Timer};

/// Less costs as much to read.
const MIN_READ_BYTES: u64 = 16 << 10;
/// A reply is built in memory.
const MAX_REPLY_BYTES: usize = 8 << 20;

/// How much a fetch takes, and how long it waits for that.
pub(crate) struct Appetite {
    pub max_records: i64,
    pub finishes_batches: bool,
    pub max_bytes: usize,
    pub min_bytes: usize,
    pub deadline: Instant,
}

/// Records that a member holds, in the batches around them.
pub(crate) struct Delivery {
    pub batches: Bytes,
    pub grants: Vec<Grant>,
}

type Outcomes = Vec<(PartitionId, Result<Delivery, ResponseError>)>;

/// Tells only of the partitions with records or an error.
///
/// Deliveries are committed before they are made. So they are counted across a crash, and a leader that does not
/// know of its successor hands out nothing.
pub(crate) async fn gather(
    node: &Arc<Node>,
    session: &Session,
    ids: &[PartitionId],
    mut appetite: Appetite,
    timer: &Timer,
) -> Outcomes {
    appetite.max_bytes = appetite.max_bytes.min(MAX_REPLY_BYTES).min(node.reply_budget.room_to_copy());
    let rules = session.group.rules(node);
    let mut fetch = Fetch { node, session, rules, appetite, acquired: Vec::new(), outcomes: Vec::new() };
    let watcher = Arc::<Watcher>::default();
    let interests: Vec<_> = ids.iter().map(|_| [watcher.interest(0), watcher.interest(0)]).collect();
    while !session.has_ended() {
        let is_last_round = clock::instant() >= fetch.appetite.deadline;
        let next_round = fetch.round(ids, &interests, is_last_round).await;
        if is_last_round || !fetch.acquired.is_empty() || !fetch.outcomes.is_empty() {
            break;
        }
        tokio::task::yield_now().await;
        timer.before(next_round, watcher.changed()).await;
        watcher.take_marks();
    }
    fetch.commit(timer).await
}

struct Fetch<'a> {
    node: &'a Arc<Node>,
    session: &'a Session,
    rules: DeliveryRules,
    /// What is left of it.
    appetite: Appetite,
    acquired: Vec<(Arc<Queue>, Ticket, Delivery)>,
    outcomes: Outcomes,
}

/// Records that could be handed out.
struct Sighting {
    offsets: Range<Offset>,
    plan: ReadPlan,
}

impl Fetch<'_> {
    /// Acquires what there is, if that is enough. Returns when to look again, even if no interest is marked.
    async fn round(
        &mut self,
        ids: &[PartitionId],
        interests: &[[Arc<Interest>; 2]],
        takes_any: bool,
    ) -> Instant {
        let queues = open::queues_for(self.node, &self.session.group, ids).await;
        let (mut ready, mut ready_bytes, mut is_held_up) = (Vec::new(), 0, false);
        for ((&id, queue), interests) in ids.iter().zip(queues).zip(interests) {
            let Some(queue) = queue.transpose() else {
                is_held_up = true;
                continue;
            };
            match queue.and_then(|queue| Ok((self.sight(&queue, Some(interests))?, queue))) {
                Ok((None, _)) => {}
                Ok((Some(sighting), queue)) => {
                    ready_bytes += sighting.plan.available_bytes();
                    ready.push((id, queue));
                }
                Err(error) => self.outcomes.push((id, Err(error))),
            }
        }
        if takes_any || ready_bytes >= self.appetite.min_bytes as u64 || !self.outcomes.is_empty() {
            for (id, queue) in ready {
                // If the records were removed meanwhile, nothing need tell of a change.
                is_held_up = true;
                if let Err(error) = self.acquire(queue).await {
                    self.outcomes.push((id, Err(error)));
                }
            }
        }
        let deadline = self.appetite.deadline;
        if is_held_up { deadline.min(clock::instant() + RETRY_PAUSE) } else { deadline }
    }

    /// One interest hears of the window's next change, and one of the log's.
    fn sight(
        &self,
        queue: &Queue,
        interests: Option<&[Arc<Interest>; 2]>,
    ) -> Result<Option<Sighting>, ResponseError> {
        let (of_window, of_log) = interests.map(|[of_window, of_log]| (of_window, of_log)).unzip();
        while let Some(from) = queue.next(&self.rules, of_window) {
            let look = queue.partition.look_ahead(from, self.rules.reads_committed, queue.epoch, of_log)?;
            let marks = look.watermarks;
            if from >= marks.start {
                let end = if self.rules.reads_committed { marks.stable } else { marks.high };
                return Ok(look.records.map(|plan| Sighting { offsets: from..end, plan }));
            }
            self.session.group.change(queue, &self.rules, |window| window.skip_to(marks.start));
        }
        Ok(None)
    }

    async fn acquire(&mut self, queue: Arc<Queue>) -> Result<(), ResponseError> {
        let Appetite { max_records, finishes_batches, max_bytes, .. } = self.appetite;
        if max_records <= 0 || max_bytes == 0 {
            return Ok(());
        }
        let turn = queue.turn.lock().await;
        let Some(sighting) = self.sight(&queue, None)? else { return Ok(()) };
        let read_bytes = sighting.bytes_for(max_records.min(self.rules.max_locks)).min(max_bytes);
        let (bytes, scan) =
            scan::read(self.node, &queue.partition, sighting.plan, sighting.offsets.start, read_bytes)
                .await?;
        let is_over_limit = bytes.len() > max_bytes && !self.acquired.is_empty();
        if is_over_limit || self.session.has_ended() {
            return Ok(());
        }
        let has_others = !self.acquired.is_empty();
        let claim = Claim { member: self.session.member.clone(), max_records, finishes_batches, has_others };
        let (now, rules) = (clock::instant(), &self.rules);
        let grants =
            self.session.group.change(&queue, rules, |window| window.acquire(&claim, &scan, now, rules));
        drop(turn);
        if let Some(delivery) = Delivery::of(grants, &bytes, &scan) {
            let taken: i64 = delivery.grants.iter().map(|it| it.offsets.end - it.offsets.start).sum();
            let goes_alone = delivery.grants.iter().any(|it| it.goes_alone(rules));
            self.appetite.max_records = if goes_alone { 0 } else { max_records - taken };
            self.appetite.max_bytes = max_bytes.saturating_sub(delivery.batches.len());
            queue.partition.note_fetched(delivery.batches.len());
            self.acquired.push((queue.clone(), queue.ticket(), delivery));
        }
        Ok(())
    }

    async fn commit(mut self, timer: &Timer) -> Outcomes {
        let deadline = clock::instant() + self.node.view().settings.queues.write_timeout;
        for (_, ticket, _) in &self.acquired {
            _ = ticket.wait(timer, deadline).await;
        }
        let saved = self.acquired.extract_if(.., |(_, ticket, _)| ticket.is_saved());
        self.outcomes.extend(saved.map(|(queue, _, delivery)| (queue.partition.name.id, Ok(delivery))));
        take(&mut self.outcomes)
    }
}

/// What the member is never told of, because it was not saved in time or the connection closed first, is no delivery.
impl Drop for Fetch<'_> {
    fn drop(&mut self) {
        let Session { group, member, .. } = self.session;
        for (queue, _, delivery) in &self.acquired {
            group.change(queue, &self.rules, |window| window.take_back(member, &delivery.grants));
        }
    }
}

impl Sighting {
    /// A guess from the size of the average record, with an eighth to spare.
    fn bytes_for(&self, records: i64) -> usize {
        let per_record =
            self.plan.available_bytes().div_ceil((self.offsets.end - self.offsets.start).max(1) as u64);
        let bytes = per_record.saturating_mul(records as u64);
        bytes.saturating_add(bytes / 8).max(MIN_READ_BYTES).try_into().unwrap_or(usize::MAX)
    }
}

impl Delivery {
    fn of(grants: Vec<Grant>, bytes: &Bytes, scan: &Scan) -> Option<Self> {
        let (from, to) = (grants.first()?.offsets.start, grants.last()?.offsets.end);
        let first = scan.present.iter().find(|present| present.offsets.end > from)?;
        let last = scan.present.iter().rfind(|present| present.offsets.start < to)?;
        Some(Self { batches: bytes.slice(first.batch.start..last.batch.end), grants })
    }
}
