//! Describing and altering the settings of topics and brokers, live.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::ListConfigResourcesRequest;

use crate::client::Change::{Append, Delete, Set, Subtract};
use crate::client::*;
use crate::fixture::{NODE_ID, Node};

#[test]
fn only_what_was_set_is_an_override_even_if_it_equals_the_default() {
    let mut client = Node::shared().client();
    let (plain, explicit) = (client.new_topic(1, &[]), client.new_topic(1, &[("cleanup.policy", "delete")]));

    assert!(client.overrides(&plain).is_empty());
    assert_eq!(
        client.setting(&Resource::topic(&plain), "retention.ms"),
        ("604800000".into(), source::DEFAULT)
    );
    assert_eq!(client.overrides(&explicit), ["cleanup.policy=delete"]);
}

#[test]
fn a_broker_describes_its_file_and_its_defaults() {
    let mut client = Node::shared().client();
    let broker = Resource::broker();

    assert_eq!(client.setting(&broker, "default.replication.factor"), ("1".into(), source::DEFAULT));
    assert_eq!(client.setting(&broker, "node.id"), (NODE_ID.to_string(), source::FILE));
    assert!(client.describe_setting(&broker, "node.id").read_only);
    assert!(!client.describe_setting(&broker, "message.max.bytes").read_only);
}

#[test]
fn named_settings_come_alone_with_their_type_and_help() {
    const LONG: i8 = 5;
    let mut client = Node::shared().client();
    let mut request =
        Resource::topic(&client.new_topic(1, &[])).describe_request().with_include_documentation(true);
    request.resources[0].configuration_keys = Some(vec![text("retention.ms"), text("no.such.setting")]);

    let setting = only(only(client.call(&request).results).configs);

    assert_eq!((setting.name.as_str(), setting.config_type), ("retention.ms", LONG));
    assert!(setting.documentation.is_some_and(|help| !help.is_empty()));
}

#[test]
fn an_unknown_topic_has_no_settings() {
    let mut client = Node::shared().client();
    let missing = Resource::topic(&Topic::missing());

    assert_eq!(client.settings(&missing), Err(UnknownTopicOrPartition));
    assert_eq!(client.alter(&missing, &[Set("retention.ms", "1")]), Err(UnknownTopicOrPartition));
}

#[test]
fn a_topics_setting_takes_effect_at_once_and_so_does_its_deletion() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let (topic, large) = (Resource::topic(&partition.topic), Batch::of(&[[0; 2000]]));
    assert_eq!(client.produce(&partition, &large), Ok(0));

    client.alter(&topic, &[Set("max.message.bytes", "1000")]).unwrap();
    assert_eq!(client.produce(&partition, &large), Err(MessageTooLarge));

    client.alter(&topic, &[Delete("max.message.bytes"), Set("compression.type", "gzip")]).unwrap();
    assert_eq!(client.produce(&partition, &large), Ok(1));
    assert_eq!(only(client.fetch(&partition, 1).batches().unwrap()).codec, Codec::Gzip);
}

#[test]
fn an_incremental_change_keeps_the_other_overrides_and_a_whole_one_drops_them() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(1, &[("retention.ms", "1234567")]);

    client.alter(&Resource::topic(&topic), &[Set("retention.bytes", "99")]).unwrap();
    assert_eq!(client.overrides(&topic), ["retention.bytes=99", "retention.ms=1234567"]);

    client.call(&Resource::topic(&topic).replace_request(&[("segment.ms", "7654321")]));
    client.let_kafka_catch_up();
    assert_eq!(client.overrides(&topic), ["segment.ms=7654321"]);
}

#[test]
fn a_list_is_appended_to_and_subtracted_from_and_a_number_is_not() {
    const LIST: &str = "leader.replication.throttled.replicas";
    let mut client = Node::shared().client();
    let topic = Resource::topic(&client.new_topic(1, &[(LIST, "0:1")]));

    client.alter(&topic, &[Append(LIST, "0:2,0:1")]).unwrap();
    assert_eq!(client.setting(&topic, LIST).0, "0:1,0:2");
    client.alter(&topic, &[Subtract(LIST, "0:1")]).unwrap();
    assert_eq!(client.setting(&topic, LIST).0, "0:2");

    assert_eq!(client.alter(&topic, &[Append("retention.ms", "1")]), Err(InvalidConfig));
}

