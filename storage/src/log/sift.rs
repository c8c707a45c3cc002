//! A leader's append to a log that drops duplicates.

use ottla_protocol::{LeaderEpoch, Offset, Timestamp};

use super::{AppendError, Appended, Log};
use crate::dedup::{Ids, Offer, Selection};

/// What a log makes of an offer. Only the first changes anything.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Taken(Deduplicated),
    /// Some records are duplicates. The batch is to be thinned to the others, and offered again.
    Thin(Selection),
    /// The log has records whose ids it has yet to read: see [`Log::plan_id_scan`].
    Behind,
    /// The settings have changed since the offer was made.
    Outdated,
}

/// What became of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deduplicated {
    /// With any drop its base offset is `Offset::NONE`. If nothing was written, its next offset is 0.
    pub appended: Appended,
    /// The answer waits for a commit up to here. The originals of the dropped records lie before it, or else in the
    /// batch itself.
    pub awaited_end: Offset,
}

const NOTHING: Appended = Appended {
    base_offset: Offset::NONE,
    next_offset: Offset(0),
    max_timestamp: Timestamp::NONE,
    duplicate: false,
    rolled: false,
};

impl Log {
    /// Appends the records whose ids are new, with no holes between them. After an error nothing is remembered.
    pub fn append_first_copies(
        &mut self,
        offer: &mut Offer,
        epoch: LeaderEpoch,
        now: Timestamp,
    ) -> Result<Verdict, AppendError> {
        self.folder.check()?;
        let end = self.end_offset();
        let Some(window) = self.window.as_mut().filter(|window| window.identifier == offer.identifier) else {
            return Ok(Verdict::Outdated);
        };
        window.sequences.enter(epoch);
        if let Some(first) = window.sequences.check(&offer.header, self.config.max_producers)? {
            let appended = Appended { duplicate: true, rolled: false, ..first.appended };
            return Ok(Verdict::Taken(Deduplicated { appended, ..first }));
        }
        window.expire(now);
        if window.ids.end() < end {
            return Ok(Verdict::Behind);
        }
        let (selection, originals_end) = sift(offer, &window.ids);
        let appended = match &mut offer.thinned {
            _ if !selection.0.contains(&false) => self.append(&mut offer.batch, epoch, now)?,
            _ if !selection.0.contains(&true) => NOTHING,
            Some((thinned_to, batch)) if *thinned_to == selection => {
                Appended { base_offset: Offset::NONE, ..self.append(batch, epoch, now)? }
            }
            _ => return Ok(Verdict::Thin(selection)),
        };
        // To an idempotent producer, an acknowledgement says that its earlier batches are committed too.
        let follows_own = appended == NOTHING && offer.header.has_producer_id();
        let outcome = Deduplicated { appended, awaited_end: if follows_own { end } else { originals_end } };
        self.remember_offer(offer, &selection, outcome, now);
        Ok(Verdict::Taken(outcome))
    }

    fn remember_offer(
        &mut self,
        offer: &Offer,
        selection: &Selection,
        outcome: Deduplicated,
        now: Timestamp,
    ) {
        let end = self.end_offset();
        let Some(window) = &mut self.window else { return };
        let kept =
            offer.digests.iter().zip(&selection.0).filter_map(|(digest, is_kept)| is_kept.then_some(*digest));
        window.ids.extend((window.ids.end().0..).map(Offset).zip(kept), end);
        window.sequences.note(&offer.header, outcome, now);
    }
}

/// The records to keep, and the offset after the last original of the others.
fn sift(offer: &Offer, ids: &Ids) -> (Selection, Offset) {
    let (mut selection, mut originals_end) = (offer.distinct.clone(), Offset(0));
    for (digest, is_kept) in offer.digests.iter().zip(&mut selection.0) {
        if let Some(original) = ids.find(*digest) {
            (*is_kept, originals_end) = (false, originals_end.max(original + 1));
        }
    }
    (selection, originals_end)
}
