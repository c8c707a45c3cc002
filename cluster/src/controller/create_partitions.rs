//! CreatePartitions.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::{CreatePartitionsRequest, CreatePartitionsResponse};

use super::command::{Decide, distinct};
use super::refusal::{Refusal, code_and_message};
use super::{Controller, internal_topics};
use crate::image::{Partition, Topic};
use crate::records::{NewPartitions, PartitionState, Record};

impl Decide for CreatePartitionsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> CreatePartitionsResponse {
        let results =
            distinct(&self.topics, |&topic| topic.name.as_str()).into_iter().map(|(topic, repeated)| {
                let outcome =
                    if repeated { Err(Refusal::repeated_topic()) } else { controller.grow_topic(topic) };
                let (code, message) = code_and_message(outcome);
                CreatePartitionsTopicResult::default()
                    .with_name(topic.name.clone())
                    .with_error_code(code)
                    .with_error_message(message)
            });
        CreatePartitionsResponse::default().with_results(results.collect())
    }

    fn is_dry_run(&self) -> bool {
        self.validate_only
    }
}

impl Controller {
    fn grow_topic(&mut self, request: &CreatePartitionsTopic) -> Result<(), Refusal> {
        let topic = self.image.topic(&request.name).ok_or_else(|| Refusal::unknown_topic(&request.name))?;
        let partitions = self.added_partitions(topic, request)?;
        self.try_record(Record::NewPartitions(NewPartitions { topic: topic.id.0.into(), partitions }))
    }

    fn added_partitions(
        &self,
        topic: &Topic,
        request: &CreatePartitionsTopic,
    ) -> Result<Vec<PartitionState>, Refusal> {
        let added = increase(topic, request.count)?;
        internal_topics::check_growable(topic)?;
        self.check_partition_limit(added)?;
        let factor = topic.partitions.first().map_or(1, Partition::replication_factor);
        match &request.assignments {
            None => self.place(added, factor),
            Some(listed) if listed.len() == added => {
                listed.iter().map(|assignment| self.assign(&assignment.broker_ids, factor)).collect()
            }
            Some(listed) => Err(Refusal::new(
                ResponseError::InvalidReplicaAssignment,
                format!("The request adds {added} partition(s), but assigns {}.", listed.len()),
            )),
        }
    }
}

fn increase(topic: &Topic, wanted: i32) -> Result<usize, Refusal> {
    let (name, present) = (&topic.name, topic.partitions.len());
    match usize::try_from(wanted) {
        Ok(wanted) if wanted > present => Ok(wanted - present),
        _ => Err(Refusal::new(
            ResponseError::InvalidPartitions,
            format!("Topic '{name}' already has {present} partition(s), so {wanted} is no increase."),
        )),
    }
}
