//! Stories of one shard, whose transcripts are in `snapshots/`. A producer is written as id/epoch.

mod story;

use std::time::Duration;

use insta::assert_snapshot;
use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::ListTransactionsRequest;
use ottla_protocol::batch::Outcome::{Abort, Commit};

use self::story::*;
use super::TransactionProtocol::{Bumping, Original};
use super::record;

const WEEK: u64 = 7 * 24 * 3600;

#[test]
fn under_the_original_protocol_the_epoch_stays() {
    let mut story = Story::new(Original);
    let alice = story.start(ID).unwrap();
    story.end(alice, Abort);
    story.add(alice, &[0]);
    story.add(alice, &[0, 1]);
    story.add(alice, &[1]);
    story.verify(alice);
    story.end(alice, Commit);
    story.end(alice, Commit);
    story.end(alice, Abort);
    story.add(alice, &[2]);
    story.verify(alice);
    story.finish_calls();
    story.end(alice, Commit);
    story.end(alice, Abort);
    story.verify(alice);
    story.add(alice, &[2]);
    story.end(alice, Abort);
    assert_snapshot!(story.transcript);
}

#[test]
fn where_each_end_bumps_the_epoch_late_requests_cannot_touch_the_next_transaction() {
    let (mut story, first) = Story::starting_at(Bumping, 0);
    let second = producer(7, 1);
    story.add(first, &[0]);
    story.end(first, Commit);
    story.add(second, &[1]);
    story.finish_calls();
    story.end(first, Commit);
    story.end(first, Abort);
    story.end(second, Commit);
    story.add(second, &[1]);
    story.note("all that the first epoch still sends");
    story.add(first, &[0]);
    story.verify(first);
    story.end(first, Commit);
    story.init(first);
    story.end(second, Abort);
    story.finish_calls();
    story.note("an abort needs no transaction");
    story.end(producer(7, 2), Abort);
    assert_snapshot!(story.transcript);
}

