//! Quotas, and the limits on connecting.
//!
//! The rates here are so low that a slow machine cannot pay off a debt before the test sees it.

use std::time::{Duration, Instant};

use kafka_protocol::ResponseError::{InvalidRequest, ThrottlingQuotaExceeded, UnsupportedVersion};
use kafka_protocol::messages::{CreateTopicsRequest, FetchRequest};

use crate::client::*;
use crate::fixture::{Guarded, Node, skip_on_kafka, wait_until};

const PRODUCE: &str = "producer_byte_rate";
const MINUTE_MS: i32 = 60_000;

/// A user who may do everything with topics, and has one quota.
fn user_with(key: &str, value: f64) -> String {
    let guarded = Guarded::shared();
    let user = guarded.new_user(&[(May::All, On::Topic("*"))]);
    guarded.admin().set_quota(&[("user", Some(&user))], key, Some(value)).unwrap();
    user
}

fn batch_of(bytes: usize) -> Batch {
    Batch::of(&[&"x".repeat(bytes)])
}

#[test]
fn a_produce_over_the_quota_is_written_and_then_its_connection_rests() {
    let (guarded, user) = (Guarded::shared(), user_with(PRODUCE, 1000.0));
    let (partition, mut client) = (guarded.admin().new_partition(&[]), guarded.client_of(&user));
    let produce = |client: &mut Client, bytes| client.call(&produce_request(&partition, &batch_of(bytes)));

    assert_eq!(produce(&mut client, 1000).throttle_time_ms, 0);
    let over = produce(&mut client, 600_000);

    assert!((9 * MINUTE_MS..=10 * MINUTE_MS).contains(&over.throttle_time_ms), "{}", over.throttle_time_ms);
    assert_eq!(over.base_offset(), Ok(1));
    let _unanswered = client.send(&api_versions_request());
    assert!(client.is_kept_waiting());
    assert!(produce(&mut guarded.client_of(&user), 1).throttle_time_ms > MINUTE_MS, "the debt is the user's");
    assert_eq!(produce(&mut guarded.admin(), 600_000).throttle_time_ms, 0);

    guarded.admin().set_quota(&[("user", Some(&user))], PRODUCE, None).unwrap();
    assert_eq!(produce(&mut guarded.client_of(&user), 600_000).throttle_time_ms, 0);
}

#[test]
fn a_connection_serves_again_when_it_has_rested() {
    let (guarded, user) = (Guarded::shared(), user_with(PRODUCE, 50_000.0));
    let (partition, mut client) = (guarded.admin().new_partition(&[]), guarded.client_of(&user));
    let start = Instant::now();

    let rest_ms = client.call(&produce_request(&partition, &batch_of(525_000))).throttle_time_ms;

    assert_eq!(client.offsets(&partition), 0..1);
    assert!(start.elapsed() >= Duration::from_millis(500), "after a throttle time of {rest_ms} ms");
}

#[test]
fn a_fetch_takes_at_most_the_burst_and_nothing_while_in_debt() {
    skip_on_kafka!("Kafka sends nothing until the whole answer is within the quota");
    let (guarded, user) = (Guarded::shared(), user_with("consumer_byte_rate", 1000.0));
    let (mut admin, partition) = (guarded.admin(), guarded.admin().new_partition(&[]));
    [8000, 600_000, 1].iter().for_each(|&bytes| _ = admin.produce(&partition, &batch_of(bytes)).unwrap());
    let from = |offset| -> FetchRequest { fetch_request(&[(&partition, offset)]).with_session_epoch(0) };
    let mut client = guarded.client_of(&user);

    let (within, over) = (client.call(&from(0)), client.call(&from(1)));
    let in_debt = guarded.client_of(&user).call(&from(2));

    assert_eq!((within.values().len(), within.throttle_time_ms), (1, 0));
    assert!(over.values().len() == 1 && over.throttle_time_ms > 9 * MINUTE_MS);
    assert!(in_debt.responses.is_empty() && in_debt.session_id == 0 && in_debt.throttle_time_ms > MINUTE_MS);
}

#[test]
fn request_time_over_the_quota_costs_at_most_a_window() {
    let mut client = Guarded::shared().client_of(&user_with("request_percentage", 0.000_001));
    let mut throttle_time_ms = 0;

    wait_until("a throttle time", || {
        throttle_time_ms = client.call(&metadata_request("not legal")).throttle_time_ms;
        throttle_time_ms > 0
    });

    assert!(throttle_time_ms <= 1000);
}

#[test]
fn topics_over_the_mutation_quota_are_refused_or_in_old_versions_paid_for() {
    let (guarded, user) = (Guarded::shared(), user_with("controller_mutation_rate", 0.01));
    let create = |version, count| {
        let topics = (0..count).map(|_| creatable(&unique_name("topic"), 3, &[])).collect();
        let request = CreateTopicsRequest::default().with_topics(topics).with_timeout_ms(TIMEOUT_MS);
        let response = guarded.client_of(&user).call_at(version, &request);
        let mut outcomes: Vec<_> = response.topics.iter().map(|topic| outcome(topic.error_code)).collect();
        outcomes.sort_by_key(Result::is_err);
        (outcomes, response.throttle_time_ms > MINUTE_MS)
    };

    assert_eq!(create(7, 2), (vec![Ok(()), Err(ThrottlingQuotaExceeded)], true));
    assert_eq!(create(5, 1), (vec![Ok(())], true));

    let topic = guarded.admin().new_topic(1, &[]);
    assert_eq!(guarded.client_of(&user).grow_topic(&topic, 2), Err(ThrottlingQuotaExceeded));
    assert_eq!(guarded.client_of(&user).delete_topic(&topic), Err(ThrottlingQuotaExceeded));
}

