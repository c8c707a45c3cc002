//! Why a call fails, and what to do about it.

use std::fmt::{self, Display};

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::batch::BatchError;
use ottla_security::SettingError;

use crate::TopicPartition;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A `peer` reads as "broker 1 at host:9092".
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Properties(#[from] SettingError),
    /// `node` is `None` for a bootstrap server. `may_pass` unless the address itself seems to be wrong.
    #[error(fmt = unreachable)]
    Unreachable { node: Option<i32>, address: String, cause: String, may_pass: bool },
    /// The request may or may not have been carried out.
    #[error("{peer} did not answer: {cause}. Check that it is running, and what its log says")]
    Lost { peer: String, cause: String },
    /// The two ends disagree on TLS, on the login or on the protocol itself.
    #[error("cannot talk to {peer}: {problem}")]
    Mismatch { peer: String, problem: String },
    #[error(
        "{peer} serves no version of {api} that this client knows. Check that the address is a broker's and not a \
         controller's, and that its release has this feature"
    )]
    Unsupported { peer: String, api: String },
    /// `subject` reads as `topic "orders"`.
    #[error(fmt = refused)]
    Refused { code: ResponseError, subject: String, message: Option<String> },
    #[error("cannot read {partition} at offset {offset}: {cause}. Start from a later offset")]
    Unreadable { partition: TopicPartition, offset: i64, cause: String },
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Turns a response's error code and message into a result.
    pub(crate) fn check(code: i16, message: Option<&StrBytes>, subject: impl Display) -> Result<()> {
        let Some(code) = ResponseError::try_from_code(code) else { return Ok(()) };
        let message = message.filter(|text| !text.is_empty()).map(StrBytes::to_string);
        Err(Self::Refused { code, subject: subject.to_string(), message })
    }

    pub(crate) fn refused(code: ResponseError, subject: impl Display) -> Self {
        Self::Refused { code, subject: subject.to_string(), message: None }
    }

    /// For something that a broker was asked about and left out of its answer.
    pub(crate) fn unanswered(subject: impl Display) -> Self {
        let message = Some("the broker left it out of its answer".to_owned());
        Self::Refused { code: ResponseError::UnknownServerError, subject: subject.to_string(), message }
    }

    pub(crate) fn unreadable(partition: &TopicPartition, offset: i64, cause: &BatchError) -> Self {
        let cause = match cause {
            // These two advise a producer.
            BatchError::OldFormat { magic } => {
                format!("it has message format {magic}, from before Kafka 0.11")
            }
            BatchError::TooLargeInflated { limit } => {
                format!("its batch inflates to more than {limit} bytes")
            }
            other => other.to_string(),
        };
        Self::Unreadable { partition: partition.clone(), offset, cause }
    }

    pub fn code(&self) -> Option<ResponseError> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    /// Whether the ACLs stand in the way.
    pub fn is_denied(&self) -> bool {
        self.code().is_some_and(is_denial)
    }

    /// Whether there is no such topic, partition or group.
    pub fn is_missing(&self) -> bool {
        use ResponseError::*;
        matches!(self.code(), Some(UnknownTopicOrPartition | UnknownTopicId | GroupIdNotFound))
    }

    /// Whether the same call may succeed in a moment.
    pub fn is_retriable(&self) -> bool {
        use ResponseError::*;
        match self {
            Self::Unreachable { may_pass, .. } => *may_pass,
            Self::Lost { .. } | Self::Refused { code: BrokerNotAvailable, .. } => true,
            Self::Refused { code: CorruptMessage | ElectionNotNeeded, .. } => false,
            Self::Refused { code, .. } => code.is_retriable() && !self.is_missing(),
            _ => false,
        }
    }
}

/// Shows a kind of thing with its name, as in `topic "orders"`.
pub(crate) struct Named<'a>(pub &'static str, pub &'a str);

impl Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.0, self.1)
    }
}

fn is_denial(code: ResponseError) -> bool {
    use ResponseError::*;
    matches!(
        code,
        TopicAuthorizationFailed
            | GroupAuthorizationFailed
            | ClusterAuthorizationFailed
            | TransactionalIdAuthorizationFailed
    )
}

fn unreachable(
    node: &Option<i32>,
    address: &str,
    cause: &str,
    _: &bool,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    match node {
        None => write!(
            f,
            "cannot connect to {address}: {cause}. Check that a broker runs there, or name another bootstrap server"
        ),
        Some(node) => write!(
            f,
            "broker {node} advertises {address}, which cannot be reached from here: {cause}. If the broker is \
             running, set its advertised.listeners to an address that clients can reach"
        ),
    }
}

fn refused(
    code: &ResponseError,
    subject: &str,
    message: &Option<String>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    match (plainly(*code), message) {
        (Some(words), _) => write!(f, "{subject} {words}"),
        (None, Some(message)) => write!(f, "{subject}: {}", message.trim_end()),
        (None, None) => write!(f, "{subject} {}", fallback(*code)),
    }
}

/// For the codes whose message from the broker adds nothing.
fn plainly(code: ResponseError) -> Option<&'static str> {
    use ResponseError::*;
    Some(match code {
        UnknownTopicOrPartition | UnknownTopicId => "does not exist. Check the name, or create the topic",
        GroupIdNotFound => "does not exist. Check the name; a group appears once a consumer joins or commits",
        NonEmptyGroup => {
            "has members. Stop its consumers first; one that crashed counts until its session ends"
        }
        TopicAuthorizationFailed => "is denied to this user. Add an ACL on the topic, or log in as another",
        GroupAuthorizationFailed => "is denied to this user. Add an ACL on the group, or log in as another",
        ClusterAuthorizationFailed => {
            "is denied to this user. Add an ACL on the cluster, or log in as another"
        }
        TransactionalIdAuthorizationFailed => {
            "is denied to this user. Add an ACL on the transactional id, or log in as another"
        }
        LeaderNotAvailable | NotLeaderOrFollower => {
            "has no leader. Start a broker that holds a replica of it"
        }
        CoordinatorNotAvailable | NotCoordinator | CoordinatorLoadInProgress => {
            "has no coordinator yet. Try again, and check that enough brokers run for the internal topics' replicas"
        }
        _ => return None,
    })
}

fn fallback(code: ResponseError) -> String {
    use ResponseError::*;
    let words = match code {
        MessageTooLarge | RecordListTooLarge => {
            "takes no record that large. Raise the topic's max.message.bytes"
        }
        NotEnoughReplicas | NotEnoughReplicasAfterAppend => {
            "has fewer replicas in sync than its min.insync.replicas. Start the missing brokers"
        }
        InvalidTopicException => {
            "cannot be used: it is internal, or its name is not 1 to 249 letters, digits, '.', '_' and '-'"
        }
        InvalidGroupId => "is not a group's name. Choose one that is not empty",
        InconsistentGroupProtocol => {
            "is of another kind, or its members do not offer the range assignor. Choose another group"
        }
        BrokerNotAvailable => "is not among the running brokers. Start it",
        RequestTimedOut => "timed out at the broker. Check the cluster's health",
        other => {
            return format!(
                "was refused with {other} (error {}). The broker's log may say why",
                other.code()
            );
        }
    };
    words.to_owned()
}
