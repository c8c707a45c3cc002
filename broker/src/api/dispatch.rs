//! The way from a frame to the file that handles it, and the traits that such a file implements.

use bytes::Bytes;
use kafka_protocol::messages::ApiKey;
use ottla_cluster::peer::PeerApi;
use ottla_protocol::wire::{self, Api, RequestHeader};

use super::{Call, api_versions};
use crate::metrics::Fallible;
use crate::network::{Hangup, Replies};
use crate::quota;

/// An API that queues its own reply.
pub(super) trait Serve: Api {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup>;
}

/// An API that starts when the requests before it are answered, and returns a response.
pub(super) trait Answer: Api {
    async fn answer(self, call: &Call<'_>) -> Result<Self::Response, Hangup>;
}

pub(super) trait Throttled: Api {
    fn throttled(response: Self::Response, time_ms: i32) -> Self::Response;
}

/// Stands in where a response has no such field, and so no such method of its own.
pub(super) trait WithoutThrottleTime: Sized {
    fn with_throttle_time_ms(self, _: i32) -> Self {
        self
    }
}

impl<T> WithoutThrottleTime for T {}

impl<R: Answer + Throttled + Fallible> Serve for R {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
        replies.finish().await?;
        // Boxed, or every connection's task would be as large as the largest handler.
        let response = Box::pin(self.answer(call)).await?;
        replies.push::<R>(call.to, &R::throttled(response, quota::throttle_time_ms(call)))
    }
}

/// An API that only nodes speak. Like an [`Answer`], it starts when the requests before it are answered.
pub(super) trait AnswerPeer: PeerApi {
    async fn answer(self, call: &Call<'_>) -> Result<Self::Response, Hangup>;
}

pub(super) async fn serve_peer<P: AnswerPeer>(
    call: &Call<'_>,
    body: Bytes,
    replies: &mut Replies<'_>,
) -> Result<(), Hangup> {
    call.authorize_node()?;
    let refused = |cause| Hangup::NotAPeer { key: P::KEY, cause };
    if body.len() > P::MAX_BYTES {
        return Err(refused(format!("it has {} bytes, and may have {}", body.len(), P::MAX_BYTES)));
    }
    let request = P::decode(body).map_err(|error| refused(error.to_string()))?;
    replies.finish().await?;
    let response = Box::pin(request.answer(call)).await?;
    replies.push_peer(call.to, &response)
}

pub(super) async fn serve_as<R: Serve>(
    call: &Call<'_>,
    header: RequestHeader,
    rest: Bytes,
    replies: &mut Replies<'_>,
) -> Result<(), Hangup> {
    let (version, (oldest, newest)) = (header.version, R::VERSIONS.into_inner());
    if !R::VERSIONS.contains(&version) {
        return match R::KEY {
            ApiKey::ApiVersions => api_versions::refuse_version(call, replies).await,
            ApiKey::Produce if version < oldest => Err(Hangup::OldProduce(version)),
            api => Err(Hangup::UnknownVersion { api, version, oldest, newest }),
        };
    }
    let request = wire::decode::<R>(&header, rest, call.node.view().settings.max_decoded_bytes)?;
    // It is a slice of the frame, whose memory should be free as soon as the handler is done with the request.
    drop(header);
    request.serve(call, replies).await
}
