//! What a member says of the records that it holds.

use std::ops::Range;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_cluster::settings::DeliveryRules;
use ottla_protocol::Offset;

use super::window::{Cause, State, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Also for an offset at which the member found no record.
    Accept,
    Release,
    Reject,
    Renew,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acknowledgement {
    pub offsets: Range<Offset>,
    pub verdict: Verdict,
}

/// Why none of a partition's acknowledgements was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("The acknowledgements are malformed: {0}.")]
    Malformed(&'static str),
    #[error(
        "The member does not hold the record at offset {0}. Its lock may have timed out: renew it, or raise \
         share.record.lock.duration.ms."
    )]
    NotHeld(Offset),
    #[error("The group may not renew locks (share.renew.acknowledge.enable).")]
    NoRenewals,
}

impl Refusal {
    pub fn code(self) -> ResponseError {
        match self {
            Self::Malformed(_) => ResponseError::InvalidRequest,
            Self::NotHeld(_) | Self::NoRenewals => ResponseError::InvalidRecordState,
        }
    }
}

impl Acknowledgement {
    /// Reads a request's batches: a first and a last offset, with one type for them all or one for each.
    pub fn read_all<'a>(
        batches: impl IntoIterator<Item = (i64, i64, &'a [i8])>,
        may_renew: bool,
    ) -> Result<Vec<Self>, Refusal> {
        let mut all = Vec::<Self>::new();
        for (first, last, types) in batches {
            let (mut next, end) = (Offset(first), Offset(last) + 1);
            if next >= end || next < all.last().map_or(Offset(0), |before| before.offsets.end) {
                return Err(Refusal::Malformed("their offsets do not rise"));
            }
            if types.len() != 1 && types.len() as i64 != end - next {
                return Err(Refusal::Malformed("a batch needs one type, or one for each offset"));
            }
            for same in types.chunk_by(i8::eq) {
                let offsets = next..if types.len() == 1 { end } else { next + same.len() as i64 };
                next = offsets.end;
                all.push(Self { offsets, verdict: Verdict::read(same[0], may_renew)? });
            }
        }
        Ok(all)
    }
}

impl Verdict {
    fn read(code: i8, may_renew: bool) -> Result<Self, Refusal> {
        match code {
            0 | 1 => Ok(Self::Accept),
            2 => Ok(Self::Release),
            3 => Ok(Self::Reject),
            4 if may_renew => Ok(Self::Renew),
            4 => Err(Refusal::Malformed("a renewal needs version 2 and IsRenewAck")),
            _ => Err(Refusal::Malformed("a type is unknown")),
        }
    }
}

impl Window {
    /// Takes all of them or none. They do not overlap.
    pub fn acknowledge(
        &mut self,
        member: &str,
        acknowledgements: &[Acknowledgement],
        now: Instant,
        rules: &DeliveryRules,
    ) -> Result<(), Refusal> {
        for Acknowledgement { offsets, verdict } in acknowledgements {
            self.check_held(member, offsets)?;
            if *verdict == Verdict::Renew && !rules.may_renew {
                return Err(Refusal::NoRenewals);
            }
        }
        let until = now + rules.lock_duration;
        for Acknowledgement { offsets, verdict } in acknowledgements {
            self.rewrite(offsets.clone(), |state| {
                let &State::Held { deliveries, ref member, .. } = state else { return None };
                Some(match verdict {
                    Verdict::Accept => State::Settled,
                    Verdict::Release => State::released(deliveries, rules),
                    Verdict::Reject => State::given_up(deliveries, Cause::Rejected, rules),
                    Verdict::Renew => State::Held { deliveries, member: member.clone(), until },
                })
            });
        }
        self.tidy();
        Ok(())
    }

    fn check_held(&self, holder: &str, offsets: &Range<Offset>) -> Result<(), Refusal> {
        let mut next = offsets.start;
        for (run, state) in self.runs_from(offsets.start) {
            let is_held = matches!(state, State::Held { member, .. } if **member == *holder);
            if next >= offsets.end || run.start != next || !is_held {
                break;
            }
            next = run.end;
        }
        if next >= offsets.end { Ok(()) } else { Err(Refusal::NotHeld(next)) }
    }
}
