//! Moving a partition between brokers.

use insta::assert_snapshot;

use super::moves::{cancellation, reassignment};
use super::story::Story;
use crate::commands::Stage;

fn story() -> Story {
    Story::new(&[]).with_brokers(5).with_partition(&[1, 2, 3], 2)
}

#[test]
fn the_old_replicas_go_once_all_the_new_are_in_sync() {
    let mut story = story();
    story.ask("move", reassignment(&[4, 5, 3]));
    story.ask("4 catches up", story.proposal(&[1, 2, 3, 4]));
    story.ask("5 catches up", story.proposal(&[1, 2, 3, 4, 5]));
    story.ask("change only the order", reassignment(&[3, 4, 5]));
    assert_snapshot!(story.transcript);
}

#[test]
fn no_replica_goes_while_that_would_leave_fewer_copies() {
    let mut story = story();
    story.ask("2 lags", story.proposal(&[1, 3]));
    story.ask("drop 3", reassignment(&[1, 2]));
    story.ask("2 catches up", story.proposal(&[1, 3, 2]));
    assert_snapshot!(story.transcript);
}

#[test]
fn replicas_that_are_being_added_do_not_raise_the_minimum() {
    let mut story = Story::new(&[]).with_brokers(3).with_partition(&[1], 2);
    let minimum = |story: &Story| story.image.min_in_sync(story.image.topic("t").unwrap(), story.partition());
    story.quietly(reassignment(&[1, 2, 3]));
    assert_eq!(minimum(&story), 1);

    story.quietly(story.proposal(&[1, 2, 3]));
    assert_eq!(minimum(&story), 2);
}

#[test]
fn a_cancellation_restores_the_replicas_unless_the_records_depend_on_the_new_ones() {
    let mut story = story();
    story.ask("cancel nothing", cancellation());
    story.ask("move", reassignment(&[4, 5, 3]));
    story.ask("4 catches up, and 2 and 3 lag", story.proposal(&[1, 4]));
    story.ask("cancel", cancellation());
    story.ask("2 and 3 catch up", story.proposal(&[1, 4, 2, 3]));
    story.ask("1 hands over", story.heartbeat(1, Stage::HandingOver));
    story.ask("cancel", cancellation());
    assert_snapshot!(story.transcript);
}

#[test]
fn a_new_target_keeps_of_the_last_one_only_what_is_in_sync() {
    let mut story = story();
    story.ask("move", reassignment(&[4, 5]));
    story.ask("4 catches up, and 2 and 3 lag", story.proposal(&[1, 4]));
    story.ask("move elsewhere", reassignment(&[1, 2]));
    story.ask("2 catches up", story.proposal(&[1, 4, 2]));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_bad_target_changes_nothing() {
    let mut story = story();
    story.ask("no broker", reassignment(&[]));
    story.ask("an unknown broker", reassignment(&[1, 2, 9]));
    story.ask("a broker twice", reassignment(&[1, 1, 2]));
    story.ask("fewer, by mistake", reassignment(&[1, 2]).with_allow_replication_factor_change(false));
    let mut request = reassignment(&[1, 2, 3]);
    request.topics[0].partitions[0].partition_index = -1;
    story.ask("no such partition", request);
    assert_snapshot!(story.transcript);
}
