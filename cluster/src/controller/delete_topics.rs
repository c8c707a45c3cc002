//! DeleteTopics, by name and by id.

use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse, TopicName};
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::TopicId;
use uuid::Uuid;

use super::command::{Decide, distinct};
use super::refusal::{Refusal, code_and_message};
use super::{Controller, internal_topics};
use crate::image::Topic;
use crate::records::Record;

/// How a request points at a topic. Exactly one of the two should be given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Target<'a> {
    name: Option<&'a TopicName>,
    id: Uuid,
}

impl Decide for DeleteTopicsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> DeleteTopicsResponse {
        let targets =
            self.topics.iter().map(|topic| Target { name: topic.name.as_ref(), id: topic.topic_id });
        let targets = distinct(targets, |&target| target);

        // A topic that is given both by name and by id is a duplicate too, and gets one answer.
        let lookups =
            targets.into_iter().map(|(target, repeated)| (target, controller.find(target, repeated)));
        let lookups =
            distinct(lookups, |(target, found)| found.as_ref().map(|topic| topic.id).map_err(|_| *target));
        let results: Vec<_> = lookups.into_iter().map(|(lookup, repeated)| judge(lookup, repeated)).collect();

        for accepted in results.iter().filter(|result| result.error_code == 0) {
            controller.record(Record::RemovedTopic(accepted.topic_id.into()));
        }
        DeleteTopicsResponse::default().with_responses(results)
    }
}

impl Controller {
    fn find(&self, target: Target<'_>, repeated: bool) -> Result<&Topic, Refusal> {
        if !self.settings.delete_topics {
            let message = "Topic deletion is disabled by delete.topic.enable=false.";
            return Err(Refusal::new(ResponseError::TopicDeletionDisabled, message));
        }
        if repeated {
            return Err(Refusal::repeated_topic());
        }
        let id = TopicId(target.id);
        let found = match (target.name, target.id.is_nil()) {
            (Some(name), true) => self.image.topic(name).ok_or_else(|| Refusal::unknown_topic(name)),
            (None, false) => self.image.topic_by_id(id).ok_or_else(|| {
                Refusal::new(ResponseError::UnknownTopicId, format!("No topic has the id {id}."))
            }),
            _ => Err(Refusal::invalid_request("Give either a topic's name or its id.")),
        };
        found.map(Arc::as_ref)
    }
}

fn judge((target, found): (Target<'_>, Result<&Topic, Refusal>), repeated: bool) -> DeletableTopicResult {
    let (name, id) = match found {
        Ok(topic) => (Some(StrBytes::from_string(topic.name.clone()).into()), topic.id.0),
        Err(_) => (target.name.cloned(), target.id),
    };
    let outcome = if repeated { Err(Refusal::repeated_topic()) } else { found };
    let (code, message) = code_and_message(outcome.and_then(internal_topics::check_deletable));
    DeletableTopicResult::default()
        .with_name(name)
        .with_topic_id(id)
        .with_error_code(code)
        .with_error_message(message)
}
