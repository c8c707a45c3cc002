//! One produced batch's way into a partition that drops duplicates.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_protocol::LeaderEpoch;
use ottla_protocol::batch::{BatchHeader, CheckedBatch, ProduceRules};
use ottla_storage::{AppendError, Deduplicated, Identifier, Offer, Selection, Verdict};

use super::{INLINE_INFLATED_BYTES, Sifting};
use crate::partition::{Acks, AppendFailure, Commit, Partition, Replica, Written};
use crate::world::clock;

/// Compressing takes about eight times as long as inflating.
const INLINE_THINNED_BYTES: usize = INLINE_INFLATED_BYTES / 8;
/// How long a produce, and with it its connection, waits for the ids to be read from the log.
const SCAN_PATIENCE: Duration = Duration::from_secs(5);

/// Dropping it counts as a refusal of the batch, whatever the reason was.
pub(crate) struct Attempt {
    partition: Arc<Partition>,
    sifting: Arc<Sifting>,
    /// Of an idempotent producer's batch, until that is taken.
    unsettled: Option<BatchHeader>,
}

/// What an offer needs before it is made again.
enum Need {
    Thinning(Selection),
    Scan,
    OtherIds,
}

impl Partition {
    /// `None` unless the partition drops duplicates.
    pub(crate) fn attempt(self: &Arc<Self>, records: &[u8]) -> Option<Box<Attempt>> {
        let unsettled = BatchHeader::parse(records).ok().filter(BatchHeader::has_producer_id);
        Some(Box::new(Attempt { sifting: self.sifting.load_full()?, partition: self.clone(), unsettled }))
    }
}

impl Attempt {
    /// Appends the records whose ids are new. The answer also waits for the originals of the others.
    pub(crate) async fn append(
        mut self: Box<Self>,
        batch: CheckedBatch,
        rules: &ProduceRules,
        acks: Acks,
    ) -> Result<Written, AppendFailure> {
        let written = loop {
            let Some(identifier) = self.identifier(batch.header())? else {
                // De-duplication has just been turned off.
                if batch.header().is_transactional() {
                    return Err(ResponseError::NotEnoughReplicas.into());
                }
                break self.partition.append(batch, LeaderEpoch::NONE, acks, clock::wall())?;
            };
            if let Some(written) = self.offer(identifier, &batch, rules, acks).await? {
                break written;
            }
        };
        self.unsettled.take().inspect(|header| self.sifting.refused.lock().forget(header));
        Ok(written)
    }

    fn identifier(&self, header: &BatchHeader) -> Result<Option<Identifier>, AppendFailure> {
        let overtakes = self.sifting.refused.lock().is_overtaken_by(header);
        self.partition.inspect(|replica| {
            let epoch = replica.role.lead(LeaderEpoch::NONE)?.epoch();
            if overtakes
                && !header.is_transactional()
                && !replica.log.knows_sequence_of(header.producer_id, epoch)
            {
                return Err(AppendFailure::AheadOfRefused);
            }
            Ok(replica.log.identifier())
        })
    }

    /// `None` if the settings have changed meanwhile.
    async fn offer(
        &self,
        identifier: Identifier,
        batch: &CheckedBatch,
        rules: &ProduceRules,
        acks: Acks,
    ) -> Result<Option<Written>, AppendFailure> {
        let (shared, size, whole) = (&self.sifting.shared, batch.header().size(), batch.clone());
        let hash = move |limit| Offer::new(&identifier, &whole, limit);
        let mut offer = shared.where_cheapest(size, INLINE_INFLATED_BYTES, hash).await?;
        let mut turn = self.sifting.turn.lock().await;
        loop {
            match self.partition.take_offer(&mut offer, acks)? {
                Break(written) => return Ok(Some(written)),
                Continue(Need::OtherIds) => return Ok(None),
                Continue(Need::Thinning(selection)) => self.thin(&mut offer, batch, selection, rules).await?,
                Continue(Need::Scan) => {
                    drop(turn);
                    let scanned = self.partition.scan_ids(&self.sifting);
                    clock::before(clock::instant() + SCAN_PATIENCE, scanned)
                        .await
                        .ok_or(AppendFailure::Scanning)??;
                    turn = self.sifting.turn.lock().await;
                }
            }
        }
    }

    async fn thin(
        &self,
        offer: &mut Offer,
        batch: &CheckedBatch,
        selection: Selection,
        rules: &ProduceRules,
    ) -> Result<(), AppendFailure> {
        let (whole, level) = (batch.clone(), rules.compression.and_then(|compression| compression.level));
        let thin = move |limit| Ok((whole.with_only(selection.is_kept(), level, limit)?, selection.clone()));
        let (thinned, selection) =
            self.sifting.shared.where_cheapest(batch.header().size(), INLINE_THINNED_BYTES, thin).await?;
        offer.set_thinned(selection, &thinned);
        Ok(())
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.unsettled.inspect(|header| self.sifting.refused.lock().note(header));
    }
}

impl Partition {
    fn take_offer(
        self: &Arc<Self>,
        offer: &mut Offer,
        acks: Acks,
    ) -> Result<ControlFlow<Written, Need>, AppendFailure> {
        let step = self.change(|replica| {
            let epoch = replica.epoch_to_write_in(LeaderEpoch::NONE, acks)?;
            let taken = match replica.log.append_first_copies(offer, epoch, clock::wall())? {
                Verdict::Taken(taken) => taken,
                Verdict::Thin(selection) => return Ok(Continue(Need::Thinning(selection))),
                Verdict::Behind => return Ok(Continue(Need::Scan)),
                Verdict::Outdated => return Ok(Continue(Need::OtherIds)),
            };
            replica.flushing.note_append(taken.appended.rolled);
            self.schedule_flushes(replica);
            let commit = replica.wait_with_originals(acks, taken)?;
            Ok(Break(Written { appended: taken.appended, log_start: replica.log.start_offset(), commit }))
        });
        if let Err(AppendFailure::Refused(AppendError::Storage(error))) = &step {
            self.directory().report(error);
        }
        step
    }
}

impl Replica {
    /// Even with `acks=1`, a dropped record waits for its original's commit: that may be a write with other `acks`
    /// from a source that has since died.
    fn wait_with_originals(
        &mut self,
        acks: Acks,
        taken: Deduplicated,
    ) -> Result<Option<Commit>, ResponseError> {
        let own_end = taken.appended.next_offset;
        self.advance_high_watermark();
        if acks == Acks::None || taken.originals_end <= self.high_watermark {
            return Ok(self.wait_for(acks, own_end));
        }
        if !self.role.lead(LeaderEpoch::NONE)?.has_enough_in_sync() {
            return Err(ResponseError::NotEnoughReplicasAfterAppend);
        }
        Ok(self.wait_for(Acks::All, own_end.max(taken.originals_end)))
    }
}
