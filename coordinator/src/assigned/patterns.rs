//! Subscriptions by regular expression.
//!
//! A pattern stands for the topics that it matches and that one of its members may describe. Only a
//! heartbeat brings its sender's permissions, so each member is checked at its own, before it is told of any
//! partition, and what it may not describe is kept from it.

use std::collections::BTreeSet;

use ottla_cluster::image::Image;

use super::search::Found;
use super::{AssignedGroup, Member, Refusal};
use crate::Step;
use crate::records::{Entry, Matched};

/// Whether a heartbeat's sender may describe the topic of this name.
pub type MayDescribe<'a> = &'a dyn Fn(&str) -> bool;

#[derive(Debug, Default)]
pub(super) struct Pattern {
    pub topics: BTreeSet<String>,
    /// By the latest search.
    found: Option<Found>,
}

/// A member's view of its pattern's topics. It is not stored: the next heartbeat restores it.
#[derive(Debug, Default)]
pub(super) struct Sight {
    pub hidden: BTreeSet<String>,
    /// The image and the group's epoch at the last check.
    checked_at: Option<(u64, i32)>,
}

impl Sight {
    pub(super) fn doubt(&mut self) {
        self.checked_at = None;
    }
}

impl AssignedGroup {
    pub(crate) fn has_searched(&self, pattern: &str, image: &Image) -> bool {
        self.patterns.get(pattern).and_then(|it| it.found.as_ref()).is_some_and(|it| it.is_current(image))
    }

    pub(crate) fn pattern_of_member(&self, id: &str) -> Option<&str> {
        self.members.get(id)?.details.pattern.as_deref()
    }

    pub(super) fn subscribes(&self, member: &Member, topic: &str) -> bool {
        member.details.topics.contains(topic)
            || (self.pattern_of(member).is_some_and(|pattern| pattern.topics.contains(topic))
                && !member.sight.hidden.contains(topic))
    }

    pub(super) fn matched_by<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = &'a String> {
        self.pattern_of(member)
            .into_iter()
            .flat_map(|pattern| pattern.topics.difference(&member.sight.hidden))
    }

    fn pattern_of(&self, member: &Member) -> Option<&Pattern> {
        self.patterns.get(member.details.pattern.as_ref()?)
    }

    /// Brings a member's pattern up to date with the image. Returns whether the member's topics changed.
    pub(super) fn follow_pattern(
        &mut self,
        step: &mut Step,
        id: &str,
        may_describe: MayDescribe,
        found: Option<Found>,
    ) -> Result<bool, Refusal> {
        let (_, member) = self.identify(id, None)?;
        let is_checked = member.sight.checked_at == Some((step.image.index(), self.current.epoch));
        let Some(pattern) = member.details.pattern.as_ref().filter(|_| !is_checked).cloned() else {
            return Ok(false);
        };
        let hidden_before = member.sight.hidden.clone();
        let known = self.patterns.entry(pattern.clone()).or_default();
        // Searches end in any order.
        known.found = known.found.take().into_iter().chain(found).max_by_key(|it| it.image_index);
        let (topics, hidden) = known.look(step.image, may_describe);
        let has_changed = topics != known.topics || hidden != hidden_before;
        if has_changed {
            let matched =
                Matched { topics, image_index: step.image.index().cast_signed(), matched_at: step.now.wall };
            let next_epoch = self.next_epoch(step);
            self.write(step, [Entry::Pattern(&pattern, Some(matched)), next_epoch])?;
        }
        // A topic may have come during the search. The next heartbeat then brings another.
        let is_current = self.has_searched(&pattern, step.image);
        if let Some(member) = self.members.get_mut(id) {
            let checked_at = is_current.then_some((step.image.index(), self.current.epoch));
            member.sight = Sight { hidden, checked_at };
        }
        Ok(has_changed)
    }

    pub(super) fn drop_unused_patterns(&mut self, step: &mut Step) {
        let used: BTreeSet<_> =
            self.members.values().filter_map(|member| member.details.pattern.as_ref()).collect();
        let unused = self.patterns.keys().filter(|pattern| !used.contains(pattern));
        let tombstones = unused.map(|pattern| self.record(Entry::Pattern(pattern, None))).collect();
        self.write_in_order(step, tombstones);
    }
}

impl Pattern {
    /// The topics that it stands for now, and those of them that are hidden from this member.
    fn look(&self, image: &Image, may_describe: MayDescribe) -> (BTreeSet<String>, BTreeSet<String>) {
        let (mut topics, mut hidden) = (BTreeSet::new(), BTreeSet::new());
        for topic in self.found.iter().flat_map(|it| &it.topics).filter_map(|&id| image.topic_by_id(id)) {
            if may_describe(&topic.name) {
                topics.insert(topic.name.clone());
            } else if self.topics.contains(&topic.name) {
                topics.insert(topic.name.clone());
                hidden.insert(topic.name.clone());
            }
        }
        (topics, hidden)
    }
}