#[test]
fn one_bad_change_refuses_all_of_them_and_validating_changes_nothing() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(1, &[]);
    let (resource, good) = (Resource::topic(&topic), Set("retention.bytes", "99"));

    assert_eq!(client.alter(&resource, &[good, Set("no.such.setting", "1")]), Err(InvalidConfig));
    assert_eq!(client.alter(&resource, &[good, Set("compression.type", "brotli")]), Err(InvalidConfig));
    assert_eq!(client.alter(&resource, &[good, good]), Err(InvalidRequest));
    let validated = client.call(&resource.alter_request(&[good]).with_validate_only(true));
    assert_eq!(outcome(only(validated.responses).error_code), Ok(()));

    client.let_kafka_catch_up();
    assert!(client.overrides(&topic).is_empty());
}

#[test]
fn a_setting_that_is_fixed_at_start_cannot_be_altered() {
    let mut client = Node::shared().client();

    assert_eq!(client.alter(&Resource::broker(), &[Set("log.dirs", "elsewhere")]), Err(InvalidRequest));
}

#[test]
fn a_topics_setting_beats_the_brokers_then_the_clusters_then_the_files_across_a_kill_too() {
    const NAME: &str = "message.max.bytes";
    let mut node = Node::running(&[(NAME, "1000")]);
    let mut client = node.client();
    let partition = client.new_partition(&[]);
    let topic = Resource::topic(&partition.topic);
    let assert_limit = |client: &mut Client, limit: usize, source| {
        assert_eq!(client.setting(&topic, "max.message.bytes"), (limit.to_string(), source));
        assert_eq!(client.produce(&partition, &Batch::of(&[vec![0; limit]])), Err(MessageTooLarge));
        assert!(client.produce(&partition, &Batch::of(&[vec![0; limit - 100]])).is_ok());
    };

    assert_limit(&mut client, 1000, source::FILE);
    client.alter(&Resource::cluster(), &[Set(NAME, "2000")]).unwrap();
    assert_limit(&mut client, 2000, source::CLUSTER);
    client.alter(&Resource::broker(), &[Set(NAME, "3000")]).unwrap();
    assert_limit(&mut client, 3000, source::BROKER);
    client.alter(&topic, &[Set("max.message.bytes", "4000")]).unwrap();
    assert_limit(&mut client, 4000, source::TOPIC);

    node.kill_and_restart();
    let mut client = node.client();
    assert_limit(&mut client, 4000, source::TOPIC);
    let synonyms = client.describe_setting(&topic, "max.message.bytes").synonyms;
    let values: Vec<_> = synonyms.iter().map(|synonym| synonym.value.as_deref().unwrap()).collect();
    assert_eq!(values, ["4000", "3000", "2000", "1000", "1048588"]);
    assert_eq!(client.setting(&Resource::cluster(), NAME), ("2000".into(), source::CLUSTER));
}

#[test]
fn topics_and_brokers_are_listed_as_resources_with_settings() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(1, &[]);
    let mut list = |kinds: &[i8]| -> Vec<_> {
        let response =
            client.call(&ListConfigResourcesRequest::default().with_resource_types(kinds.to_vec()));
        response
            .config_resources
            .iter()
            .map(|found| (found.resource_type, found.resource_name.to_string()))
            .collect()
    };
    let (topic, broker) =
        ((Resource::TOPIC, topic.name.to_string()), (Resource::BROKER, NODE_ID.to_string()));

    let all = list(&[]);
    assert!(all.contains(&topic) && all.contains(&broker), "{all:?}");
    assert_eq!(list(&[Resource::BROKER]), [broker]);
}

#[test]
fn a_group_has_settings_before_it_exists_and_keeps_them_over_a_restart() {
    const SESSION: &str = "consumer.session.timeout.ms";
    let mut node = Node::running(&[]);
    let (mut client, group) = (node.client(), Resource::group("billing"));
    let listing = ListConfigResourcesRequest::default().with_resource_types(vec![Resource::GROUP]);
    assert_eq!(client.setting(&group, SESSION), ("45000".into(), source::DEFAULT));

    assert_eq!(client.alter(&group, &[Set(SESSION, "1000")]), Err(InvalidConfig));
    assert_eq!(client.alter(&group, &[Set("retention.ms", "1000")]), Err(InvalidConfig));
    client.alter(&group, &[Set(SESSION, "50000")]).unwrap();
    node.restart();

    let mut client = node.client();
    assert_eq!(client.setting(&group, SESSION), ("50000".into(), source::GROUP));
    assert_eq!(only(client.call(&listing).config_resources).resource_name.as_str(), "billing");
    client.alter(&group, &[Delete(SESSION)]).unwrap();
    assert!(client.call(&listing).config_resources.is_empty());
}
