//! A group changes between the classic and the consumer protocol. Its offsets stay.

use super::GroupShard;
use super::membership::Membership;
use crate::assigned::{AssignedGroup, Refusal};
use crate::records::{AssignedRecord, Entry, Kind, Record};
use crate::{Step, batching};

impl GroupShard {
    /// Does nothing unless the group is classic.
    pub(super) fn upgrade(&mut self, step: &mut Step, id: &str) -> Result<(), Refusal> {
        let Some(Membership::Classic(classic)) = self.groups.get_mut(id).map(|group| &mut group.membership)
        else {
            return Ok(());
        };
        let has_members = !classic.is_empty();
        let records = if has_members {
            AssignedGroup::upgrade(step, classic)?
        } else {
            let entry = Entry::Group(Some(AssignedGroup::FIRST));
            vec![
                Record::Group(id, None).encode(),
                AssignedRecord { kind: Kind::Consumer, group: id, entry }.encode(),
            ]
        };
        let batch = batching::together(records, step.max_batch_bytes)?;
        classic.dissolve(step);
        self.write(step, batch);
        self.with_membership(id, |group| group.resume(step));
        if has_members {
            tracing::info!("Group {id:?} has changed from the classic protocol to the consumer protocol");
        }
        Ok(())
    }

    /// A consumer group that is too large to store as a classic one stays as it is, and serves its members so.
    pub(super) fn downgrade_if_due(&mut self, step: &mut Step, id: &str) {
        let Some(Membership::Assigned(group)) = self.groups.get(id).map(|group| &group.membership) else {
            return;
        };
        let Some(Ok(batch)) = group.downgrade(step).map(|it| batching::together(it, step.max_batch_bytes))
        else {
            return;
        };
        self.write(step, batch);
        self.with_membership(id, |group| {
            group.resume(step);
            if let Membership::Classic(classic) = group {
                classic.tell_leader(step);
            }
        });
    }
}
