//! Why the controller will not do something, as a client is told it.

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use crate::image::TopicNameError;
use crate::settings::AlterError;

/// A message may quote a client's text, and older versions cannot carry more than 32,767 bytes.
const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    error: ResponseError,
    message: StrBytes,
}

impl Refusal {
    pub(super) fn new(error: ResponseError, message: impl AsRef<str>) -> Self {
        let message = message.as_ref();
        let kept = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        Self { error, message: StrBytes::from_string(kept.to_owned()) }
    }

    pub(super) fn invalid_request(message: impl AsRef<str>) -> Self {
        Self::new(ResponseError::InvalidRequest, message)
    }

    pub(super) fn unknown_topic(name: &str) -> Self {
        Self::new(ResponseError::UnknownTopicOrPartition, format!("Topic '{name}' does not exist."))
    }

    pub(super) fn repeated_topic() -> Self {
        Self::invalid_request("Duplicate topic: the request names it more than once.")
    }
}

/// The error code and error message that most responses have.
pub(super) fn code_and_message(outcome: Result<(), Refusal>) -> (i16, Option<StrBytes>) {
    match outcome {
        Ok(()) => (0, None),
        Err(refusal) => (refusal.error.code(), Some(refusal.message)),
    }
}

impl From<TopicNameError> for Refusal {
    fn from(error: TopicNameError) -> Self {
        Self::new(ResponseError::InvalidTopicException, error.to_string())
    }
}

impl From<AlterError> for Refusal {
    fn from(error: AlterError) -> Self {
        Self::new(error.code(), error.to_string())
    }
}
