//! Members come, change and go, whichever protocol they speak.

use std::iter;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::TopicName;
use kafka_protocol::protocol::StrBytes;

use super::stored::member_tombstones;
use super::{AWAY, AssignedGroup, FIRST_EPOCH, JOINING, Member, MemberId, Refusal};
use crate::batching::TooLarge;
use crate::records::{Entry, GroupEpoch, Kind, MemberDetails, MemberState, Partitions, Standing};
use crate::text::{MAX_STRING_BYTES, is_storable};
use crate::{Caller, StateRecord, Step};

impl AssignedGroup {
    /// The member that a request claims to come from. A static member's earlier ids are fenced.
    pub(super) fn identify(
        &self,
        id: &str,
        instance_id: Option<&str>,
    ) -> Result<(&MemberId, &Member), Refusal> {
        if let Some(instance_id) = instance_id {
            let holder = self.by_instance.get(instance_id).ok_or_else(|| unknown(instance_id))?;
            if &**holder != id {
                let message = format!("The instance id {instance_id:?} has passed to the member {holder:?}.");
                return Err(Refusal::new(ResponseError::FencedInstanceId, message));
            }
        }
        self.members.get_key_value(id).ok_or_else(|| unknown(id))
    }

    pub(super) fn check_room(&self, step: &Step, id: &str) -> Result<(), Refusal> {
        let max_size = self.settings(step).max_size;
        if self.members.len() < max_size || self.members.contains_key(id) {
            return Ok(());
        }
        let setting =
            if self.kind == Kind::Share { "group.share.max.size" } else { "group.consumer.max.size" };
        let message = format!("The group is full at {max_size} members. Run fewer, or raise {setting}.");
        Err(Refusal::new(ResponseError::GroupMaxSizeReached, message))
    }

    /// A member's details, with what both kinds of heartbeat may change.
    pub(super) fn details_of(
        &self,
        id: &str,
        caller: Caller,
        rack: Option<&StrBytes>,
        topics: Option<&[TopicName]>,
    ) -> MemberDetails {
        let mut details = self.members.get(id).map(|member| member.details.clone()).unwrap_or_default();
        (details.client_id, details.client_host) = (caller.client_id.to_owned(), caller.host_as_shown());
        if let Some(rack) = rack {
            details.rack = Some(rack.to_string());
        }
        if let Some(topics) = topics {
            details.topics = Arc::new(topics.iter().map(|topic| topic.to_string()).collect());
        }
        details
    }

    /// Adds a member, or stores what has changed about it. Returns whether that calls for a new assignment.
    pub(super) fn update(
        &mut self,
        step: &mut Step,
        id: &str,
        details: MemberDetails,
    ) -> Result<bool, TooLarge> {
        let known = self.members.get(id).map(|member| &member.details);
        if known == Some(&details) {
            return Ok(false);
        }
        let reassigns = known.is_none_or(|known| {
            (&known.topics, &known.pattern, &known.assignor)
                != (&details.topics, &details.pattern, &details.assignor)
        });
        let next_epoch = reassigns.then(|| self.next_epoch(step));
        self.write(step, iter::once(Entry::Member(id, Some(details))).chain(next_epoch))?;
        self.renew_session(step, id);
        Ok(reassigns)
    }

    /// The entry that calls for a new assignment.
    pub(super) fn next_epoch(&mut self, step: &Step) -> Entry<'static> {
        self.changed_at = Some(step.now.instant);
        let epoch = self.current.epoch.checked_add(1).unwrap_or(FIRST_EPOCH);
        Entry::Group(Some(GroupEpoch { epoch, ..self.current }))
    }

    /// Gives a static member's place, with its partitions, to its new client. The others notice nothing.
    pub(super) fn take_over(&mut self, step: &mut Step, old_id: &str, id: &str) -> Result<(), Refusal> {
        if self.members.contains_key(id) {
            return Err(Refusal::invalid(format!("The member {id:?} cannot change its instance id.")));
        }
        let (_, Member { details, target, standing, .. }) = self.identify(old_id, None)?;
        let successor = [
            Entry::Member(id, Some(details.clone())),
            Entry::Target(id, Some(target.clone())),
            Entry::Standing(
                id,
                Some(Standing { epoch: JOINING, previous_epoch: JOINING, ..standing.clone() }),
            ),
        ];
        self.write(step, member_tombstones(old_id).into_iter().chain(successor))?;
        self.renew_session(step, id);
        tracing::info!("Group {:?}: the static member {old_id:?} is now {id:?}", self.id);
        Ok(())
    }

    /// A static member has stopped reading. Its partitions wait for its next client.
    pub(super) fn go_away(&mut self, step: &mut Step, id: &str) -> Result<(), Refusal> {
        let standing = Standing {
            epoch: AWAY,
            previous_epoch: AWAY,
            state: MemberState::Stable,
            assigned: self.identify(id, None)?.1.standing.assigned.keys().map(|&it| (it, 0)).collect(),
            revoking: Default::default(),
        };
        self.write(step, [Entry::Standing(id, Some(standing))])?;
        self.ultimatums.cancel(id);
        self.renew_session(step, id);
        Ok(())
    }

    pub(super) fn remove(&mut self, step: &mut Step, id: &str) {
        // The epoch rises first, so that no crash leaves partitions unassigned.
        let entries = iter::once(self.next_epoch(step)).chain(member_tombstones(id));
        let records: Vec<StateRecord> = entries.map(|entry| self.record(entry)).collect();
        self.write_in_order(step, records);
        if self.is_empty() {
            // With nobody to assign to, this drops the patterns and notes the time.
            _ = self.assign_if_due(step);
        }
    }
}

impl Member {
    /// Whether a heartbeat repeats one whose answer was lost. `owned` is what it says that it has.
    pub(super) fn missed_its_epoch(&self, epoch: i32, owned: Option<&Partitions>) -> Result<bool, Refusal> {
        let standing = &self.standing;
        if epoch == standing.epoch {
            return Ok(false);
        }
        let has_no_more = owned.is_none_or(|owned| owned.iter().all(|it| standing.assigned.contains_key(it)));
        if epoch == standing.previous_epoch && has_no_more {
            return Ok(true);
        }
        let message = format!(
            "The member is at epoch {}, not {epoch}. It must give up its partitions and join again.",
            standing.epoch
        );
        Err(Refusal::new(ResponseError::FencedMemberEpoch, message))
    }
}

pub(super) fn unknown(id: &str) -> Refusal {
    Refusal::new(ResponseError::UnknownMemberId, format!("The group has no member {id:?}."))
}

/// Of a heartbeat's fields, by name.
pub(super) fn check_names(fields: &[(&str, Option<&StrBytes>)]) -> Result<(), Refusal> {
    match fields.iter().find(|(_, text)| text.is_some_and(|text| text.is_empty() || !is_storable(text))) {
        Some((field, _)) => {
            Err(Refusal::invalid(format!("{field} must have 1 to {MAX_STRING_BYTES} bytes.")))
        }
        None => Ok(()),
    }
}
