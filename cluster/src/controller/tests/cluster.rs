//! A cluster that grows, shrinks and is upgraded.

use insta::assert_snapshot;
use kafka_protocol::messages::update_features_request::FeatureUpdateKey;
use kafka_protocol::messages::{UnregisterBrokerRequest, UpdateFeaturesRequest};
use ottla_protocol::NodeId;

use super::moves::{UNCLEAN, election};
use super::settings::{BROKER, SET, change};
use super::story::Story;
use crate::commands::Register;
use crate::fixture::{create, registration, text, topic};

fn update(levels: &[(&str, i16)]) -> UpdateFeaturesRequest {
    let updates = levels.iter().map(|&(name, level)| {
        FeatureUpdateKey::default().with_feature(text(name)).with_max_version_level(level)
    });
    UpdateFeaturesRequest::default().with_feature_updates(updates.collect())
}

#[test]
fn only_a_stopped_broker_is_unregistered_and_it_returns_as_a_stranger() {
    let mut story = Story::new(&[]).with_brokers(2).with_partition(&[1, 2], 2);
    let unregister = |id: i32| UnregisterBrokerRequest::default().with_broker_id(id.into());
    story.quietly(change(BROKER, "2", &[(SET, "max.connections", Some("9"))]));
    story.ask("an unknown broker", unregister(3));
    story.ask("a running one", unregister(2));
    story.stop(2);
    let returning = story.after_clean_stop(2);
    story.ask("a stopped one", unregister(2));
    story.start("it comes back", returning);
    assert_snapshot!(story.transcript);
}

#[test]
fn a_partition_waits_for_an_unregistered_broker_until_an_unclean_election() {
    let mut story = Story::new(&[]).with_brokers(2).with_partition(&[1, 2], 1);
    story.quietly(story.proposal(&[1]));
    story.stop(1);
    story.quietly(UnregisterBrokerRequest::default().with_broker_id(1.into()));
    assert_eq!([1, 2].map(|id| story.controller.count_waiting_for(NodeId(id))), [1, 0]);

    story.quietly(election(UNCLEAN));

    assert_eq!(story.partition().leader, Some(NodeId(2)));
    assert_eq!(story.controller.count_waiting_for(NodeId(1)), 0);
}

#[test]
fn a_feature_rises_to_what_every_node_can_run_and_never_falls() {
    const ELIGIBLE: &str = "eligible.leader.replicas.version";
    let mut story = Story::new(&[]).with_brokers(1);
    let mut features = registration(2, 1).features;
    features.retain(|feature| feature.name != ELIGIBLE);
    story.start("an older broker joins", Register { features, ..registration(2, 1) });
    story.ask("the current level", update(&[("metadata.version", 30)]));
    story.ask("a downgrade", update(&[("metadata.version", 29)]));
    story.ask("an unknown level", update(&[("metadata.version", 31)]));
    story.ask("a feature twice", update(&[("metadata.version", 30), ("metadata.version", 30)]));
    story.ask("what the older broker lacks", update(&[(ELIGIBLE, 1)]));
    story.stop(2);
    story.start("it is upgraded", story.after_clean_stop(2));
    story.ask("together with a bad one", update(&[(ELIGIBLE, 1), ("streams.version", 1)]));
    story.ask("as a dry run", update(&[(ELIGIBLE, 1)]).with_validate_only(true));
    story.ask("alone", update(&[(ELIGIBLE, 1)]));
    assert_snapshot!(story.transcript);
}

#[test]
fn an_internal_topic_is_thin_once_the_cluster_has_room_for_more_replicas() {
    let mut story = Story::new(&[]).with_brokers(1);
    story.quietly(create([topic("__consumer_offsets", -1, -1)]));
    assert_eq!(story.controller.thin_internal_topics().next(), None);

    let story = story.with_broker(2, None).with_broker(3, None).with_broker(4, None);

    assert_eq!(story.controller.thin_internal_topics().next(), Some(("__consumer_offsets", 1, 3)));
}
