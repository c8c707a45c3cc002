//! Topics that check their records against the registry's schemas.

use bytes::Bytes;
use kafka_protocol::ResponseError::*;
use serde_json::json;
use uuid::Uuid;

use crate::client::*;
use crate::cluster::replicated::{once_leader, partition_on};
use crate::fixture::{Cluster, Node, REGISTRY, skip_on_kafka, wait_for, wait_until};

const BY_ID: (&str, &str) = ("ottla.value.schema.validation", "id");
const FULL: (&str, &str) = ("ottla.value.schema.validation", "full");

/// A schema's type and text, a payload that fits it, and one whose `name` does not.
struct Sample(&'static str, &'static str, &'static [u8], &'static [u8]);

const AVRO: Sample = Sample(
    "AVRO",
    r#"{"type": "record", "name": "shop.User", "fields": [{"name": "name", "type": "string"}]}"#,
    b"\x06ada",
    b"\x06a\xffa",
);
const PROTOBUF: Sample = Sample(
    "PROTOBUF",
    "syntax = 'proto3'; package shop; message User { string name = 1; } message Visit {}",
    b"\0\x0a\x03ada",
    b"\0\x08\x01",
);
const JSON: Sample = Sample(
    "JSON",
    r#"{"properties": {"name": {"type": "string"}}}"#,
    br#"{"name": "ada"}"#,
    br#"{"name": 1}"#,
);

/// What leads the payloads of a schema that is registered here.
fn register(node: &Node, subject: &str, Sample(format, schema, ..): &Sample) -> Vec<u8> {
    let body = json!({"schemaType": format, "schema": schema});
    let answer = node.registry().post(&format!("/subjects/{subject}/versions"), &body);
    prefix(answer.json()["id"].as_i64().expect(&answer.body) as i32)
}

fn prefix(id: i32) -> Vec<u8> {
    [&[0][..], &id.to_be_bytes()].concat()
}

/// A value that fits the sample, once that is registered under the subject.
fn valid(node: &Node, subject: &str, sample: &Sample) -> Vec<u8> {
    [&register(node, subject, sample), sample.2].concat()
}

fn values_of(partition: &Partition) -> String {
    format!("{}-value", partition.topic.name.as_str())
}

fn record(key: Option<&[u8]>, value: Option<&[u8]>) -> Record {
    let (key, value) = (key.map(Bytes::copy_from_slice), value.map(Bytes::copy_from_slice));
    Record { key, value, ..Record::new(now_ms(), b"") }
}

/// The record that the batch is refused for, and why.
#[track_caller]
fn refusal(client: &mut Client, partition: &Partition, batch: &Batch) -> (i32, String) {
    let answer = client.call(&produce_request(partition, batch)).partition();
    assert_eq!(outcome(answer.error_code), Err(InvalidRecord));
    let culprit = only(answer.record_errors);
    assert_eq!(culprit.batch_index_error_message, answer.error_message);
    (culprit.batch_index, answer.error_message.unwrap().to_string())
}

#[track_caller]
fn assert_refused(client: &mut Client, partition: &Partition, batch: &Batch, index: i32, reason: &str) {
    let (culprit, message) = refusal(client, partition, batch);
    assert!(culprit == index && message.contains(reason), "record {culprit}: {message}");
}

#[test]
fn by_id_a_record_must_name_a_schema_of_its_topics_subject() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let first = client.new_partition(&[BY_ID]);
    assert_refused(client, &first, &Batch::of(&[prefix(1)]), 0, "id 1 is not registered");
    assert!(client.describe_topic("_schemas").is_err(), "a look-up must not claim the topic");

    for partition in [first, client.new_partition(&[("confluent.value.schema.validation", "true")])] {
        let (subject, foreign) = (values_of(&partition), valid(&node, "another-value", &PROTOBUF));
        let own = [&register(&node, &subject, &AVRO)[..], b"never decoded"].concat();
        let expected = format!(
            "the value of record 1 of the batch is invalid: \
             the schema with id 1 is not registered under the subject \"{subject}\""
        );
        assert_eq!(refusal(client, &partition, &Batch::of(&[&own, &foreign])), (1, expected));
        assert_refused(
            client,
            &partition,
            &Batch::of(&[&own, &own, &prefix(99)]),
            2,
            "id 99 is not registered",
        );
        assert_refused(client, &partition, &Batch::of(&["{\"plain\": 1}"]), 0, "begins with the byte 0x7b");
        assert_refused(client, &partition, &Batch::of(&[""]), 0, "too short");

        let with_tombstone = Batch::new([record(Some(b"any key"), Some(&own)), record(Some(b"k"), None)]);
        assert_eq!(client.produce(&partition, &with_tombstone), Ok(0));
    }
}

