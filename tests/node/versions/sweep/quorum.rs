//! The APIs of the metadata quorum.

use kafka_protocol::ResponseError;
use uuid::Uuid;

use crate::client::{Client, describe_quorum_request};
use crate::fixture::{NODE_ID, Node};

pub(super) fn describe_quorum_names_the_leader(client: &mut Client, version: i16) {
    let response = client.call_at(version, &describe_quorum_request());

    let quorum = &response.topics[0].partitions[0];
    assert_eq!((quorum.leader_id.0, quorum.current_voters.len()), (NODE_ID, 1));
    assert!(quorum.high_watermark > 0);
}

pub(super) fn add_raft_voter_knows_the_voters(client: &mut Client, _only_version: i16) {
    let directory = client.directory_of(NODE_ID).unwrap();

    let added = client.add_voter(NODE_ID, directory, Node::shared().controller_address());

    assert_eq!(added, Err(ResponseError::DuplicateVoter));
}

pub(super) fn remove_raft_voter_knows_the_voters(client: &mut Client, _only_version: i16) {
    assert_eq!(client.remove_voter(NODE_ID + 1, Uuid::from_u128(1234)), Err(ResponseError::VoterNotFound));
}
