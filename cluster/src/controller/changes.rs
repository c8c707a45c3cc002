//! Gathers changes to many partitions into a few records, and a few lines for the operator.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use ottla_protocol::{NodeId, PartitionId};
use prost::Message;

use super::Controller;
use super::leadership::Draft;
use super::news::News;
use super::refusal::Refusal;
use crate::image::{Partition, Topic};
use crate::records::{PartitionChange, PartitionState, Record, TopicPartitions};

/// The most that a record spends on naming one partition.
const NAMING_BYTES: usize = 40;

#[derive(Default)]
pub(super) struct Changes {
    /// With both epochs at zero, so that partitions which change alike are equal.
    states: BTreeMap<PartitionId, Partition>,
    /// Each with the first partition that it is true of, and how many it is.
    news: BTreeMap<News, (String, usize)>,
    max_bytes: usize,
}

impl Changes {
    pub(super) fn contains(&self, id: PartitionId) -> bool {
        self.states.contains_key(&id)
    }

    /// The size of the records with one more change, if no two partitions change alike.
    pub(super) fn max_bytes_with(&self, draft: &Draft<'_>) -> usize {
        self.max_bytes + NAMING_BYTES + PartitionState::from(&draft.next).encoded_len()
    }

    pub(super) fn add(&mut self, draft: Draft<'_>) {
        if draft.next == *draft.before && !draft.voids_proposals {
            return;
        }
        if let Some(news) = News::of(&draft) {
            let first = || (format!("{}-{}", draft.topic.name, draft.id.index), 0);
            self.news.entry(news).or_insert_with(first).1 += 1;
        }
        self.max_bytes = self.max_bytes_with(&draft);
        let state = Partition { leader_epoch: Default::default(), partition_epoch: 0, ..draft.next };
        self.states.insert(draft.id, state);
    }
}

impl Controller {
    pub(super) fn draft(&self, id: PartitionId) -> Option<Draft<'_>> {
        let topic = self.image.topic_by_id(id.topic)?;
        let before = topic.partition(id.index)?;
        let next = before.clone();
        Some(Draft { controller: self, topic, id, before, next, voids_proposals: false, news: None })
    }

    /// The partition that a client names, unless its request has changed that one already.
    pub(super) fn draft_named(
        &self,
        name: &str,
        index: i32,
        changes: &Changes,
    ) -> Result<Draft<'_>, Refusal> {
        let id = PartitionId {
            topic: self.image.topic(name).ok_or_else(|| Refusal::unknown_topic(name))?.id,
            index,
        };
        if changes.contains(id) {
            return Err(Refusal::invalid_request(
                "Duplicate partition: the request names it more than once.",
            ));
        }
        self.draft(id).ok_or_else(|| {
            let message = format!("Topic '{name}' has no partition {index}.");
            Refusal::new(ResponseError::UnknownTopicOrPartition, message)
        })
    }

    pub(super) fn partitions_where(&self, wanted: impl Fn(&Topic, &Partition) -> bool) -> Vec<PartitionId> {
        let mut ids = Vec::new();
        for topic in self.image.topics() {
            let chosen = topic.partitions.iter().zip(0..).filter(|(partition, _)| wanted(topic, partition));
            ids.extend(chosen.map(|(_, index)| PartitionId { topic: topic.id, index }));
        }
        ids
    }

    /// Edits each of the partitions that exist, settles it, and records what has changed.
    pub(super) fn revise(
        &mut self,
        ids: impl IntoIterator<Item = PartitionId>,
        edit: impl Fn(&mut Draft<'_>),
    ) {
        let mut changes = Changes::default();
        for mut draft in ids.into_iter().filter_map(|id| self.draft(id)) {
            edit(&mut draft);
            draft.settle();
            changes.add(draft);
        }
        self.record_changes(changes);
    }

    pub(super) fn revise_partitions_of(&mut self, broker: NodeId, edit: impl Fn(&mut Draft<'_>)) {
        self.revise(self.partitions_where(|_, partition| partition.replicas.contains(&broker)), edit);
    }

    pub(super) fn record_changes(&mut self, changes: Changes) {
        let mut alike = BTreeMap::<Partition, Vec<TopicPartitions>>::new();
        for (id, state) in changes.states {
            self.log_ends.forget(id);
            let (topics, topic, index) =
                (alike.entry(state).or_default(), id.topic.into(), id.index.cast_unsigned());
            match topics.last_mut() {
                Some(last) if last.topic == topic => last.indexes.push(index),
                _ => topics.push(TopicPartitions { topic, indexes: vec![index] }),
            }
        }
        for (state, topics) in alike {
            self.record(Record::PartitionChange(PartitionChange { state: (&state).into(), topics }));
        }
        for (news, (first, count)) in changes.news {
            let partitions = if count == 1 { first } else { format!("{first} and {} more", count - 1) };
            self.entry.news.push((news, partitions));
        }
    }
}
