//! From records to an image, and back.

use std::sync::Arc;

use ottla_protocol::{NodeId, TopicId};

use super::{Broker, Delta, Image, Partition, Topic, name_in_metrics};
use crate::acl::{Acl, AclFields};
use crate::features;
use crate::records::{
    BrokerSettings, FeatureLevel, Fencing, GroupSettings, Id, NewPartitions, PartitionChange, Record,
};

/// A record that does not fit the image that it follows.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error("it gives the cluster another id")]
    OtherClusterId,
    #[error("it creates topic {0:?}, which exists")]
    TopicExists(String),
    #[error("it names topic {0}, which does not exist")]
    UnknownTopic(TopicId),
    #[error("it names partition {1} of topic {0}, which does not exist")]
    UnknownPartition(TopicId, u32),
    #[error("it names broker {0}, which is not registered")]
    UnknownBroker(NodeId),
    #[error("it sets {0:?} to level {1}, which this version of Ottla does not support")]
    UnsupportedFeature(String, i32),
    #[error("it holds an impossible {0}")]
    OutOfRange(&'static str),
}

impl Image {
    /// Applies the entry at `index`, and adds what it changed to `delta`. After an error the image is of no use.
    pub(crate) fn replay(
        &mut self,
        index: u64,
        records: &[Record],
        delta: &mut Delta,
    ) -> Result<(), ReplayError> {
        self.index = index;
        records.iter().try_for_each(|record| self.replay_record(record, delta))
    }

    /// The records that lead from an empty image to this one.
    pub(crate) fn to_records(&self) -> Vec<Record> {
        let mut records = vec![
            Record::ClusterId(self.cluster_id.to_string()),
            Record::NextProducerId(self.next_producer_id),
        ];
        records.extend(self.default_min_in_sync.map(Record::DefaultMinInSync));
        for (name, level) in self.features() {
            records.push(Record::FeatureLevel(FeatureLevel { name: name.to_owned(), level: level.into() }));
        }
        for broker in self.brokers() {
            records.push(Record::Registration(broker.into()));
            let Broker { id, fenced, shutting_down, .. } = *broker;
            records.push(Record::Fencing(Fencing { broker: id.0, fenced, shutting_down }));
        }
        for (broker, settings) in &self.broker_settings {
            let (broker, settings) = (broker.map(|id| id.0), settings.as_ref().clone());
            records.push(Record::BrokerSettings(BrokerSettings { broker, settings }));
        }
        for (group, settings) in &self.group_settings {
            let (group, settings) = (group.to_string(), settings.as_ref().clone());
            records.push(Record::GroupSettings(GroupSettings { group, settings }));
        }
        records.extend(self.scram_records());
        records.extend(self.topics.values().map(|topic| Record::NewTopic(topic.as_ref().into())));
        records.extend(self.quotas.to_changes().map(Record::Quota));
        records.extend(self.acls.iter().map(|acl| Record::NewAcl(acl.as_ref().into())));
        records
    }

    fn replay_record(&mut self, record: &Record, delta: &mut Delta) -> Result<(), ReplayError> {
        match record {
            Record::ClusterId(id) if !self.cluster_id.is_empty() && **id != *self.cluster_id => {
                return Err(ReplayError::OtherClusterId);
            }
            Record::ClusterId(id) => self.cluster_id = id.as_str().into(),
            Record::FeatureLevel(feature) => self.set_feature(feature)?,
            Record::Registration(registration) => self.register(registration.try_into()?),
            Record::Fencing(fencing) => self.set_fenced(fencing)?,
            Record::BrokerSettings(settings) => self.set_broker_settings(settings, delta),
            Record::GroupSettings(settings) => self.set_group_settings(settings),
            Record::NewTopic(topic) => self.add_topic(topic.into(), delta)?,
            Record::NewPartitions(partitions) => self.add_partitions(partitions, delta)?,
            Record::TopicSettings(new) => {
                self.change_topic(new.topic, delta)?.settings = new.settings.clone()
            }
            Record::RemovedTopic(id) => self.remove_topic(TopicId((*id).into()), delta)?,
            Record::PartitionChange(change) => self.change_partitions(change, delta)?,
            Record::ScramCredential(credential) => self.set_scram_credential(credential),
            Record::RemovedScramCredential(user) => _ = self.scram_credentials.remove(user),
            Record::NextProducerId(next) => self.next_producer_id = *next,
            Record::RemovedBroker(id) => self.remove_broker(NodeId(*id))?,
            Record::Quota(change) => self.quotas.apply(change).ok_or(ReplayError::OutOfRange("quota"))?,
            Record::NewAcl(fields) => self.acls.insert(acl(fields)?),
            Record::RemovedAcl(fields) => self.acls.remove(&acl(fields)?),
            Record::DefaultMinInSync(count) => {
                self.default_min_in_sync = Some(*count);
                delta.broker_settings_changed = true;
            }
        }
        Ok(())
    }

    fn set_feature(&mut self, feature: &FeatureLevel) -> Result<(), ReplayError> {
        let level = i16::try_from(feature.level)
            .ok()
            .filter(|&level| features::is_supported(&feature.name, level))
            .ok_or_else(|| ReplayError::UnsupportedFeature(feature.name.clone(), feature.level))?;
        self.features.insert(feature.name.clone(), level);
        Ok(())
    }

