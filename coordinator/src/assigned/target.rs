//! When a group is assigned anew, and by which assignor.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ottla_cluster::image::Image;
use ottla_cluster::settings::Assignor;

use super::assignors::{self, Audience};
use super::{AssignedGroup, Member, MemberId};
use crate::batching::{self, TooLarge};
use crate::records::{Entry, GroupEpoch, Kind, Partitions, TargetEpoch};
use crate::{StateRecord, Step};

impl AssignedGroup {
    pub(super) fn assign_if_due(&mut self, step: &mut Step) -> Result<(), TooLarge> {
        if !self.is_assignment_due() && self.have_topics_changed(step.image) {
            let next_epoch = self.next_epoch(step);
            self.write(step, [next_epoch])?;
        }
        if !self.is_assignment_due() || self.gathers_changes(step) {
            return Ok(());
        }
        self.drop_unused_patterns(step);
        let records = self.assignment_records(step)?;
        self.write_in_order(step, records);
        (self.checked_image, self.changed_at) = (Some(step.image.index()), Some(step.now.instant));
        let (id, epoch, members) = (&self.id, self.target.epoch, self.members.len());
        tracing::info!(members, "Group {id:?} is assigned at epoch {epoch}");
        Ok(())
    }

    fn have_topics_changed(&mut self, image: &Image) -> bool {
        if self.checked_image == Some(image.index()) {
            return false;
        }
        let have_changed = self.topics_hash(image) != self.current.topics_hash;
        self.checked_image = (!have_changed).then(|| image.index());
        have_changed
    }

    pub(super) fn subscribed(&self) -> &BTreeSet<String> {
        self.subscribed.get_or_init(|| {
            let named: BTreeSet<_> = self.members.values().map(|member| &*member.details.topics).collect();
            let matched = self.patterns.values().map(|pattern| &pattern.topics);
            named.into_iter().chain(matched).flatten().cloned().collect()
        })
    }

    pub(super) fn topics_hash(&self, image: &Image) -> i64 {
        /// Odd, with its bits well mixed.
        const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
        let words = self.subscribed().iter().filter_map(|name| image.topic(name)).flat_map(|topic| {
            let (high, low) = topic.id.0.as_u64_pair();
            [high, low, topic.partitions.len() as u64]
        });
        words.fold(0, |hash: u64, word| (hash.rotate_left(29) ^ word).wrapping_mul(MULTIPLIER)).cast_signed()
    }

    /// Members tend to come and go in crowds, and each assignment moves partitions. One alone need not wait.
    fn gathers_changes(&self, step: &Step) -> bool {
        let interval = self.settings(step).assignment_interval.of(step.image.group_settings(&self.id));
        let assigned_at = self.target.assigned_at;
        self.members.len() > 1 && (assigned_at..assigned_at + interval).contains(&step.now.wall)
    }

    /// The epoch goes last: after a crash between two batches, the group is assigned again.
    fn assignment_records(&self, step: &Step) -> Result<Vec<StateRecord>, TooLarge> {
        let members = self.members_in_order();
        let targets = members.iter().zip(self.assign(step, &members));
        let changed = targets.filter(|((_, member), target)| member.target != *target);
        let (epoch, topics_hash) = (self.current.epoch, self.topics_hash(step.image));
        let hashed = (topics_hash != self.current.topics_hash).then_some(GroupEpoch { epoch, topics_hash });
        let entries = changed
            .map(|((id, _), target)| Entry::Target(id, Some(target)))
            .chain(hashed.map(|current| Entry::Group(Some(current))))
            .chain([Entry::TargetEpoch(Some(TargetEpoch { epoch, assigned_at: step.now.wall }))]);
        let batches = entries.map(|entry| batching::together([self.record(entry)], step.max_batch_bytes));
        Ok(batches.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Static members come first, by instance id, so that their restarts move no range.
    fn members_in_order(&self) -> Vec<(&MemberId, &Member)> {
        let mut members: Vec<_> = self.members.iter().collect();
        members
            .sort_by_key(|(_, member)| (member.details.instance_id.is_none(), &member.details.instance_id));
        members
    }

    fn assign(&self, step: &Step, members: &[(&MemberId, &Member)]) -> Vec<Partitions> {
        let topics = self.audiences(step.image, members);
        let previous: Vec<_> = members.iter().map(|(_, member)| &member.target).collect();
        match (self.kind, self.assignor(step)) {
            (Kind::Share, _) => assignors::shared(&topics, &previous),
            (Kind::Consumer, Assignor::Uniform) => assignors::uniform(&topics, &previous),
            (Kind::Consumer, Assignor::Range) => assignors::range(&topics, members.len()),
        }
    }

    /// The one that most members ask for. The broker's order breaks a tie.
    pub(super) fn assignor(&self, step: &Step) -> Assignor {
        let votes = |assignor: &Assignor| {
            let wishes = self.members.values().filter_map(|member| member.details.assignor.as_deref());
            wishes.filter(|&wish| wish == assignor.name()).count()
        };
        let offered = step.settings.consumer_protocol.assignors.iter().copied();
        offered.min_by_key(|assignor| Reverse(votes(assignor))).unwrap_or(Assignor::Uniform)
    }

    /// Most members subscribe alike, so each topic is looked up once for all of them.
    fn audiences(&self, image: &Image, members: &[(&MemberId, &Member)]) -> Vec<Audience> {
        let mut alike = BTreeMap::<_, Vec<usize>>::new();
        for (place, (_, Member { details, sight, .. })) in members.iter().enumerate() {
            alike.entry((&details.topics, &details.pattern, &sight.hidden)).or_default().push(place);
        }
        let mut subscribers = BTreeMap::<&String, Vec<usize>>::new();
        for places in alike.into_values() {
            let member = members[places[0]].1;
            let matched = self.matched_by(member).filter(|&name| !member.details.topics.contains(name));
            for name in member.details.topics.iter().chain(matched) {
                subscribers.entry(name).or_default().extend(&places);
            }
        }
        let audiences = subscribers.into_iter().filter_map(|(name, mut subscribers)| {
            let topic = image.topic(name)?;
            subscribers.sort();
            Some(Audience { topic: topic.id, partitions: topic.partitions.len(), subscribers })
        });
        audiences.collect()
    }
}
