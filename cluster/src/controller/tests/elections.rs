//! Who leads after stops, crashes and failed disks.

use insta::assert_snapshot;
use uuid::Uuid;

use super::moves::{PREFERRED, UNCLEAN, election};
use super::settings::{SET, TOPIC, change};
use super::story::Story;
use crate::commands::{Heartbeat, Register, Stage};

fn story() -> Story {
    Story::new(&[]).with_brokers(3).with_partition(&[1, 2, 3], 2)
}

/// Broker 1 has left the in-sync set, and then 2 and 3 have fallen silent.
fn all_down() -> Story {
    let mut story = story();
    story.wait(9, &[]);
    story
}

#[test]
fn a_stopping_leader_hands_over_and_waits_until_every_broker_knows() {
    let mut story = story();
    let earlier = story.heartbeat(1, Stage::Serving);
    story.ask("1 asks to stop", story.heartbeat(1, Stage::HandingOver));
    story.ask("a heartbeat that this one overtook", earlier);
    story.ask("2 has seen the hand-over", story.heartbeat(2, Stage::Serving));
    story.ask("so has 1", story.heartbeat(1, Stage::HandingOver));
    story.ask("so has 3", story.heartbeat(3, Stage::Serving));
    story.ask("1 asks again", story.heartbeat(1, Stage::HandingOver));
    story.stop(1);
    story.ask("a late heartbeat", story.heartbeat(1, Stage::Serving));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_stopping_leader_keeps_a_partition_until_another_replica_can_take_it() {
    let mut story = story();
    story.ask("both followers lag", story.proposal(&[1]));
    story.ask("1 asks to stop", story.heartbeat(1, Stage::HandingOver));
    story.ask("3 catches up", story.proposal(&[1, 3]));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_hint_ends_a_session_early_unless_the_broker_is_heard_from() {
    let mut story = story();
    story.suspect(1);
    story.suspect(2);
    story.wait(3, &[2]);
    story.wait(1, &[2]);
    assert_snapshot!(story.transcript);
}

#[test]
fn a_second_process_shortens_the_session_only_if_it_has_the_same_directories() {
    let mut story = story();
    story.ask("2 after kill -9", story.after_crash(2));
    story.ask("3 on another machine", Register { log_dirs: Vec::new(), ..story.after_crash(3) });
    story.wait(4, &[1]);
    story.start("2 tries again", story.after_crash(2));
    assert_snapshot!(story.transcript);
}

#[test]
fn an_eligible_replica_leads_if_it_stopped_cleanly_with_the_same_directories() {
    let mut story = Story::new(&[]).with_brokers(4).with_partition(&[1, 2, 3, 4], 4);
    story.wait(9, &[]);
    story.start("1 has no marker", story.after_crash(1));
    story.start(
        "2 has the marker of an older epoch",
        Register { clean_stop_epoch: Some(1), ..story.after_crash(2) },
    );
    let log_dirs = vec![Uuid::from_u128(33).into()];
    story.start("3 has another directory", Register { log_dirs, ..story.after_clean_stop(3) });
    story.start("4 is whole", story.after_clean_stop(4));
    assert_snapshot!(story.transcript);
}

#[test]
fn after_every_replica_has_crashed_the_longest_log_leads_once_all_have_answered() {
    let mut story = all_down();
    story.start("2 is back", story.after_crash(2));
    story.ask("2 reports while 3 is eligible", story.log_end(2, 1, 90));
    story.start("3 is back", story.after_crash(3));
    story.ask("3 reports more records, of an older epoch", story.log_end(3, 0, 100));
    story.ask("2 reports again", story.log_end(2, 1, 90));
    assert_snapshot!(story.transcript);
}

/// All have crashed. Broker 1, which had left the in-sync set, has 120 records and 2 has 100, the last of epoch 1.
fn beside_a_later_epoch(uncommitted_epochs: &[(i64, i32)], is_disk_of_3_new: bool) -> Story {
    let mut story = all_down();
    story.start("1 is back", story.after_crash(1));
    story.start("2 is back", story.after_crash(2));
    let mut third = story.after_crash(3);
    if is_disk_of_3_new {
        third.log_dirs = vec![Uuid::from_u128(33).into()];
    }
    story.start("3 is back", third);
    let mut later = story.log_end(1, 2, 120);
    later.ends[0].uncommitted_epochs = uncommitted_epochs.iter().copied().collect();
    story.quietly(later);
    story.quietly(story.log_end(2, 1, 100));
    story
}

fn leaders_beside_a_later_epoch(uncommitted_epochs: &[(i64, i32)]) -> [i32; 2] {
    [false, true].map(|is_disk_of_3_new| {
        let mut story = beside_a_later_epoch(uncommitted_epochs, is_disk_of_3_new);
        story.quietly(story.log_end(3, -1, 0));
        story.partition().leader.unwrap().0
    })
}

#[test]
fn a_deposed_leaders_later_epoch_does_not_beat_records_that_its_successor_may_have_committed() {
    assert_eq!(leaders_beside_a_later_epoch(&[(90, 1), (99, 2)]), [2, 2]);
    assert_eq!(leaders_beside_a_later_epoch(&[(70, 0), (110, 2)]), [2, 2]);
}

#[test]
fn a_replica_that_lagged_wins_with_a_later_epoch_if_it_goes_on_from_the_others() {
    assert_eq!(leaders_beside_a_later_epoch(&[(0, 0), (50, 1), (100, 2)]), [1, 1]);
    assert_eq!(leaders_beside_a_later_epoch(&[(100, 2)]), [1, 1]);
}

#[test]
fn a_log_that_cannot_be_elected_does_not_count_against_a_later_epoch() {
    let mut story = beside_a_later_epoch(&[(99, 2)], true);
    story.wait(9, &[1, 3]);
    story.quietly(story.log_end(3, -1, 0));
    assert_eq!(story.quietly(election(UNCLEAN)).error_code, 0);
    assert_eq!(story.partition().leader.unwrap().0, 1);
}

#[test]
fn an_emptied_log_beats_one_that_ends_before_its_start() {
    let mut story = all_down();
    story.start("2 is back", story.after_crash(2));
    story.start("3 is back", story.after_crash(3));
    story.ask("2 reports 500", story.log_end(2, 3, 500));
    let mut emptied = story.log_end(3, -1, 1000);
    emptied.ends[0].start_offset = 1000;
    story.ask("3 starts and ends at 1000", emptied);
    assert_snapshot!(story.transcript);
}

#[test]
fn a_damaged_replica_is_not_eligible_and_loses_to_a_whole_log_as_long() {
    let mut story = Story::new(&[]).with_brokers(2).with_partition(&[1, 2], 1);
    story.stop(2);
    story.stop(1);
    story.start("2 is back", story.after_clean_stop(2));
    story.ask("1 registers", story.after_clean_stop(1));
    story.ask("1 has found damage", story.damage(1));
    story.ask("1 has caught up", story.heartbeat(1, Stage::Serving));
    let mut damaged = story.log_end(1, 0, 100);
    damaged.ends[0].is_damaged = true;
    story.ask("1 reports 100", damaged);
    story.ask("so does 2", story.log_end(2, 0, 100));
    story.ask("1 has copied the log", story.proposal(&[2, 1]));
    story.ask("a late copy of its report", story.damage(1));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_report_goes_with_the_process_that_made_it() {
    let mut story = all_down();
    story.start("2 is back", story.after_crash(2));
    story.start("3 is back", story.after_crash(3));
    story.ask("2 reports 100", story.log_end(2, 0, 100));
    story.wait(9, &[3]);
    story.start("2 has crashed again", story.after_crash(2));
    story.ask("3 reports 90", story.log_end(3, 0, 90));
    story.ask("2 reports 80", story.log_end(2, 0, 80));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_running_replica_that_lagged_beats_the_last_leader_with_an_empty_disk() {
    let mut story = Story::new(&[]).with_brokers(2).with_partition(&[1, 2], 1);
    story.ask("2 lags", story.proposal(&[1]));
    story.wait(9, &[2]);
    story.start("1 is back", story.after_crash(1));
    story.ask("1 has nothing", story.log_end(1, -1, 0));
    story.ask("2 has something", story.log_end(2, 0, 50));
    assert_snapshot!(story.transcript);
}

#[test]
fn replicas_with_new_disks_wait_for_those_that_stopped_before_them() {
    for (min_in_sync, replaced) in [(1, &[3][..]), (2, &[2, 3])] {
        let mut story = Story::new(&[]).with_brokers(3).with_partition(&[1, 2, 3], min_in_sync);
        (1..=3).for_each(|broker| story.stop(broker));
        for &broker in replaced {
            let log_dirs = vec![Uuid::from_u128(33).into()];
            story.start("a new disk", Register { log_dirs, ..story.after_crash(broker) });
        }
        replaced.iter().for_each(|&broker| _ = story.quietly(story.log_end(broker, -1, 0)));
        assert_eq!(story.partition().leader, None);

        for broker in (1..=3).filter(|broker| !replaced.contains(broker)) {
            story.start("an intact one", story.after_clean_stop(broker));
        }
        for broker in 1..=3 {
            let (epoch, end) = if replaced.contains(&broker) { (-1, 0) } else { (0, 50) };
            story.quietly(story.log_end(broker, epoch, end));
        }
        assert_eq!(story.partition().leader.unwrap().0, 1);
    }
}

#[test]
fn an_operator_ends_the_wait_with_an_unclean_election() {
    let mut story = Story::new(&[]).with_brokers(3).with_partition(&[1, 2, 3], 1);
    story.ask("while there is a leader", election(UNCLEAN));
    story.wait(9, &[]);
    story.ask("while nothing runs", election(UNCLEAN));
    story.wait(1, &[1, 2]);
    story.ask("1 reports 10", story.log_end(1, 0, 10));
    story.ask("2 reports 20", story.log_end(2, 0, 20));
    story.ask("for all partitions", election(UNCLEAN).with_topic_partitions(None));
    assert_snapshot!(story.transcript);
}

#[test]
fn so_does_the_setting() {
    let mut story = all_down();
    story.wait(1, &[1]);
    story.ask("allow it", change(TOPIC, "t", &[(SET, "unclean.leader.election.enable", Some("true"))]));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_replica_on_a_failed_disk_is_out_until_its_broker_registers_again() {
    let mut story = story();
    story.ask("3 lags", story.proposal(&[1, 2]));
    story.ask("the leader's disk fails", story.failed_disk(1));
    story.ask("add it back", story.proposal(&[2, 1]));
    story.stop(1);
    story.start("1 is repaired", story.after_crash(1));
    story.ask("add it back", story.proposal(&[2, 1]));
    assert_snapshot!(story.transcript);
}

#[test]
fn the_preferred_leader_returns_on_request_once_it_is_in_sync() {
    let mut story = story();
    story.ask("while it leads", election(PREFERRED));
    story.ask("an unknown type", election(7));
    story.wait(9, &[2, 3]);
    story.wait(1, &[1, 2, 3]);
    story.ask("while it lags", election(PREFERRED));
    story.ask("it catches up", story.proposal(&[2, 3, 1]));
    story.ask("now", election(PREFERRED));
    story.ask("for all partitions", election(PREFERRED).with_topic_partitions(None));
    assert_snapshot!(story.transcript);
}

#[test]
fn the_preferred_leader_returns_by_itself_unless_that_is_turned_off() {
    for (enabled, leader) in [("true", 1), ("false", 2)] {
        let settings =
            [("auto.leader.rebalance.enable", enabled), ("leader.imbalance.check.interval.seconds", "20")];
        let mut story = Story::new(&settings).with_brokers(2).with_partition(&[1, 2], 1);
        story.wait(9, &[2]);
        story.wait(1, &[1, 2]);
        story.quietly(story.proposal(&[2, 1]));

        story.wait(10, &[1, 2]);

        assert_eq!(story.partition().leader.unwrap().0, leader);
    }
}

#[test]
fn a_deposed_controller_does_not_tell_a_newer_process_that_it_is_stale() {
    let mut story = Story::new(&[]).with_brokers(1);
    let from_the_future = Heartbeat { broker_epoch: 100, ..story.heartbeat(1, Stage::Serving) };
    story.ask("a heartbeat with an epoch from a later controller", from_the_future);
    assert_snapshot!(story.transcript);
}
