//! A small blocking Kafka client. It shares no code with the broker but the message definitions.

mod acls;
mod batch;
mod body;
mod codec;
mod compacted;
mod connection;
mod consumer;
mod fetch;
mod groups;
mod http;
mod member;
mod metrics;
mod offsets;
mod produce;
mod quorum;
mod quotas;
mod sasl;
mod settings;
mod topics;
mod transactions;
mod worker;

use std::sync::atomic::{AtomicU32, Ordering};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiVersionsRequest;
use kafka_protocol::protocol::StrBytes;

pub(crate) use self::acls::{May, On, acl, acls_of, allow, deny, describe_acls_request, exactly};
pub(crate) use self::batch::{Batch, Producer, Record, now_ms};
pub(crate) use self::body::Body;
pub(crate) use self::codec::Codec;
pub(crate) use self::compacted::{EAGERLY_COMPACTED, table_of};
pub(crate) use self::connection::{CLIENT_ID, Client, Pending, decode, framed};
pub(crate) use self::consumer::{Consumer, ShareConsumer};
pub(crate) use self::fetch::{FOREVER_MS, Fetched, fetch_request, long_poll};
pub(crate) use self::groups::commit_request;
pub(crate) use self::http::{Answer, Http, exchange};
pub(crate) use self::member::{Member, subscription};
pub(crate) use self::offsets::{
    EARLIEST, EARLIEST_LOCAL, LATEST, LATEST_TIERED, MAX_TIMESTAMP, list_offsets_request,
};
pub(crate) use self::produce::{Produced, describe_producers_request, produce_request};
pub(crate) use self::quorum::describe_quorum_request;
pub(crate) use self::quotas::{describe_quotas_request, quota_request};
pub(crate) use self::sasl::{SCRAM_256, SCRAM_512, authenticate_request, handshake_request};
pub(crate) use self::settings::{Change, Resource, source};
pub(crate) use self::topics::{Partition, Topic, creatable, metadata_request, reassignment_request};
pub(crate) use self::transactions::{
    ABORT, BROKER_CALL, COMMIT, Protocol, READ_COMMITTED, Transactor, patiently,
};
pub(crate) use self::worker::*;

/// The time-out of requests that carry one.
pub(crate) const TIMEOUT_MS: i32 = 60_000;

pub(crate) type Outcome<T = ()> = Result<T, ResponseError>;

pub(crate) fn outcome(error_code: i16) -> Outcome {
    ResponseError::try_from_code(error_code).map_or(Ok(()), Err)
}

pub(crate) fn api_versions_request() -> ApiVersionsRequest {
    ApiVersionsRequest::default()
        .with_client_software_name(text(CLIENT_ID))
        .with_client_software_version(text("1"))
}

/// A string as any of the codec's string types.
pub(crate) fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

/// A name that no other test on the shared node has. Later names sort after earlier ones of their kind.
pub(crate) fn unique_name(kind: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{kind}-{:05}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// The one answer to a request that asked one thing.
#[track_caller]
pub(crate) fn only<T>(answers: impl IntoIterator<Item = T>) -> T {
    let mut answers: Vec<_> = answers.into_iter().collect();
    assert_eq!(answers.len(), 1, "expected exactly one answer");
    answers.remove(0)
}