#[test]
fn a_new_producer_aborts_and_fences_the_old_one() {
    let transcripts = [Original, Bumping].map(|protocol| {
        let (mut story, old) = Story::starting_at(protocol, 0);
        story.add(old, &[0]);
        _ = story.init_with(ID, TIMEOUT, None);
        story.end(old, Commit);
        story.end(old, Abort);
        story.finish_calls();
        story.init(old);
        story.start(ID).unwrap();
        story.add(old, &[0]);
        story.add(producer(8, 2), &[0]);
        story.transcript
    });
    assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn a_repeated_bump_gets_the_same_epoch_at_a_new_coordinator_too() {
    let (mut story, alice) = Story::starting_at(Original, 0);
    story.init(alice);
    story.init(alice);
    story.fail_over();
    story.init(alice);
    story.note("in the middle of a transaction");
    story.add(producer(7, 1), &[0]);
    story.init(producer(7, 1));
    story.finish_calls();
    story.init(producer(7, 1));
    story.start(ID).unwrap();
    story.init(producer(7, 1));
    story.init(producer(7, 2));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_transaction_times_out_from_its_first_partition_whoever_coordinates() {
    let transcripts = [Original, Bumping].map(|protocol| {
        let (mut story, alice) = Story::starting_at(protocol, 0);
        story.wait(100);
        story.add(alice, &[0]);
        story.wait(30);
        story.add(alice, &[1]);
        story.fail_over();
        story.wait(29);
        story.wait(1);
        story.finish_calls();
        story.end(alice, Commit);
        story.end(alice, Abort);
        story.transcript
    });
    assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn a_new_coordinator_finishes_what_was_decided_however_long_that_takes() {
    let (mut story, alice) = Story::starting_at(Bumping, 0);
    story.add(alice, &[0, 3]);
    story.end(alice, Commit);
    story.fail_over();
    story.wait(2 * WEEK);
    story.end(alice, Commit);
    story.finish_calls();
    story.fail_over();
    story.end(alice, Commit);
    assert_snapshot!(story.transcript);
}

#[test]
fn an_end_changes_the_id_before_the_epoch_overflows() {
    let (mut story, alice) = Story::starting_at(Bumping, 32_765);
    let last = producer(7, 32_766);
    story.add(alice, &[0]);
    story.end(alice, Commit);
    story.finish_calls();
    story.add(last, &[0]);
    story.end(last, Commit);
    story.finish_calls();
    story.end(last, Commit);
    story.fail_over();
    story.end(last, Commit);
    story.add(producer(8, 0), &[0]);
    story.finish_calls();
    story.end(last, Commit);
    story.add(producer(8, 0), &[0]);
    story.end(last, Commit);
    assert_snapshot!(story.transcript);
}

#[test]
fn an_init_changes_the_id_before_the_epoch_overflows() {
    let (mut story, alice) = Story::starting_at(Original, 32_765);
    let last = producer(7, 32_766);
    story.init(alice);
    story.note("a repeat uses up no epoch");
    story.init(alice);
    story.init(last);
    story.finish_calls();
    story.init(last);
    story.fail_over();
    story.init(last);
    assert_snapshot!(story.transcript);
}

#[test]
fn a_time_out_or_a_rival_changes_the_id_before_the_epoch_overflows() {
    let (mut late, last) = Story::starting_at(Bumping, 32_766);
    late.add(last, &[0]);
    late.wait(60);
    late.finish_calls();
    late.wait(1);
    late.finish_calls();
    late.end(last, Abort);

    let (mut replaced, last) = Story::starting_at(Original, 32_766);
    replaced.add(last, &[0]);
    replaced.start(ID).unwrap();
    replaced.end(last, Commit);
    assert_snapshot!([late.transcript, replaced.transcript].join("\n"));
}

#[test]
fn an_idle_id_expires_and_makes_room_for_another() {
    let (mut story, alice) = Story::starting_at(Original, 0);
    story.settings.max_ids_per_partition = 1;
    _ = story.start("refunds");
    story.wait(WEEK - 1);
    story.add(alice, &[0]);
    story.end(alice, Commit);
    story.finish_calls();
    story.wait(WEEK - 1);
    story.fail_over();
    story.wait(1);
    story.add(alice, &[0]);
    story.fail_over();
    _ = story.start("refunds");
    assert_snapshot!(story.transcript);
}

#[test]
fn a_transaction_with_too_many_partitions_for_one_record_gets_no_more_and_can_end() {
    let (mut story, alice) = Story::starting_at(Bumping, 0);
    story.max_batch_bytes = 150;
    story.add(alice, &[0, 1]);
    story.add(alice, &[2, 3, 4, 5, 6, 7]);
    story.end(alice, Commit);
    assert_snapshot!(story.transcript);
}

#[test]
fn an_id_and_a_time_out_have_to_be_within_bounds() {
    let mut story = Story::new(Original);
    let longest = story.settings.max_timeout;
    for timeout in [Duration::ZERO, longest + Duration::from_millis(1)] {
        assert_eq!(story.init_with(ID, timeout, None), Err(InvalidTransactionTimeout));
    }
    assert_eq!(story.start(""), Err(InvalidRequest));
    assert_eq!(story.start(&"x".repeat(32_768)), Err(InvalidRequest));
    assert_eq!(story.start(&"x".repeat(32_767)), Ok(producer(7, 0)));
}

#[test]
fn a_listing_passes_every_filter() {
    let (mut story, alice) = Story::starting_at(Original, 0);
    story.start("refunds").unwrap();
    story.add(alice, &[0]);
    story.wait(10);
    let list = |request: ListTransactionsRequest| {
        let listed = story.shard.list(story.now.wall, &request);
        listed.iter().map(|it| it.transactional_id.to_string()).collect::<Vec<_>>()
    };
    let (all, ongoing) = (ListTransactionsRequest::default, || vec!["Ongoing".into()]);

    assert_eq!(list(all()), [ID, "refunds"]);
    assert_eq!(list(all().with_producer_id_filters(vec![8.into()])), ["refunds"]);
    assert_eq!(list(all().with_state_filters(ongoing()).with_duration_filter(9_999)), [ID]);
    assert!(list(all().with_state_filters(ongoing()).with_duration_filter(10_000)).is_empty());
    assert!(list(all().with_state_filters(vec!["Unheard of".into()])).is_empty());
}

#[test]
fn a_record_that_is_cut_short_is_refused() {
    let (mut story, alice) = Story::starting_at(Bumping, 0);
    story.add(alice, &[0, 1]);
    story.end(alice, Commit);
    let last = story.log.pop().unwrap();
    let value = last.value.unwrap();

    assert!((0..value.len()).all(|len| record::decode(&last.key, Some(&value[..len])).is_err()));
}
