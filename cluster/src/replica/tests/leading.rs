//! The high watermark and the in-sync set.

use insta::assert_snapshot;
use ottla_protocol::{NodeId, Offset};

use super::story::Story;

#[test]
fn a_new_leader_commits_only_what_every_follower_in_sync_has_fetched() {
    let mut story = Story::elected(&[1, 2, 3], 2, 7, 10);
    story.fetch(2, 10);
    story.fetch(3, 9);
    story.append(5);
    story.fetch(3, 15);
    story.fetch(2, 15);

    assert_snapshot!(story.transcript);
}

#[test]
fn a_follower_that_lags_counts_until_its_removal_is_committed() {
    let mut story = Story::elected(&[1, 2, 3], 2, 0, 0);
    story.fetch(2, 0);
    story.fetch(3, 0);
    story.append(5);
    story.fetch(2, 5);
    story.wait(30);
    story.wait(1);
    story.commit(&[1, 2]);

    assert_snapshot!(story.transcript);
}

#[test]
fn the_watermark_stands_still_below_the_minimum() {
    let mut story = Story::elected(&[1, 2], 2, 0, 0);
    story.fetch(2, 0);
    story.append(5);
    story.wait(31);
    story.commit(&[1]);
    story.wait(1);
    story.fetch(2, 5);
    story.commit(&[1, 2]);

    assert_snapshot!(story.transcript);
}

#[test]
fn an_idle_partition_loses_no_follower_however_long_ago_it_fetched() {
    let mut story = Story::elected(&[1, 2], 1, 3, 3);
    story.fetch(2, 3);
    story.wait(3600);
    story.append(1);
    story.fetch(2, 3);
    story.wait(29);
    story.fetch(2, 4);

    assert_snapshot!(story.transcript);
}

#[test]
fn under_steady_writes_a_follower_keeps_up_by_taking_all_there_was() {
    let mut story = Story::elected(&[1, 2, 3], 1, 0, 0);
    for round in 0..4 {
        story.append(10);
        story.fetch(2, 10 * round);
        story.fetch(3, round);
        story.wait(12);
    }

    assert_snapshot!(story.transcript);
}

#[test]
fn a_joining_follower_counts_from_its_proposal_until_the_partition_epoch_rises() {
    let mut story = Story::elected(&[1], 1, 10, 10);
    story.fetch(2, 10);
    story.append(5);
    story.register(2, 1, false);
    story.fetch(3, 15);
    story.wait(60);
    story.commit(&[1]);

    assert_snapshot!(story.transcript);
}

#[test]
fn the_watermark_waits_for_a_follower_that_is_about_to_join() {
    let mut story = Story::elected(&[1], 1, 10, 10);
    story.fetch(2, 0);
    story.append(5);
    story.fetch(2, 10);
    story.append(5);
    story.fetch(2, 15);

    assert_snapshot!(story.transcript);
}

#[test]
fn a_follower_joins_only_with_all_that_came_before_the_epoch() {
    let mut story = Story::elected(&[1], 2, 4, 10);
    story.fetch(2, 6);
    story.fetch(2, 10);

    assert_snapshot!(story.transcript);
}

#[test]
fn only_the_live_process_that_caught_up_joins() {
    let mut story = Story::elected(&[1], 1, 10, 10);
    story.register(2, 1, false);
    story.fetch(2, 10);
    story.register(2, 2, true);
    story.fetch_in_epoch(2, 1, 10);
    story.register(2, 2, false);
    story.fetch(2, 10);
    story.register(2, 2, true);

    assert_snapshot!(story.transcript);
}

#[test]
fn a_follower_that_lost_committed_records_gets_none_until_it_has_left_the_set() {
    let mut story = Story::elected(&[1, 2, 3], 2, 10, 10);
    story.fetch(2, 10);
    story.fetch(3, 4);
    story.commit(&[1, 2]);
    story.fetch(3, 4);
    story.fetch(3, 10);

    assert_snapshot!(story.transcript);
}

#[test]
fn an_eligible_follower_gets_no_committed_records_again_but_a_last_known_one_does() {
    let mut story = Story::elected(&[1, 2, 3], 3, 10, 10);
    story.commit_too_few(&[1], &[2], &[3]);
    story.fetch(2, 4);
    story.fetch(3, 4);
    story.fetch(2, 10);

    assert_snapshot!(story.transcript);
}

#[test]
fn a_consumer_is_sent_only_to_a_nearby_follower_in_sync_that_has_its_offset() {
    let mut story = Story::elected(&[1, 2], 1, 0, 10);
    story.fetch(2, 8);
    story.fetch(3, 9);
    let read_replica = |nearby, offset| story.leadership.read_replica(&[NodeId(nearby)], Offset(offset));

    assert_eq!(read_replica(2, 8), Some(NodeId(2)));
    assert_eq!(read_replica(2, 9), None);
    assert_eq!(read_replica(3, 8), None);
}
