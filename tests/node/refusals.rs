//! What is not served is refused so that a client gives up, rather than hangs or loses a guarantee.

use crate::client::*;
use crate::fixture::{NODE_ID, Node, skip_on_kafka, wait_until};

#[test]
fn a_transactional_batch_of_no_known_transaction_gets_an_error_that_is_not_retried() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let batch = Batch { flags: Batch::TRANSACTIONAL, ..Batch::of(&["a"]).sent_by(client.new_producer(), 0) };

    for id in [None, Some(text("unheard of"))] {
        let request = produce_request(&partition, &batch).with_transactional_id(id);
        wait_until("a refusal for good", || !client.call(&request).base_offset().unwrap_err().is_retriable());
    }

    assert_eq!(client.offsets(&partition), 0..0);
}

#[test]
fn no_feature_is_finalized_that_would_switch_clients_to_what_is_not_served() {
    skip_on_kafka!("Kafka serves them");

    let features = Node::shared().client().call(&api_versions_request()).finalized_features;

    let names: Vec<_> = features.iter().map(|feature| feature.name.as_str()).collect();
    assert_eq!(
        names,
        [
            "eligible.leader.replicas.version",
            "group.version",
            "metadata.version",
            "share.version",
            "transaction.version"
        ]
    );
}

#[test]
fn a_client_that_poses_as_a_replica_gets_no_records() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);
    let request = fetch_request(&[(&partition, 0)]);
    let mut newer = request.clone();
    newer.replica_state.replica_id = (NODE_ID + 1).into();

    for (version, request) in [(12, request.with_replica_id((NODE_ID + 1).into())), (18, newer)] {
        let mut impostor = Node::shared().client();
        let pending = impostor.send_at(version, &request);

        if !impostor.gets_closed() {
            let response = impostor.receive(pending);
            assert!(outcome(response.error_code).and_then(|()| response.batches()).is_err(), "{response:?}");
        }
    }
    assert_eq!(client.describe_topic(&partition.topic.name).unwrap().partitions[0].isr_nodes, [NODE_ID]);
}
