//! One produced batch's way into a partition that drops duplicates.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_protocol::LeaderEpoch;
use ottla_protocol::batch::{CheckedBatch, ProduceRules};
use ottla_storage::{AppendError, Deduplicated, Identifier, Offer, Selection, Verdict};

use super::Sifting;
use crate::node::INLINE_INFLATED_BYTES;
use crate::partition::{Acks, AppendFailure, Commit, Partition, Replica, Written};
use crate::world::clock;

/// Compressing takes about eight times as long as inflating.
const INLINE_THINNED_BYTES: usize = INLINE_INFLATED_BYTES / 8;
/// How long a produce, and with it its connection, waits for the ids to be read from the log.
const SCAN_PATIENCE: Duration = Duration::from_secs(5);

struct Attempt<'a> {
    partition: &'a Arc<Partition>,
    sifting: &'a Sifting,
    batch: &'a CheckedBatch,
    rules: &'a ProduceRules,
    acks: Acks,
}

/// What an offer needs before it is made again.
enum Need {
    Thinning(Selection),
    Scan,
    OtherIds,
}

impl Attempt<'_> {
    /// `None` if the settings have changed meanwhile.
    async fn offer(&self, identifier: Identifier) -> Result<Option<Written>, AppendFailure> {
        let (size, whole) = (self.batch.header().size(), self.batch.clone());
        let hash = move |limit| Offer::new(&identifier, &whole, limit);
        let mut offer = self.sifting.shared.where_cheapest(size, INLINE_INFLATED_BYTES, hash).await?;
        let mut turn = self.sifting.turn.lock().await;
        loop {
            match self.partition.take_offer(&mut offer, self.acks)? {
                Break(written) => return Ok(Some(written)),
                Continue(Need::OtherIds) => return Ok(None),
                Continue(Need::Thinning(selection)) => self.thin(&mut offer, selection).await?,
                Continue(Need::Scan) => {
                    drop(turn);
                    let scanned = self.partition.scan_ids(self.sifting);
                    clock::before(clock::instant() + SCAN_PATIENCE, scanned)
                        .await
                        .ok_or(AppendFailure::Scanning)??;
                    turn = self.sifting.turn.lock().await;
                }
            }
        }
    }

    async fn thin(&self, offer: &mut Offer, selection: Selection) -> Result<(), AppendFailure> {
        let (size, whole) = (self.batch.header().size(), self.batch.clone());
        let level = self.rules.compression.and_then(|compression| compression.level);
        let thin = move |limit| Ok((whole.with_only(selection.is_kept(), level, limit)?, selection.clone()));
        let (thinned, selection) =
            self.sifting.shared.where_cheapest(size, INLINE_THINNED_BYTES, thin).await?;
        offer.set_thinned(selection, &thinned);
        Ok(())
    }
}

impl Partition {
    /// Appends the records whose ids are new. The answer also waits for the originals of the others.
    pub(crate) async fn append_first_copies(
        self: &Arc<Self>,
        batch: CheckedBatch,
        rules: &ProduceRules,
        acks: Acks,
    ) -> Result<Written, AppendFailure> {
        while let Some((identifier, sifting)) = self.leaders_identifier()?.zip(self.sifting.load_full()) {
            let attempt = Attempt { partition: self, sifting: &sifting, batch: &batch, rules, acks };
            if let Some(written) = attempt.offer(identifier).await? {
                return Ok(written);
            }
        }
        // De-duplication has just been turned off. A transaction's retry will be admitted as usual.
        if batch.header().is_transactional() {
            return Err(ResponseError::NotEnoughReplicas.into());
        }
        self.append(batch, LeaderEpoch::NONE, acks, clock::wall())
    }

    fn leaders_identifier(&self) -> Result<Option<Identifier>, ResponseError> {
        self.inspect(|replica| {
            replica.role.lead(LeaderEpoch::NONE)?;
            Ok(replica.log.identifier())
        })
    }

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
            self.note_append(replica, taken.appended.rolled);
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
        if acks == Acks::None || taken.awaited_end <= self.high_watermark {
            return Ok(self.wait_for(acks, own_end));
        }
        if !self.role.lead(LeaderEpoch::NONE)?.has_enough_in_sync() {
            return Err(ResponseError::NotEnoughReplicasAfterAppend);
        }
        Ok(self.wait_for(Acks::All, own_end.max(taken.awaited_end)))
    }
}