#[test]
fn in_full_a_payload_must_decode_to_its_last_byte_in_every_format_and_codec() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    for sample in [AVRO, PROTOBUF, JSON] {
        let partition = client.new_partition(&[FULL]);
        let good = valid(&node, &values_of(&partition), &sample);
        let (unfit, overlong) = ([&good[..5], sample.3].concat(), [&good[..], b"\0"].concat());
        for (round, codec) in (0..).zip([Codec::None].into_iter().chain(Codec::COMPRESSING)) {
            let batch = |last: &[u8]| Batch::of(&[&good[..], last]).compressed(codec);
            assert_refused(client, &partition, &batch(&unfit), 1, "name");
            assert_refused(client, &partition, &batch(&overlong), 1, "does not fit the schema");
            assert_refused(client, &partition, &batch(&good[..good.len() - 1]), 1, "does not fit the schema");
            assert_eq!(client.produce(&partition, &batch(&good)), Ok(2 * round));
        }
    }
}

#[test]
fn a_large_batch_of_several_schemas_is_checked_to_its_last_record() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let partition = client.new_partition(&[FULL]);
    let subject = values_of(&partition);
    node.registry().put(&format!("/config/{subject}"), &json!({"compatibility": "NONE"}));
    let long_name = format!(r#"{{"name": "{}"}}"#, "a".repeat(2000));
    let long = [&register(&node, &subject, &JSON), long_name.as_bytes()].concat();
    let kinds = [long, valid(&node, &subject, &AVRO), valid(&node, &subject, &PROTOBUF)];

    // Checked off the network thread from the start, after too much inflating, and after too much JSON.
    for (codec, count) in [(Codec::None, 1200), (Codec::Zstd, 1200), (Codec::None, 120)] {
        let mut values: Vec<_> = kinds.iter().cycle().take(count).cloned().collect();
        assert!(client.produce(&partition, &Batch::of(&values).compressed(codec)).is_ok());
        values[count - 1].pop();
        assert_refused(
            client,
            &partition,
            &Batch::of(&values).compressed(codec),
            count as i32 - 1,
            "at name",
        );
    }
}

#[test]
fn compression_brings_in_no_more_json_than_a_batch_may_hold() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let partition = client.new_partition(&[FULL, ("max.message.bytes", "10000")]);
    let id = register(&node, &values_of(&partition), &JSON);
    let of_bytes = |bytes: usize| {
        let text = format!("{:?}", "a".repeat(bytes - 2));
        Batch::of(&[[&id, text.as_bytes()].concat()]).compressed(Codec::Zstd)
    };

    assert_eq!(client.produce(&partition, &of_bytes(10_000)), Ok(0));
    assert_refused(client, &partition, &of_bytes(10_001), 0, "raise the topic's max.message.bytes");
}

#[test]
fn another_registrys_schemas_count_on_a_node_with_no_listener_and_a_broken_one_holds_up_no_other() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[]);
    let client = &mut node.client();
    let store = client.create_topic(creatable("_schemas", 1, &[("cleanup.policy", "compact")])).unwrap();
    let partition = client.new_partition(&[FULL]);
    let subject = values_of(&partition);
    for (id, references) in [(1, json!([{"name": "gone", "subject": "gone", "version": 1}])), (2, json!([]))]
    {
        let key = json!({"keytype": "SCHEMA", "subject": subject, "version": id, "magic": 1}).to_string();
        let value =
            json!({"subject": subject, "version": id, "id": id, "schema": AVRO.1, "references": references});
        let registration = record(Some(key.as_bytes()), Some(value.to_string().as_bytes()));
        client.produce(&store.partition(0), &Batch::new([registration])).unwrap();
    }
    let batch = |id, payload: &[u8]| Batch::of(&[[&prefix(id)[..], payload].concat()]);

    assert_eq!(client.produce(&partition, &batch(1, AVRO.2)), Err(NotEnoughReplicas));
    assert_eq!(client.produce(&partition, &batch(2, AVRO.2)), Ok(0));
    assert_refused(client, &partition, &batch(2, AVRO.3), 0, "at name");
}

