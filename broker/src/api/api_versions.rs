//! ApiVersions: what this listener serves, and the cluster's feature levels.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::{ApiVersion, FinalizedFeatureKey, SupportedFeatureKey};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::features;

use super::{APIS, Answer, Call, Listed, ReplyTo};
use crate::network::{Hangup, Replies};

/// Older clients fail on a feature whose range begins at 0.
const FIRST_WITH_LEVEL_0: i16 = 4;

impl Answer for ApiVersionsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ApiVersionsResponse, Hangup> {
        let names_itself =
            [&self.client_software_name, &self.client_software_version].into_iter().all(is_label);
        if call.version() >= 3 && !names_itself {
            return Ok(ApiVersionsResponse::default().with_error_code(ResponseError::InvalidRequest.code()));
        }
        let image = &call.node.view().image;
        let apis = APIS.iter().filter(|api| api.audiences.contains(&call.peer.audience));
        let supported = features::SUPPORTED
            .iter()
            .filter(|(_, levels)| *levels.start() > 0 || call.version() >= FIRST_WITH_LEVEL_0);
        let supported = supported.map(|(name, levels)| {
            SupportedFeatureKey::default()
                .with_name(StrBytes::from_static_str(name))
                .with_min_version(*levels.start())
                .with_max_version(*levels.end())
        });
        let finalized = image.features().map(|(name, level)| {
            FinalizedFeatureKey::default()
                .with_name(name.to_owned().into())
                .with_min_version_level(level)
                .with_max_version_level(level)
        });
        Ok(ApiVersionsResponse::default()
            .with_api_keys(apis.map(advertised).collect())
            .with_supported_features(supported.collect())
            .with_finalized_features(finalized.collect())
            .with_finalized_features_epoch(image.features_epoch()))
    }
}

/// Tells a client that is newer than this node which version to ask with, in the one that every client reads.
pub(super) async fn refuse_version(call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
    let own = APIS.iter().filter(|api| api.key == ApiKey::ApiVersions);
    let response = ApiVersionsResponse::default()
        .with_error_code(ResponseError::UnsupportedVersion.code())
        .with_api_keys(own.map(advertised).collect());
    replies.finish().await?;
    replies.push::<ApiVersionsRequest>(ReplyTo { version: 0, ..call.to }, &response)
}

fn advertised(api: &Listed) -> ApiVersion {
    // As Kafka does: librdkafka before 2.11.1 stops compressing unless it sees Produce version 0.
    let oldest = if api.key == ApiKey::Produce { 0 } else { *api.versions.start() };
    ApiVersion::default()
        .with_api_key(api.key as i16)
        .with_min_version(oldest)
        .with_max_version(*api.versions.end())
}

/// Letters and digits, with periods and dashes between them.
fn is_label(text: &StrBytes) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || c == '.' || c == '-')
}
