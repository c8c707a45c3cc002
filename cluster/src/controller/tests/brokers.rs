//! Brokers that come and go, and what that does to partitions.

use insta::assert_snapshot;

use super::story::Story;
use crate::commands::{AllocateProducerIds, FeatureRange, Heartbeat, Register, Stage};
use crate::fixture::{create, heartbeat, registration, topic};

#[test]
fn a_broker_leads_from_catching_up_until_it_stops() {
    let mut story = Story::new(&[]);
    let epoch = story.ask("register", registration(0, 1)).broker_epoch;
    story.ask("retry that", registration(0, 1));
    story.ask("heartbeat while behind", Heartbeat { image_index: 1, ..heartbeat(0, epoch) });
    story.ask("create a topic too early", create([topic("t", 1, 1)]));
    story.ask("heartbeat when caught up", heartbeat(0, epoch));
    story.ask("create a topic", create([topic("t", 1, 1)]));
    story.ask("ask to stop", Heartbeat { stage: Stage::Stopped.into(), ..heartbeat(0, epoch) });
    let next_epoch = story.ask("start again at once", registration(0, 2)).broker_epoch;
    story.ask("a late heartbeat from the old process", heartbeat(0, epoch));
    story.ask("heartbeat", heartbeat(0, next_epoch));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_broker_that_does_not_fit_the_cluster_is_refused() {
    let mut story = Story::new(&[]).with_brokers(1);
    let too_old = FeatureRange { name: "metadata.version".into(), min: 0, max: 29 };
    story.ask("another cluster's", Register { cluster_id: "other".into(), ..registration(2, 1) });
    story.ask("a negative id", registration(-1, 1));
    story.ask("too old a release", Register { features: vec![too_old], ..registration(2, 1) });
    story.ask("a second process with a live id", registration(1, 2));
    story.ask("a heartbeat with no registration", heartbeat(2, 1));
    assert_snapshot!(story.transcript);
}

#[test]
fn only_a_replica_in_sync_takes_over_from_a_silent_broker() {
    let mut story = Story::new(&[]).with_brokers(3);
    story.ask("create", create([topic("t", 3, 2)]));
    story.wait(8, &[2, 3]);
    story.wait(1, &[2, 3]);
    story.wait(9, &[3]);
    story.ask("broker 1 returns, but has missed records", heartbeat(1, story.epoch(1)));
    story.ask("broker 2 returns", heartbeat(2, story.epoch(2)));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_new_controller_gives_fresh_sessions_but_knows_that_its_own_broker_died() {
    let mut story = Story::new(&[]).with_brokers(3);
    story.quietly(create([topic("t", 2, 1)]));
    story.quietly(Heartbeat { stage: Stage::Stopped.into(), ..heartbeat(3, story.epoch(3)) });
    story.wait(8, &[]);
    story.restart_controller();
    let epoch = story.ask("broker 1 registers anew", registration(1, 2)).broker_epoch;
    story.ask("and catches up", heartbeat(1, epoch));
    story.ask("broker 2, which may still run, registers anew", registration(2, 2));
    story.ask("broker 3, which had stopped, registers anew", registration(3, 2));
    story.wait(8, &[1]);
    story.wait(1, &[1]);
    story.ask("broker 2 tries again", registration(2, 2));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_controller_that_was_suspended_listens_before_it_fences() {
    let mut story = Story::new(&[]).with_brokers(2);
    story.suspend(3600);
    story.wait(2, &[1]);
    assert_snapshot!(story.transcript);
}

#[test]
fn blocks_of_producer_ids_never_overlap() {
    let mut story = Story::new(&[]).with_brokers(2);
    let block = |broker, broker_epoch| AllocateProducerIds { broker, broker_epoch };
    story.ask("broker 1 asks", block(1, story.epoch(1)));
    story.ask("broker 2 asks with a stale epoch", block(2, story.epoch(1)));
    story.restart_controller();
    story.ask("broker 2 asks", block(2, story.epoch(2)));
    assert_snapshot!(story.transcript);
}
