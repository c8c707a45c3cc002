//! Responses as lines of a transcript.

use bytes::BytesMut;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Encodable, Message, StrBytes};

use crate::commands::{self, InSyncAnswers, Noted, ProducerIdBlock, Registered, Standing};

pub(super) trait Answer {
    fn lines(&self) -> Vec<String>;
}

trait KafkaAnswer: Message + Encodable {
    fn outcomes(&self) -> Vec<String>;
}

impl<R: KafkaAnswer> Answer for R {
    /// The controller does not know the client's version, so its response must encode in all of them.
    fn lines(&self) -> Vec<String> {
        for version in R::VERSIONS.min..=R::VERSIONS.max {
            self.encode(&mut BytesMut::new(), version).unwrap();
        }
        self.outcomes()
    }
}

fn line(subject: &str, code: i16, message: &Option<StrBytes>) -> String {
    match (ResponseError::try_from_code(code), message.as_deref()) {
        (None, None) => format!("{subject:?} ok"),
        (Some(error), Some(message)) => format!("{subject:?} {error:?}: {message}"),
        mismatch => panic!("errors and only errors have a message: {mismatch:?}"),
    }
}

fn unless_refused(code: i32, success: String) -> Vec<String> {
    vec![commands::outcome(code).err().map_or(success, |error| format!("{error:?}"))]
}

impl KafkaAnswer for CreateTopicsResponse {
    fn outcomes(&self) -> Vec<String> {
        self.topics.iter().map(|it| line(&it.name, it.error_code, &it.error_message)).collect()
    }
}

impl KafkaAnswer for DeleteTopicsResponse {
    fn outcomes(&self) -> Vec<String> {
        let lines = self.responses.iter().map(|it| {
            line(it.name.as_ref().map_or("(no name)", |name| name), it.error_code, &it.error_message)
        });
        lines.collect()
    }
}

impl KafkaAnswer for CreatePartitionsResponse {
    fn outcomes(&self) -> Vec<String> {
        self.results.iter().map(|it| line(&it.name, it.error_code, &it.error_message)).collect()
    }
}

impl KafkaAnswer for AlterConfigsResponse {
    fn outcomes(&self) -> Vec<String> {
        self.responses.iter().map(|it| line(&it.resource_name, it.error_code, &it.error_message)).collect()
    }
}

impl KafkaAnswer for IncrementalAlterConfigsResponse {
    fn outcomes(&self) -> Vec<String> {
        self.responses.iter().map(|it| line(&it.resource_name, it.error_code, &it.error_message)).collect()
    }
}

impl Answer for Registered {
    fn lines(&self) -> Vec<String> {
        unless_refused(self.error_code, format!("epoch {}", self.broker_epoch))
    }
}

impl Answer for Standing {
    fn lines(&self) -> Vec<String> {
        unless_refused(self.error_code, format!("fenced: {}, may stop: {}", self.is_fenced, self.may_stop))
    }
}

impl Answer for ProducerIdBlock {
    fn lines(&self) -> Vec<String> {
        unless_refused(self.error_code, format!("{} ids from {}", self.end - self.start, self.start))
    }
}

impl Answer for InSyncAnswers {
    fn lines(&self) -> Vec<String> {
        let accepted = |epoch| format!("accepted in partition epoch {epoch}");
        self.answers
            .iter()
            .flat_map(|it| unless_refused(it.error_code, accepted(it.partition_epoch)))
            .collect()
    }
}

impl Answer for Noted {
    fn lines(&self) -> Vec<String> {
        unless_refused(self.error_code, "noted".into())
    }
}

impl KafkaAnswer for ElectLeadersResponse {
    fn outcomes(&self) -> Vec<String> {
        let results = self.replica_election_results.iter().flat_map(|topic| {
            topic.partition_result.iter().map(|it| line(&topic.topic, it.error_code, &it.error_message))
        });
        results.collect()
    }
}

impl KafkaAnswer for AlterPartitionReassignmentsResponse {
    fn outcomes(&self) -> Vec<String> {
        let results = self.responses.iter().flat_map(|topic| {
            topic.partitions.iter().map(|it| line(&topic.name, it.error_code, &it.error_message))
        });
        results.collect()
    }
}

impl KafkaAnswer for UnregisterBrokerResponse {
    fn outcomes(&self) -> Vec<String> {
        vec![line("broker", self.error_code, &self.error_message)]
    }
}

impl KafkaAnswer for UpdateFeaturesResponse {
    fn outcomes(&self) -> Vec<String> {
        vec![line("features", self.error_code, &self.error_message)]
    }
}
