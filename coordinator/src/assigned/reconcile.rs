//! One member's way to its target.
//!
//! A consumer first gives up what it is to lose, and stays at its epoch until it says that it has. Only then
//! does it move to the target's epoch, and get what nobody else holds. So no partition has two owners.

use ottla_cluster::image::Image;
use ottla_protocol::PartitionId;

use super::{AssignedGroup, Member};
use crate::Step;
use crate::batching::TooLarge;
use crate::records::{Entry, Held, Kind, MemberState, Partitions, Standing};

impl AssignedGroup {
    /// `owned` is what the member has just said that it holds. Returns whether its assignment changed.
    pub(super) fn reconcile(
        &mut self,
        step: &mut Step,
        id: &str,
        owned: Option<&Partitions>,
        has_resubscribed: bool,
    ) -> Result<bool, TooLarge> {
        let Some(member) = self.members.get(id).filter(|it| has_resubscribed || !self.has_arrived(it)) else {
            return Ok(false);
        };
        let (standing, wanted) = (&member.standing, self.wanted(step.image, member));
        let next = match self.kind {
            Kind::Consumer => self.step_towards(standing, &wanted, owned),
            Kind::Share => standing.at(
                self.target.epoch,
                MemberState::Stable,
                wanted.iter().map(|&it| (it, 0)).collect(),
            ),
        };
        if next == *standing {
            return Ok(false);
        }
        let (has_changed, state) = (!next.assigned.keys().eq(standing.assigned.keys()), next.state);
        // Each revocation that it is told of gives it its whole time.
        let keeps_its_ultimatum = state == MemberState::Revoking && !has_changed;
        self.write(step, [Entry::Standing(id, Some(next))])?;
        if !keeps_its_ultimatum {
            self.ultimatums.cancel(id);
        }
        if state == MemberState::Revoking {
            self.set_ultimatum(step, id);
        }
        Ok(has_changed)
    }

    /// The target may be older than the member's subscription, or than a topic's deletion.
    fn wanted(&self, image: &Image, member: &Member) -> Partitions {
        let is_wanted = |partition: &&PartitionId| {
            image.topic_by_id(partition.topic).is_some_and(|topic| self.subscribes(member, &topic.name))
        };
        member.target.iter().filter(is_wanted).copied().collect()
    }

    fn step_towards(&self, standing: &Standing, wanted: &Partitions, owned: Option<&Partitions>) -> Standing {
        let may_own_any = |held: &Held| held.keys().any(|it| owned.is_none_or(|owned| owned.contains(it)));
        let (mut kept, mut revoking): (Held, Held) =
            standing.assigned.iter().partition(|(partition, _)| wanted.contains(partition));
        if may_own_any(&standing.revoking) {
            revoking.extend(&standing.revoking);
        }
        if may_own_any(&revoking) {
            return Standing { revoking, ..standing.at(standing.epoch, MemberState::Revoking, kept) };
        }
        let mut state = MemberState::Stable;
        for &partition in wanted.iter().filter(|it| !standing.assigned.contains_key(it)) {
            let own_hold = u32::from(standing.revoking.contains_key(&partition));
            if self.holders.get(&partition).is_some_and(|&holders| holders > own_hold) {
                state = MemberState::Waiting;
            } else {
                kept.insert(partition, self.target.epoch);
            }
        }
        standing.at(self.target.epoch, state, kept)
    }

    /// Whether all that a member waits for is free.
    pub(super) fn can_advance(&self, image: &Image, member: &Member) -> bool {
        let mut missing = self.wanted(image, member);
        missing.retain(|partition| !member.standing.assigned.contains_key(partition));
        missing.iter().all(|partition| !self.holders.contains_key(partition))
    }
}

impl Standing {
    /// Only a member that knows its epoch is moved on, so any change ends the use of the one before.
    fn at(&self, epoch: i32, state: MemberState, assigned: Held) -> Self {
        let is_same = (epoch, state, &assigned) == (self.epoch, self.state, &self.assigned);
        let previous_epoch = if is_same { self.previous_epoch } else { self.epoch };
        Self { epoch, previous_epoch, state, assigned, revoking: Held::new() }
    }
}