#[test]
fn a_refused_record_leaves_no_id_to_suppress_its_sound_copy() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let partition = client.new_partition(&[FULL, ("ottla.dedup.id", "key")]);
    let good = valid(&node, &values_of(&partition), &AVRO);
    let event = |value| Batch::new([record(Some(b"id"), Some(value))]);

    assert_refused(client, &partition, &event(&good[..6]), 0, "does not fit");
    assert_eq!([(); 2].map(|()| client.produce(&partition, &event(&good))), [Ok(0), Ok(-1)]);
}

#[test]
fn keys_have_their_own_settings_and_subject() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let partition = client.new_partition(&[("confluent.key.schema.validation", "true")]);
    let key = valid(&node, &format!("{}-key", partition.topic.name.as_str()), &AVRO);
    let value = valid(&node, &values_of(&partition), &JSON);
    let keyed = |key: &[u8]| Batch::new([record(None, Some(b"any")), record(Some(key), Some(b"any"))]);
    let set = |level| [Change::Set("ottla.key.schema.validation", level)];

    assert_refused(client, &partition, &keyed(&value), 1, "the key of record 1");
    assert_eq!(client.produce(&partition, &keyed(&key[..6])), Ok(0));

    client.alter(&Resource::topic(&partition.topic), &set("full")).unwrap();
    assert_refused(client, &partition, &keyed(&key[..6]), 1, "does not fit");
    assert_eq!(client.produce(&partition, &keyed(&key)), Ok(2));

    assert_eq!(client.alter(&Resource::topic(&partition.topic), &set("true")), Err(InvalidConfig));
    client.alter(&Resource::topic(&partition.topic), &set("none")).unwrap();
    assert_eq!(client.produce(&partition, &keyed(b"any")), Ok(4));
}

#[test]
fn the_subject_may_be_named_after_the_record() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let class = "io.confluent.kafka.serializers.subject.TopicRecordNameStrategy";
    let by_record =
        client.new_partition(&[BY_ID, ("ottla.value.subject.name.strategy", "RecordNameStrategy")]);
    let by_both = client.new_partition(&[BY_ID, ("confluent.value.subject.name.strategy", class)]);
    let user = valid(&node, "shop.User", &PROTOBUF);
    let visit = [&user[..5], b"\x02\x02"].concat();
    let qualified = format!("{}-shop.User", by_both.topic.name.as_str());

    assert_eq!(client.produce(&by_record, &Batch::of(&[&user])), Ok(0));
    assert_refused(client, &by_record, &Batch::of(&[&user, &visit]), 1, "the subject \"shop.Visit\"");
    assert_refused(client, &by_record, &Batch::of(&[valid(&node, "untitled", &JSON)]), 0, "no record name");
    assert_refused(client, &by_both, &Batch::of(&[&user]), 0, &qualified);
    register(&node, &qualified, &PROTOBUF);
    assert_eq!(client.produce(&by_both, &Batch::of(&[&user])), Ok(0));
}

#[test]
fn a_header_may_name_the_schema_by_its_guid() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let partition = client.new_partition(&[FULL]);
    register(&node, &values_of(&partition), &PROTOBUF);
    let version = node.registry().get(&format!("/subjects/{}/versions/1", values_of(&partition))).json();
    let guid: Uuid = version["guid"].as_str().unwrap().parse().unwrap();
    let batch = |guid: Uuid, value| {
        let named = [&[1][..], guid.as_bytes(), b"\0"].concat();
        let headers = vec![("__value_schema_id".into(), Some(named.into()))];
        Batch::new([Record { headers, ..record(None, Some(value)) }])
    };

    assert_eq!(client.produce(&partition, &batch(guid, &PROTOBUF.2[1..])), Ok(0));
    assert_refused(client, &partition, &batch(guid, &PROTOBUF.3[1..]), 0, "at name");
    assert_refused(client, &partition, &batch(Uuid::max(), &PROTOBUF.2[1..]), 0, "is not registered");
}

