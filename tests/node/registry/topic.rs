//! The topic `_schemas`: whose it is, and what outlives a restart.

use kafka_protocol::ResponseError::*;

use super::*;
use crate::fixture::{Node, REGISTRY, skip_on_kafka, wait_until};

const STORE: &str = "ottla.schema.registry.store";

/// What Confluent's registry writes for a first version.
fn registration(subject: &str, id: u64, schema: &Value) -> Batch {
    let key = json!({"keytype": "SCHEMA", "subject": subject, "version": 1, "magic": 1});
    let value =
        json!({"subject": subject, "version": 1, "id": id, "schema": schema["schema"], "deleted": false});
    Batch::keyed(&format!(r#"{{"keytype":"NOOP","magic":0}} {key}={value}"#))
}

#[test]
fn the_first_change_creates_the_topic_and_protects_it() {
    skip_on_kafka!("Kafka has no registry");
    let node = Node::running(&[REGISTRY, ("auto.create.topics.enable", "false")]);
    let (registry, mut client) = (&node.registry(), node.client());
    assert_eq!(get(registry, "/subjects"), Ok(json!([])));
    assert_eq!(register(registry, "s", &json!({"schema": "?"})), Err(42201));
    assert_eq!(client.describe_topic(TOPIC).err(), Some(UnknownTopicOrPartition));

    register(registry, "s", &schema("a")).unwrap();

    let topic = store(&mut client);
    assert!(client.describe_topic(TOPIC).unwrap().is_internal);
    let own = client.overrides(&topic);
    for setting in ["cleanup.policy=compact", "flush.messages=1", "unclean.leader.election.enable=false"] {
        assert!(own.iter().any(|it| it == setting), "{own:?}");
    }
    assert_eq!(client.produce(&topic.partition(0), &Batch::keyed("a=b")), Err(InvalidTopicException));
    assert_eq!(client.delete_topic(&topic), Err(InvalidRequest));
    assert_eq!(client.grow_topic(&topic, 2), Err(InvalidRequest));
    let expiring = [Change::Set("cleanup.policy", "delete")];
    assert_eq!(client.alter(&Resource::topic(&topic), &expiring), Err(InvalidConfig));
}

#[test]
fn an_id_is_not_given_again_after_deletion_compaction_and_a_crash() {
    skip_on_kafka!("Kafka has no registry");
    let mut node = Node::running(&[REGISTRY]);
    let (registry, mut client) = (&node.registry(), node.client());
    put(registry, "/config", json!({"compatibility": "FULL"})).unwrap();
    let topic = store(&mut client);
    let eager = EAGERLY_COMPACTED.into_iter().chain([("delete.retention.ms", "0")]);
    let eager: Vec<_> = eager.map(|(name, value)| Change::Set(name, value)).collect();
    client.alter(&Resource::topic(&topic), &eager).unwrap();
    assert_eq!(
        (register(registry, "kept", &schema("a")), register(registry, "gone", &schema("b"))),
        (Ok(1), Ok(2))
    );
    delete(registry, "/subjects/gone").and(delete(registry, "/subjects/gone?permanent=true")).unwrap();
    let mut normalize = false;
    wait_until("compaction to remove the subject", || {
        normalize = !normalize;
        put(registry, "/config", json!({"normalize": normalize})).unwrap();
        !table_of(&client.read_batches(&topic.partition(0))).contains("gone")
    });

    node.kill_and_restart();

    assert_eq!(get(registry, "/subjects?deleted=true"), Ok(json!(["kept"])));
    assert_eq!(get(registry, "/config").unwrap()["compatibilityLevel"], "FULL");
    assert_eq!(register(registry, "new", &schema("c")), Ok(3));
}

#[test]
fn another_registrys_topic_is_followed_until_it_is_taken_over_and_can_be_given_back() {
    skip_on_kafka!("Kafka has no registry");
    let node = Node::running(&[REGISTRY]);
    let (registry, mut client) = (&node.registry(), node.client());
    let topic = client.create_topic(creatable(TOPIC, 1, &[("cleanup.policy", "compact")])).unwrap();
    let (partition, settings) = (topic.partition(0), Resource::topic(&topic));
    assert!(!client.describe_topic(TOPIC).unwrap().is_internal);

    for (subject, id) in [("a", 10), ("b", 20)] {
        client.produce(&partition, &Batch::keyed("not=JSON")).unwrap();
        client.produce(&partition, &registration(subject, id, &schema(subject))).unwrap();
        assert_eq!(register(registry, subject, &schema(subject)), Ok(id));
    }
    let refused = post_version(registry, "c", &schema("c"));
    assert!(refused.status == 422 && refused.body.contains(&format!("{STORE}=true")), "{}", refused.body);
    assert_eq!(get(registry, "/mode"), Ok(json!({"mode": "READONLY"})));
    assert_eq!(client.read_records(&partition).len(), 6);

    client.alter(&settings, &[Change::Set(STORE, "true")]).unwrap();
    assert_eq!(register(registry, "c", &schema("c")), Ok(21));
    assert_eq!(client.produce(&partition, &registration("d", 22, &schema("d"))), Err(InvalidTopicException));

    client.alter(&settings, &[Change::Delete(STORE)]).unwrap();
    client.produce(&partition, &registration("d", 22, &schema("d"))).unwrap();
    assert_eq!(get(registry, "/subjects"), Ok(json!(["a", "b", "c", "d"])));
    assert_eq!(delete(registry, "/subjects/a"), Err(42205));

    client.delete_topic(&topic).unwrap();
    assert_eq!(get(registry, "/subjects"), Ok(json!([])));
    let wide = client.create_topic(creatable(TOPIC, 2, &[])).unwrap();
    assert_eq!(client.alter(&Resource::topic(&wide), &[Change::Set(STORE, "true")]), Err(InvalidConfig));
    assert_eq!(client.create_topic(creatable("other", 1, &[(STORE, "true")])).err(), Some(InvalidConfig));
}
