//! Input that would take far more memory than it has bytes.

use std::fs;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::{ListOffsetsRequest, MetadataRequest};

use super::{Bystander, CLOSING, MIB, capped};
use crate::client::*;
use crate::fixture::{Node, Port, skip_on_kafka};

/// The most memory that the node has had resident. It is 0 where there is no `/proc`.
fn peak_memory_bytes(node: &Node) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", node.process().id())).unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse().ok());
    kib.unwrap_or(0) * 1024
}

#[test]
fn a_small_frame_that_would_decode_into_a_huge_request_is_refused() {
    skip_on_kafka!("Kafka decodes whatever fits the frame");
    let node = capped(&[]);
    let (mut bystander, mut client) = (Bystander::on(&node), node.client());
    let before = peak_memory_bytes(&node);
    // Each takes two bytes in the frame, and some forty times that once it is decoded.
    let empty_names = 2 * MIB;

    client.send_body::<MetadataRequest>(
        1,
        &Body::new().count(empty_names as i32).raw(&vec![0; 2 * empty_names]),
    );

    assert!(client.gets_closed());
    assert!(only(node.wait_for_log(CLOSING)).contains("ottla.request.decoded.max.bytes"));
    assert!(peak_memory_bytes(&node) < before + 32 * MIB);
    bystander.assert_is_served();
}

#[test]
fn a_decompression_bomb_is_refused_without_being_held_in_memory() {
    skip_on_kafka!("Kafka inflates without a limit");
    let node = capped(&[("ottla.batch.inflated.max.bytes", &MIB.to_string())]);
    let (mut bystander, mut client) = (Bystander::on(&node), node.client());
    let partition = client.new_partition(&[("max.message.bytes", &(4 * MIB).to_string())]);
    let before = peak_memory_bytes(&node);
    let zeros = Batch::of(&[vec![0; 48 * MIB]]);

    for codec in Codec::COMPRESSING {
        let refused = client.call(&produce_request(&partition, &zeros.clone().compressed(codec))).partition();

        assert_eq!(outcome(refused.error_code), Err(MessageTooLarge), "{codec:?}");
        assert!(refused.error_message.unwrap().contains("ottla.batch.inflated.max.bytes"), "{codec:?}");
    }
    assert!(peak_memory_bytes(&node) < before + 32 * MIB);
    bystander.assert_is_served();
}

#[test]
fn frames_that_stall_after_claiming_much_cost_nothing() {
    skip_on_kafka!("Kafka allocates what a frame claims");
    let node = capped(&[]);
    let before = peak_memory_bytes(&node);

    let mut stalled: Vec<_> = (0..400).map(|_| node.client()).collect();
    for client in &mut stalled {
        client.send_bytes(&Body::new().i32(100 * MIB as i32).raw(&[0; 1000]));
    }

    Bystander::on(&node).assert_is_served();
    assert!(peak_memory_bytes(&node) < before + 32 * MIB);
}

#[test]
fn half_frames_that_stall_with_all_request_memory_do_not_starve_others() {
    skip_on_kafka!("Kafka stops reading until they finish");
    let node = capped(&[
        ("queued.max.request.bytes", &(4 * MIB).to_string()),
        ("socket.request.max.bytes", &(4 * MIB).to_string()),
    ]);
    let mut bystander = Bystander::on(&node);

    let mut stalled: Vec<_> = (0..4).map(|_| node.client()).collect();
    for client in &mut stalled {
        client.offer_bytes(&Body::new().i32(4 * MIB as i32).raw(&vec![0; 2 * MIB]));
    }
    stalled[3].pause();

    bystander.assert_is_served();
    assert!(bystander.client.produce(&bystander.partition, &Batch::of(&[vec![0; 900_000]])).is_ok());
}

#[test]
fn a_consumer_that_never_reads_its_answers_does_not_swell_the_node() {
    skip_on_kafka!("this measures Ottla's memory");
    let node = capped(&[]);
    let (mut bystander, mut deaf) = (Bystander::on(&node), node.client());
    let partition = deaf.new_partition(&[]);
    deaf.produce(&partition, &Batch::of(&[[0; 10_000]])).unwrap();
    let before = peak_memory_bytes(&node);

    let (fetch, _never_read) = deaf.frame(12, &fetch_request(&[(&partition, 0)]));
    deaf.offer_bytes(&fetch.repeat(100_000));

    bystander.assert_is_served();
    assert!(peak_memory_bytes(&node) < before + 32 * MIB);
}

