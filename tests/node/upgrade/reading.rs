//! Opens a folder, and finds all that was written to it.

use std::fs;

use super::*;
use crate::client::Protocol::Bumping;
use crate::fixture::skip_on_kafka;

#[test]
fn the_folder_of_every_release_opens_whole() {
    skip_on_kafka!("the format is Ottla's");
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/node/upgrade/folders");
    let folders: Vec<_> = fs::read_dir(kept).unwrap().map(|entry| entry.unwrap().path()).collect();

    assert!(!folders.is_empty());
    folders.iter().for_each(|folder| assert_opens_whole(folder));
}

pub(super) fn assert_opens_whole(folder: &Path) {
    eprintln!("{folder:?}");
    let mut node = timeless_node();
    copy_folder(folder, &node.log_dir());
    node.start();

    check_records(&mut node.client());
    check_access(&mut node.client());
    check_transactions(&mut node.client());
    check_schemas(&node);
    check_groups(&node);
    node.stop();
    assert!(!node.log().contains("ERROR"));
}

fn find(client: &mut Client, name: &str) -> Partition {
    Topic { name: text(name), id: client.describe_topic(name).unwrap().topic_id }.partition(0)
}

fn check_records(client: &mut Client) {
    let records = find(client, "records");
    assert_eq!(client.read_values(&records), ["Gzip", "Snappy", "Lz4", "Zstd"]);
    assert_eq!(client.look_up(&records, 1003), (3, 1003));
    assert_eq!(client.setting(&Resource::topic(&records.topic), "max.message.bytes").0, "5000");
    let producer = client.read_batches(&records)[0].producer;
    assert_eq!(client.produce(&records, &Batch::of(&["again"]).sent_by(producer, 4)), Ok(4));
    assert_eq!(client.produce(&records, &Batch::of(&["next"]).sent_by(producer, 5)), Ok(5));
    assert!(client.new_producer().id > producer.id);

    let (table, events) = (find(client, "table"), find(client, "events"));
    assert_eq!(table_of(&client.read_batches(&table)), "1:b=1 3:a=2 4:c 5:end=1");
    client.produce(&events, &Batch::keyed("x=3 z=1")).unwrap();
    assert_eq!(table_of(&client.read_batches(&events)), "0:x=1 1:y=1 2:z=1");
}

fn check_access(client: &mut Client) {
    assert_eq!(client.acl_names(acls_of("bo")), ["readers", "records"]);
    assert_eq!(client.acl_names(exactly(&deny("bo", May::Read, On::Group("readers")))), ["readers"]);
    assert_eq!(client.quotas(&describe_quotas_request(&[("user", Some("bo"))])), Ok(vec![1024.0]));
    assert_eq!(client.setting(&Resource::broker(), "message.max.bytes").0, "123456");
}

fn check_transactions(client: &mut Client) {
    let (ledger, group) = (find(client, "ledger"), text("ledger-readers"));
    let producer = client.read_batches(&ledger)[0].producer;

    let mut teller = Transactor::start_as(client, &text("teller"), Bumping, TIMEOUT_MS).unwrap();
    teller.write(client, &ledger, &["later"]);
    teller.end(client, COMMIT).unwrap();

    assert_eq!(teller.producer.id, producer.id);
    assert_eq!(client.read_committed(&ledger), ["kept", "later"]);
    assert_eq!(patiently(|| client.stable_offset(&group, &ledger)), Ok(1));
}

fn check_schemas(node: &Node) {
    assert_eq!(node.registry().basic(USER, "wrong").get("/subjects").status, 401);
    let registry = node.registry().basic(USER, PASSWORD);
    for (id, (subject, schema)) in (1..).zip(schemas()) {
        assert_eq!(registry.post(&format!("/subjects/{subject}"), &schema).json()["id"], id);
    }
    assert_eq!(registry.get("/config/avro").json()["compatibilityLevel"], "FULL");
    assert_eq!(registry.post("/subjects/new/versions", &json!({"schema": r#""int""#})).json()["id"], 4);
}

fn check_groups(node: &Node) {
    let mut client = node.client();
    let (jobs, workers) = (find(&mut client, "jobs"), text::<kafka_protocol::messages::GroupId>("workers"));

    assert_eq!(client.committed_offset(&text("readers"), &jobs), 3);
    assert_eq!(client.setting(&Resource::group(&workers), "share.delivery.count.limit").0, "7");
    assert_eq!(Worker::new(node, &workers, &jobs).take(9), [(1, 2), (3, 2), (4, 1)]);
}