    fn register(&mut self, broker: Broker) {
        self.brokers.insert(broker.id, Arc::new(broker));
    }

    fn remove_broker(&mut self, id: NodeId) -> Result<(), ReplayError> {
        self.brokers.remove(&id).map(drop).ok_or(ReplayError::UnknownBroker(id))
    }

    fn set_fenced(&mut self, fencing: &Fencing) -> Result<(), ReplayError> {
        let id = NodeId(fencing.broker);
        let broker = Arc::make_mut(self.brokers.get_mut(&id).ok_or(ReplayError::UnknownBroker(id))?);
        (broker.fenced, broker.shutting_down) = (fencing.fenced, fencing.shutting_down);
        Ok(())
    }

    fn set_broker_settings(&mut self, record: &BrokerSettings, delta: &mut Delta) {
        let broker = record.broker.map(NodeId);
        if record.settings.is_empty() {
            self.broker_settings.remove(&broker);
        } else {
            self.broker_settings.insert(broker, Arc::new(record.settings.clone()));
        }
        delta.broker_settings_changed = true;
    }

    fn set_group_settings(&mut self, record: &GroupSettings) {
        if record.settings.is_empty() {
            self.group_settings.remove(record.group.as_str());
        } else {
            self.group_settings.insert(record.group.as_str().into(), Arc::new(record.settings.clone()));
        }
    }

    fn add_topic(&mut self, topic: Topic, delta: &mut Delta) -> Result<(), ReplayError> {
        if self.topics.contains_key(&topic.id) || self.topic_names.contains_key(topic.name.as_str()) {
            return Err(ReplayError::TopicExists(topic.name));
        }
        delta.changed_topics.insert(topic.id);
        self.partition_count += topic.partitions.len();
        self.topics_fingerprint = self.topics_fingerprint.wrapping_add(topic.id.0.as_u128());
        if topic.name.contains('.') {
            self.dotted_names.insert(name_in_metrics(&topic.name).into(), topic.id);
        }
        self.topic_names.insert(topic.name.as_str().into(), topic.id);
        self.topics.insert(topic.id, Arc::new(topic));
        Ok(())
    }

    fn remove_topic(&mut self, id: TopicId, delta: &mut Delta) -> Result<(), ReplayError> {
        let topic = self.topics.remove(&id).ok_or(ReplayError::UnknownTopic(id))?;
        delta.delete_topic(id);
        self.partition_count -= topic.partitions.len();
        self.topics_fingerprint = self.topics_fingerprint.wrapping_sub(id.0.as_u128());
        if topic.name.contains('.') {
            self.dotted_names.remove(name_in_metrics(&topic.name).as_str());
        }
        self.topic_names.remove(topic.name.as_str());
        Ok(())
    }

    fn add_partitions(&mut self, new: &NewPartitions, delta: &mut Delta) -> Result<(), ReplayError> {
        self.change_topic(new.topic, delta)?.partitions.extend(new.partitions.iter().map(Partition::from));
        self.partition_count += new.partitions.len();
        Ok(())
    }

    fn change_partitions(&mut self, change: &PartitionChange, delta: &mut Delta) -> Result<(), ReplayError> {
        for listed in &change.topics {
            let topic = self.change_topic(listed.topic, delta)?;
            for &index in &listed.indexes {
                let unknown = ReplayError::UnknownPartition(topic.id, index);
                follow(
                    topic.partitions.get_mut(index as usize).ok_or(unknown)?,
                    Partition::from(&change.state),
                );
            }
        }
        Ok(())
    }

    /// Copies the topic first if another image shares it.
    fn change_topic(&mut self, id: Id, delta: &mut Delta) -> Result<&mut Topic, ReplayError> {
        let id = TopicId(id.into());
        let topic = self.topics.get_mut(&id).ok_or(ReplayError::UnknownTopic(id))?;
        delta.changed_topics.insert(id);
        Ok(Arc::make_mut(topic))
    }
}

fn acl(fields: &AclFields) -> Result<Acl, ReplayError> {
    fields.try_into().map_err(|_| ReplayError::OutOfRange("ACL"))
}

fn follow(partition: &mut Partition, mut next: Partition) {
    // A removed replica deletes its log. Should it be added again, what it fetched before must not count.
    let has_lost_replica = partition.replicas.iter().any(|node| !next.replicas.contains(node));
    let begins_epoch = next.leader != partition.leader || has_lost_replica;
    next.leader_epoch.0 = partition.leader_epoch.0.saturating_add(begins_epoch.into());
    next.partition_epoch = partition.partition_epoch.saturating_add(1);
    *partition = next;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_keeps_its_first_id() {
        let mut image = Image::default();
        let mut name = |id: &str| image.replay_record(&Record::ClusterId(id.into()), &mut Delta::default());

        assert!(name("first").is_ok() && name("first").is_ok());
        assert!(matches!(name("second"), Err(ReplayError::OtherClusterId)));
    }
}