#[test]
fn a_crowd_of_slow_readers_shares_one_budget_and_others_still_get_their_records() {
    skip_on_kafka!("this measures Ottla's memory");
    let node = capped(&[]);
    let mut bystander = Bystander::on(&node);
    let topic = bystander.client.new_topic(400, &[]);
    let partitions: Vec<_> = (0..400).map(|index| topic.partition(index)).collect();
    for partition in &partitions {
        // Too small to be sent from its file.
        bystander.client.produce(partition, &Batch::of(&[[0; 16_000]])).unwrap();
    }
    let everything = fetch_request(&partitions.iter().map(|partition| (partition, 0)).collect::<Vec<_>>());
    let before = peak_memory_bytes(&node);

    let mut slow: Vec<_> = (0..60).map(|_| node.client()).collect();
    let unread: Vec<_> = slow.iter_mut().map(|client| client.send(&everything)).collect();
    slow.iter_mut().for_each(Client::pause);

    bystander.assert_is_served();
    assert!(peak_memory_bytes(&node) < before + 160 * MIB);
    for (client, pending) in slow.iter_mut().zip(unread) {
        assert!(!client.receive(pending).partitions()[0].values().is_empty());
    }
    assert_eq!(bystander.client.call(&everything).values().len(), 400);
}

#[test]
fn many_look_ups_in_a_batch_that_inflates_hugely_take_little_memory() {
    skip_on_kafka!("this measures Ottla's memory");
    let node = capped(&[]);
    let mut bystander = Bystander::on(&node);
    let (partition, now) = (bystander.client.new_partition(&[]), now_ms());
    let records = [Record::new(now - 1, &vec![0; 48 * MIB]), Record::new(now, b"last")];
    bystander.client.produce(&partition, &Batch::new(records).compressed(Codec::Zstd)).unwrap();

    let mut crowd: Vec<_> = (0..20).map(|_| node.client()).collect();
    let look_up = list_offsets_request(&partition, now);
    let asked: Vec<_> = crowd.iter_mut().map(|client| client.send(&look_up)).collect();

    for (client, pending) in crowd.iter_mut().zip(asked) {
        assert_eq!(only(only(client.receive(pending).topics).partitions).offset, 1);
    }
    bystander.assert_is_served();
}

#[test]
fn a_request_for_millions_of_partitions_is_refused() {
    skip_on_kafka!("Kafka decodes whatever fits the frame");
    let node = capped(&[]);
    let (mut bystander, mut client) = (Bystander::on(&node), node.client());
    let (count, index_and_time) = (2_000_000, Body::new().i32(0).i64(LATEST));
    let topic = Body::new().string("t").count(count).raw(&index_and_time.repeat(count as usize));

    client.send_body::<ListOffsetsRequest>(1, &Body::new().i32(-1).count(1).raw(&topic));

    assert!(client.gets_closed());
    assert!(only(node.wait_for_log(CLOSING)).contains("ottla.request.decoded.max.bytes"));
    bystander.assert_is_served();
}

#[test]
fn compaction_passes_over_a_batch_that_inflates_beyond_the_limit_without_holding_it() {
    skip_on_kafka!("Kafka inflates without a limit");
    let node = capped(&[]);
    let (mut bystander, mut client) = (Bystander::on(&node), node.client());
    let (partition, limit) = (client.new_partition(&EAGERLY_COMPACTED), "ottla.batch.inflated.max.bytes");
    let before = peak_memory_bytes(&node);
    let zeros = Record { key: Some("a".into()), ..Record::new(now_ms(), &vec![0; 48 * MIB]) };
    client.put(&partition, Batch::new([zeros]).compressed(Codec::Zstd));

    client.alter(&Resource::broker(), &[Change::Set(limit, &MIB.to_string())]).unwrap();
    client.put(&partition, Batch::keyed("end=1"));

    assert!(node.wait_for_log("Compaction passes over a segment")[0].contains(limit));
    assert!(peak_memory_bytes(&node) < before + 32 * MIB);
    bystander.assert_is_served();
}

#[test]
fn a_crowd_that_stalls_before_its_login_shares_one_small_budget() {
    skip_on_kafka!("Kafka allocates what a frame claims");
    let (mut node, port) = (Node::unformatted(), Port::reserve());
    let (plain, secure, controller) = (node.address(), port.address(), node.controller_address());
    let listeners = format!("PLAINTEXT://{plain},SECURE://{secure},CONTROLLER://{controller}");
    let users = r#"org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="secret";"#;
    node.set(&[
        ("num.network.threads", "2"),
        ("listeners", &listeners),
        ("advertised.listeners", &listeners),
        ("listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,SECURE:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT"),
        ("listener.name.secure.sasl.enabled.mechanisms", "PLAIN"),
        ("listener.name.secure.plain.sasl.jaas.config", users),
    ]);
    node.limit_memory(512 * MIB);
    node.format();
    node.start();
    let (mut bystander, half_frame) = (Bystander::on(&node), Body::new().i32(500_000).raw(&vec![0; 400_000]));
    let before = peak_memory_bytes(&node);

    let mut strangers: Vec<_> = (0..120).map(|_| Client::connect(secure).unwrap()).collect();
    strangers.iter_mut().for_each(|stranger| stranger.offer_bytes(&half_frame));
    strangers[119].pause();

    bystander.assert_is_served();
    assert!(peak_memory_bytes(&node) < before + 32 * MIB);
}
