//! An operator who adds and removes voters, one at a time, until the quorum has those that are wanted.

use std::collections::BTreeMap;

use kafka_protocol::messages::add_raft_voter_request::Listener;
use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
use kafka_protocol::messages::{AddRaftVoterRequest, DescribeQuorumRequest, RemoveRaftVoterRequest};
use uuid::Uuid;

use super::client::{Client, Trouble, accepted, topic_name};
use crate::cluster::shape::{CLUSTER_ID, CONTROLLER_PORT, QuorumSetup, host_name};
use crate::world::{self, tell};

/// Each voter's node id and directory id.
pub(crate) type Voters = BTreeMap<i32, Uuid>;

pub(super) async fn keep_voters(mut client: Client) {
    loop {
        let outcome = step(&mut client).await;
        client.conclude(outcome).await;
        client.pause(200..=800).await;
    }
}

async fn step(client: &mut Client) -> Result<(), Trouble> {
    let (node, began) = (client.any_broker(), world::now());
    let voters = describe(client, node).await?;
    let wanted = client.board.notes().wanted_voters.clone();
    if voters == wanted {
        client.board.notes().note_progress(&client.name, began);
    } else if client.board.shape.quorum_setup == QuorumSetup::Static {
        // Here a voter with a new disk takes its seat back by itself.
    } else if let Some((&id, &directory)) = wanted.iter().find(|(id, _)| !voters.contains_key(id)) {
        add(client, node, id, directory).await?;
        tell(format_args!("Node {id} is added to the voters"));
    } else if let Some((&id, &directory)) =
        voters.iter().find(|&(id, directory)| wanted.get(id) != Some(directory))
    {
        remove(client, node, id, directory).await?;
        tell(format_args!("Node {id} is removed from the voters"));
    }
    Ok(())
}

async fn describe(client: &mut Client, node: i32) -> Result<Voters, Trouble> {
    let topic = TopicData::default().with_topic_name(topic_name("__cluster_metadata"));
    let topics = vec![topic.with_partitions(vec![PartitionData::default()])];
    let response = client.call(node, DescribeQuorumRequest::default().with_topics(topics)).await?;
    accepted(node, response.error_code)?;
    let quorum = &response.topics[0].partitions[0];
    accepted(node, quorum.error_code)?;
    client.board.notes().active_controller = Some(quorum.leader_id.0);
    Ok(quorum.current_voters.iter().map(|voter| (voter.replica_id.0, voter.replica_directory_id)).collect())
}

async fn add(client: &mut Client, node: i32, id: i32, directory: Uuid) -> Result<(), Trouble> {
    let listener = Listener::default()
        .with_name("CONTROLLER".into())
        .with_host(host_name(id).into())
        .with_port(CONTROLLER_PORT);
    let request = AddRaftVoterRequest::default()
        .with_cluster_id(Some(CLUSTER_ID.into()))
        .with_timeout_ms(2000)
        .with_voter_id(id)
        .with_voter_directory_id(directory)
        .with_listeners(vec![listener]);
    accepted(node, client.call(node, request).await?.error_code)
}

async fn remove(client: &mut Client, node: i32, id: i32, directory: Uuid) -> Result<(), Trouble> {
    let request = RemoveRaftVoterRequest::default()
        .with_cluster_id(Some(CLUSTER_ID.into()))
        .with_voter_id(id)
        .with_voter_directory_id(directory);
    accepted(node, client.call(node, request).await?.error_code)
}
