//! Writes a folder with some of everything that a node stores.

use std::env;

use super::*;
use crate::client::Protocol::Bumping;
use crate::fixture::skip_on_kafka;

const A_CENTURY_MS: &str = "3155760000000";

/// `OTTLA_TEST_KEEP_FOLDER` names a place for a copy.
#[test]
fn a_folder_that_this_version_writes_opens_whole() {
    skip_on_kafka!("the format is Ottla's");
    let mut node = timeless_node();
    node.set(&[("metadata.log.max.record.bytes.between.snapshots", "1")]);
    node.format();
    node.start();
    write_records(&mut node.client());
    write_access(&mut node.client());
    // What came before is in snapshots, and what follows is in the logs alone.
    node.set(&[("metadata.log.max.record.bytes.between.snapshots", LARGEST_INT)]);
    node.restart();
    write_transactions(&mut node.client());
    write_schemas(&node);
    let _holder = write_groups(&node);
    node.kill();

    if let Some(kept) = env::var_os("OTTLA_TEST_KEEP_FOLDER") {
        copy_folder(&node.log_dir(), kept.as_ref());
    }
    reading::assert_opens_whole(&node.log_dir());
}

fn create(client: &mut Client, name: &str, settings: &[(&str, &str)]) -> Partition {
    client.create_topic(creatable(name, 1, settings)).unwrap().partition(0)
}

fn write_records(client: &mut Client) {
    let (records, producer) =
        (create(client, "records", &[("max.message.bytes", "5000")]), client.new_producer());
    for (sequence, codec) in (0..).zip(CODECS) {
        let batch = Batch::of(&[format!("{codec:?}")]).compressed(codec).sent_by(producer, sequence);
        client.produce(&records, &batch.dated(1000 + i64::from(sequence))).unwrap();
    }
    client.delete_records(&records, 1).unwrap();

    let table = create(client, "table", &EAGERLY_COMPACTED);
    for words in ["a=1 b=1 c=1", "a=2 c", "end=1"] {
        client.put(&table, Batch::keyed(words));
    }
    client.wait_for_table(&table, "1:b=1 3:a=2 4:c 5:end=1");
    // Else the tombstone would go once the folder is a day old.
    client.alter(&Resource::topic(&table.topic), &[Change::Set("cleanup.policy", "delete")]).unwrap();

    let events =
        create(client, "events", &[("ottla.dedup.id", "key"), ("ottla.dedup.window.ms", A_CENTURY_MS)]);
    client.produce(&events, &Batch::keyed("x=1 y=1 x=2")).unwrap();
}

fn write_access(client: &mut Client) {
    client.alter_user(&[SCRAM_256.upsertion(USER, PASSWORD)], &[]).unwrap();
    client.create_acls(&[
        allow("bo", May::Read, On::Topic("records")),
        deny("bo", May::Read, On::Group("readers")),
    ]);
    client.set_quota(&[("user", Some("bo"))], "producer_byte_rate", Some(1024.0)).unwrap();
    client.alter(&Resource::cluster(), &[Change::Set("message.max.bytes", "123456")]).unwrap();
}

fn write_transactions(client: &mut Client) {
    let (ledger, group) = (create(client, "ledger", &[]), text("ledger-readers"));
    client.wait_for_coordinator(&group);
    let mut teller = Transactor::start_as(client, &text("teller"), Bumping, TIMEOUT_MS).unwrap();
    for (offset, (value, outcome)) in
        (1..).zip([("kept", Some(COMMIT)), ("aborted", Some(ABORT)), ("open", None)])
    {
        teller.write(client, &ledger, &[value]);
        teller.send_offset(client, &teller.offset_request(&group, &ledger, offset)).unwrap();
        outcome.into_iter().for_each(|outcome| teller.end(client, outcome).unwrap());
    }
}

fn write_schemas(node: &Node) {
    let registry = node.registry().basic(USER, PASSWORD);
    for (subject, schema) in schemas() {
        assert_eq!(registry.post(&format!("/subjects/{subject}/versions"), &schema).status, 200);
    }
    assert_eq!(registry.put("/config/avro", &json!({"compatibility": "FULL"})).status, 200);
}

/// Returns a worker that still holds a record.
fn write_groups(node: &Node) -> Worker {
    let mut client = node.client();
    let (jobs, workers) = (create(&mut client, "jobs", &[]), text("workers"));
    client.write(&jobs, &["accepted", "released", "rejected", "held", "new"]);
    client.commit(&text("readers"), &jobs, 3).unwrap();

    client.set_up_queue(&workers, &[("share.delivery.count.limit", "7")]).unwrap();
    patiently(|| client.reset_queue(&workers, &jobs, 0)).unwrap();
    let mut worker = Worker::new(node, &workers, &jobs);
    assert_eq!(worker.take(4).len(), 4);
    worker.say(&[(0, ACCEPT), (1, RELEASE), (2, REJECT)]).unwrap();
    worker
}