#[test]
fn a_quota_of_a_client_id_needs_no_authorizer_and_outlasts_a_kill() {
    let mut node = Node::running(&[("metadata.log.max.record.bytes.between.snapshots", "1")]);
    let partition = node.client().new_partition(&[]);
    node.client().set_quota(&[("client-id", None)], PRODUCE, Some(1e9)).unwrap();
    node.client().set_quota(&[("client-id", Some(CLIENT_ID))], PRODUCE, Some(1000.0)).unwrap();

    node.kill_and_restart();

    assert!(
        node.client().call(&produce_request(&partition, &batch_of(600_000))).throttle_time_ms > MINUTE_MS
    );
}

#[test]
fn a_filter_finds_entities_by_their_parts() {
    let (mut admin, name) = (Guarded::shared().admin(), unique_name("user"));
    let (user, app, any_app) = (("user", Some(&*name)), ("client-id", Some("app")), ("client-id", None));
    for (entity, value) in [(&[user][..], 1.0), (&[user, app], 2.0), (&[any_app, user], 3.0)] {
        admin.set_quota(entity, PRODUCE, Some(value)).unwrap();
    }
    let mut with_some_id = describe_quotas_request(&[user, any_app]);
    with_some_id.components[1].match_type = 2;

    assert_eq!(admin.quotas(&describe_quotas_request(&[user])), Ok(vec![1.0, 2.0, 3.0]));
    assert_eq!(admin.quotas(&describe_quotas_request(&[user]).with_strict(true)), Ok(vec![1.0]));
    assert_eq!(admin.quotas(&describe_quotas_request(&[user, any_app])), Ok(vec![3.0]));
    assert_eq!(admin.quotas(&with_some_id), Ok(vec![2.0, 3.0]));
    assert_eq!(admin.quotas(&describe_quotas_request(&[user, user])), Err(InvalidRequest));
    assert_eq!(admin.quotas(&describe_quotas_request(&[user, ("ip", None)])), Err(InvalidRequest));
    assert_eq!(admin.quotas(&describe_quotas_request(&[("team", None)])), Err(UnsupportedVersion));
}

#[test]
fn a_quota_that_means_nothing_is_refused_and_a_dry_run_sets_none() {
    let (mut admin, name) = (Guarded::shared().admin(), unique_name("user"));
    let (user, address) = (("user", Some(&*name)), ("ip", Some("192.0.2.1")));

    for (entity, key, value) in [
        (&[user][..], PRODUCE, 0.0),
        (&[user], PRODUCE, 1.5),
        (&[user], PRODUCE, f64::INFINITY),
        (&[user], "connection_creation_rate", 1.0),
        (&[address], PRODUCE, 1.0),
        (&[user, address], PRODUCE, 1.0),
        (&[("user", Some(""))], PRODUCE, 1.0),
        (&[("team", Some("a"))], PRODUCE, 1.0),
        (&[], PRODUCE, 1.0),
    ] {
        assert_eq!(
            admin.set_quota(entity, key, Some(value)),
            Err(InvalidRequest),
            "{entity:?} {key} {value}"
        );
    }
    let dry_run = admin.call(&quota_request(&[user], PRODUCE, Some(1.0)).with_validate_only(true));

    assert_eq!(outcome(only(dry_run.entries).error_code), Ok(()));
    assert_eq!(admin.quotas(&describe_quotas_request(&[user])), Ok(vec![]));
}

fn is_served(client: &mut Client) -> bool {
    client.try_send_at(0, &api_versions_request()).and_then(|pending| client.try_receive(pending)).is_ok()
}

#[test]
fn an_address_that_connects_too_fast_is_turned_away() {
    skip_on_kafka!("Kafka counts its own connections to the controller");
    let node = Node::running(&[("quota.window.num", "2")]);
    let mut admin = node.client();
    admin.set_quota(&[("ip", None)], "connection_creation_rate", Some(1.0)).unwrap();

    wait_until("a refusal", || !is_served(&mut node.client()));

    node.wait_for_log("faster than its quota connection_creation_rate");
    let own = admin.own_address().ip().to_string();
    admin.set_quota(&[("ip", Some(&own))], "connection_creation_rate", Some(1000.0)).unwrap();
    assert!((0..20).all(|_| is_served(&mut node.client())));
}

#[test]
fn connections_over_the_nodes_rate_wait_their_turn() {
    skip_on_kafka!("Kafka counts its own connections to the controller");
    let node = Node::running(&[("max.connection.creation.rate", "20"), ("quota.window.num", "1")]);
    let start = Instant::now();

    assert!((0..11).all(|_| is_served(&mut node.client())));

    assert!(start.elapsed() >= Duration::from_millis(500));
}

#[test]
fn an_override_replaces_the_limit_of_its_address() {
    skip_on_kafka!("Kafka counts its own connections to the controller");
    let node = Node::running(&[
        ("max.connections.per.ip", "0"),
        ("max.connections.per.ip.overrides", "[::2]:5,127.0.0.1:2"),
    ]);
    let mut admitted = [node.client(), node.client()];

    assert!(admitted.iter_mut().all(is_served));
    assert!(!is_served(&mut node.client()));
    let by_name = [Change::Set("max.connections.per.ip.overrides", "localhost:3")];
    assert_eq!(admitted[0].alter(&Resource::broker(), &by_name), Err(InvalidRequest));
}