#[test]
fn a_schema_works_as_soon_as_it_is_registered_and_stops_soon_after_it_is_deleted() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let partition = client.new_partition(&[FULL]);
    let (subject, batch) = (values_of(&partition), Batch::of(&[[&prefix(1), AVRO.2].concat()]));

    assert_eq!(client.produce(&partition, &batch), Err(InvalidRecord));
    register(&node, &subject, &AVRO);
    assert_eq!(client.produce(&partition, &batch), Ok(0));

    assert_eq!(node.registry().delete(&format!("/subjects/{subject}")).status, 200);
    wait_until("the deletion to count", || client.produce(&partition, &batch) == Err(InvalidRecord));
    register(&node, &subject, &AVRO);
    assert!(client.produce(&partition, &batch).is_ok());
}

#[test]
fn what_a_new_producer_sent_behind_a_refused_batch_is_to_be_retried_and_it_can_go_on() {
    skip_on_kafka!("Kafka has no validation");
    let node = Node::running(&[REGISTRY]);
    let client = &mut node.client();
    let (partition, producer) = (client.new_partition(&[FULL]), client.new_producer());
    let good = Batch::of(&[valid(&node, &values_of(&partition), &AVRO)]);

    assert_eq!(
        client.produce(&partition, &Batch::of(&["bad", "bad"]).sent_by(producer, 0)),
        Err(InvalidRecord)
    );
    // Java goes on in a new epoch, and sends its next batch before it retries the others.
    for (epoch, sequence) in [(0, 2), (0, 4), (1, 3), (1, 4)] {
        let behind = good.clone().sent_by(Producer { epoch, ..producer }, sequence);
        assert_eq!(client.produce(&partition, &behind), Err(NotEnoughReplicas));
    }
    for sequence in 0..5 {
        let again = good.clone().sent_by(Producer { epoch: 1, ..producer }, sequence);
        assert_eq!(client.produce(&partition, &again), Ok(sequence.into()));
    }
}

#[test]
fn while_the_registry_is_down_known_schemas_pass_and_others_are_retried_in_order() {
    skip_on_kafka!("Kafka has no validation");
    let settings = [REGISTRY, ("ottla.schema.registry.replication.factor", "1")];
    let roles = ["broker", "broker", "controller"];
    let mut cluster = Cluster::unformatted(&roles, &settings);
    cluster[3].set(&[(REGISTRY.0, "")]);
    let mut cluster = cluster.formed(&roles);
    let mut cluster_client = cluster[1].client();
    register(&cluster[1], "first", &JSON);
    let registry = only(cluster_client.describe_topic("_schemas").unwrap().partitions).leader_id.0;
    let other = 3 - registry;
    let [busy, fresh] = [(); 2].map(|()| partition_on(&cluster, &[other], &[FULL]));
    let known = Batch::of(&[valid(&cluster[other], &values_of(&busy), &AVRO)]);
    let unseen = Batch::of(&[valid(&cluster[other], &values_of(&fresh), &PROTOBUF)]);
    let client = &mut once_leader(&cluster[other], &fresh);
    let producer = client.new_producer();
    let nth = |sequence| unseen.clone().sent_by(producer, sequence);
    assert_eq!(client.produce(&busy, &known), Ok(0));

    cluster[registry].kill();
    assert_eq!(client.produce(&fresh, &nth(0)), Err(NotEnoughReplicas));
    assert_eq!(client.produce(&busy, &known), Ok(1));
    cluster[other].wait_for_log("cannot be checked until the Schema Registry answers");
    // Both may be stored already. OUT_OF_ORDER_SEQUENCE_NUMBER would have librdkafka send them in a new epoch.
    assert_eq!(client.produce(&fresh, &nth(1)), Err(NotEnoughReplicas));

    cluster[registry].start();
    assert_eq!(wait_for("the retry to pass", || client.produce(&fresh, &nth(0)).ok()), 0);
    assert_eq!(client.produce(&fresh, &nth(1)), Ok(1));
}
