//! ApiVersions, and that what it advertises is true.

mod old;
mod sweep;

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError::{InvalidRequest, UnsupportedVersion};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};

use crate::client::*;
use crate::fixture::Node;

fn advertised(client: &mut Client, api: ApiKey) -> RangeInclusive<i16> {
    let apis = client.call(&api_versions_request()).api_keys;
    let found = only(apis.iter().filter(|found| found.api_key == api as i16));
    found.min_version..=found.max_version
}

#[test]
fn an_unknown_version_is_answered_in_version_0_and_the_client_can_try_again() {
    let mut client = Node::shared().client();

    let body = client.call_with_body::<ApiVersionsRequest>(99, b"fields from the future");

    let refusal: ApiVersionsResponse = decode(0, body);
    assert_eq!(outcome(refusal.error_code), Err(UnsupportedVersion));
    let own = only(refusal.api_keys.iter().filter(|api| api.api_key == ApiKey::ApiVersions as i16));
    assert_eq!(outcome(client.call_at(own.max_version, &api_versions_request()).error_code), Ok(()));
}

#[test]
fn the_answer_has_the_short_header_in_flexible_versions_too() {
    let name_version_and_no_tags = b"\x02a\x021\x00";

    let body = Node::shared().client().call_with_body::<ApiVersionsRequest>(3, name_version_and_no_tags);

    assert!(!decode::<ApiVersionsResponse>(3, body).api_keys.is_empty());
}

#[test]
fn a_client_must_name_its_software_in_the_versions_that_ask_for_it() {
    let response =
        Node::shared().client().call(&api_versions_request().with_client_software_name(text("a b")));

    assert_eq!(outcome(response.error_code), Err(InvalidRequest));
}

#[test]
fn produce_is_advertised_from_version_0() {
    // librdkafka before 2.11.1 otherwise stops compressing.
    assert_eq!(*advertised(&mut Node::shared().client(), ApiKey::Produce).start(), 0);
}

#[test]
fn the_finalized_metadata_version_is_that_of_kafka_4_3() {
    const LEVEL_OF_4_3_IV0: i16 = 30;

    let response = Node::shared().client().call(&api_versions_request());

    assert!(response.finalized_features_epoch >= 0);
    let finalized =
        only(response.finalized_features.iter().filter(|feature| feature.name == *"metadata.version"));
    let supported =
        only(response.supported_features.iter().filter(|feature| feature.name == *"metadata.version"));
    assert_eq!(finalized.max_version_level, LEVEL_OF_4_3_IV0);
    assert!((supported.min_version..=supported.max_version).contains(&LEVEL_OF_4_3_IV0));
}

#[test]
fn tagged_fields_that_the_node_does_not_know_are_ignored() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let mut request =
        produce_request(&partition, &Batch::of(&["a"])).with_unknown_tagged_field(99, "future".into());
    request.topic_data[0].unknown_tagged_fields.insert(7, "future".into());

    assert_eq!(client.call(&request).base_offset(), Ok(0));
}

#[test]
fn a_client_needs_no_id() {
    let mut client = Node::shared().client();

    client.send_bytes(&framed(&Body::new().i16(ApiKey::ApiVersions as i16).i16(0).i32(1).null_string()));

    assert!(!client.gets_closed());
}
