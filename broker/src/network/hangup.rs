//! Why a connection ends.

use std::io;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;
use ottla_protocol::wire::WireError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Hangup {
    #[error("{0}")]
    Socket(#[from] io::Error),
    #[error("it was idle for longer than connections.max.idle.ms")]
    Idle,
    #[error("the node is stopping")]
    Stopping,
    #[error("the node has as many connections as max.connections allows ({0})")]
    TooManyConnections(usize),
    #[error("its address has as many connections as max.connections.per.ip, or its override, allows ({0})")]
    TooManyFromAddress(usize),
    #[error("its address connects faster than its quota connection_creation_rate allows ({0} a second)")]
    TooFastFromAddress(f64),
    #[error("the node's limit on open files leaves room for {0} connections; raise it with `ulimit -n`")]
    TooFewDescriptors(usize),
    #[error("it speaks HTTP, and this port speaks Kafka's protocol")]
    Http,
    #[error(
        "it began a TLS handshake on a plaintext listener; set the client's security.protocol to the listener's"
    )]
    Tls,
    /// The audit trail says why.
    #[error("its login was refused")]
    Refused,
    #[error("it did not log in within ottla.login.timeout.ms")]
    SlowLogin,
    #[error("it sent {0} in place of a login; set the client's security.protocol to the listener's")]
    NotLoggedIn(String),
    #[error(
        "it announced {claimed} bytes before its login, and sasl.server.max.receive.size allows 0 to {limit}"
    )]
    LoginSize { claimed: i32, limit: usize },
    #[error("it announced a request of {claimed} bytes, and socket.request.max.bytes allows 0 to {limit}")]
    FrameSize { claimed: i32, limit: usize },
    #[error(
        "it stalled or crawled in the middle of a request while others waited for queued.max.request.bytes"
    )]
    Stalled,
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error("it sent a request with API key {0}, which this listener does not serve")]
    UnknownApi(i16),
    #[error(
        "it sent {api:?} version {version}, and versions {oldest} to {newest} are served; change the client's version"
    )]
    UnknownVersion { api: ApiKey, version: i16, oldest: i16, newest: i16 },
    #[error(
        "it sent Produce version {0}, whose message format is no longer supported; upgrade the client, or set it to \
         Kafka 0.11 or later"
    )]
    OldProduce(i16),
    #[error("a produce with acks=0 failed with {0:?}, and there is no other way to tell the client")]
    UnacknowledgedProduce(ResponseError),
    #[error("its request with API key {key} is not one of an Ottla node: {cause}")]
    NotAPeer { key: i16, cause: String },
    #[error(
        "it sent a request that only nodes may send, as {0:?}; if it is a node, add that principal to super.users, or \
         allow it ClusterAction on the cluster"
    )]
    NoClusterAction(String),
    #[error("the answer to its request would have more than 2 GiB")]
    HugeReply,
    #[error("its follower has connected or registered again")]
    FeedReplaced,
}

impl Hangup {
    /// Whether connections end like this all day, so that an operator need not hear of it.
    pub(crate) fn is_routine(&self) -> bool {
        matches!(self, Self::Socket(_) | Self::Refused | Self::Idle | Self::FeedReplaced | Self::Stopping)
    }
}
