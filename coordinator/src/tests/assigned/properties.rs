//! Whatever consumers, topics and the coordinator do, no partition has two owners, a load reaches the
//! state that was written, and the group comes to rest.

use kafka_protocol::ResponseError::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::records::Partitions;
use crate::tests::stage::{Name, Stage};

const NAMES: [Name; 5] = ["anna", "ben", "cleo", "dora", "emil"];

#[derive(Clone, Debug)]
enum Event {
    Beat(Name),
    BeatUnanswered(Name),
    Release(Name),
    Subscribe(Name, Vec<&'static str>),
    Quit(Name),
    Wait(u64),
    Grow(&'static str),
    Recreate(&'static str),
    Restart {
        compacts: bool,
    },
    /// The coordinator fails in a heartbeat, and the log keeps only some of its batches.
    Crash(Name, usize),
}

fn any_event() -> impl Strategy<Value = Event> {
    let (name, topics) = (|| select(&NAMES[..]), vec!["orders", "refunds"]);
    prop_oneof![
        10 => name().prop_map(Event::Beat),
        2 => name().prop_map(Event::BeatUnanswered),
        5 => name().prop_map(Event::Release),
        2 => (name(), subsequence(topics.clone(), 0..=2)).prop_map(|(name, topics)| Event::Subscribe(name, topics)),
        1 => name().prop_map(Event::Quit),
        5 => select(&[1, 1, 1, 20][..]).prop_map(Event::Wait),
        1 => select(topics.clone()).prop_map(Event::Grow),
        1 => select(topics).prop_map(Event::Recreate),
        1 => any::<bool>().prop_map(|compacts| Event::Restart { compacts }),
        2 => (name(), 0..4usize).prop_map(|(name, kept)| Event::Crash(name, kept)),
    ]
}

fn cast() -> Stage {
    let mut stage = Stage::new();
    // So that assignments span batches.
    stage.max_batch_bytes = 700;
    stage.client("cleo").rebalance_secs = 10;
    stage.client("cleo").consuming.assignor = Some("range");
    stage.client("dora").instance_id = Some("east");
    stage.client("emil").consuming.pattern = Some("o.*|r.*");
    stage
}

/// As a real client would, which names everything again whenever it is in doubt.
fn beat(stage: &mut Stage, name: Name) {
    let request = stage.client(name).beat_request(true);
    match stage.beat_with(name, &request) {
        None => {}
        Some(UnknownMemberId | FencedMemberEpoch | GroupIdNotFound) => stage.client(name).lose_all(),
        Some(error) => panic!("{error}"),
    }
}

fn play(stage: &mut Stage, event: Event) {
    match event {
        Event::Beat(name) => beat(stage, name),
        Event::BeatUnanswered(name) => {
            let request = stage.client(name).beat_request(true);
            stage.send_beat(name, &request);
        }
        Event::Release(name) => stage.client(name).release(),
        Event::Subscribe(name, topics) => stage.client(name).consuming.topics = topics,
        Event::Quit(name) => stage.quit(name, if name == "dora" { -2 } else { -1 }),
        Event::Wait(seconds) => stage.wait(seconds),
        Event::Grow(topic) => stage.image = stage.image.clone().with_more_partitions(topic, 1),
        Event::Recreate(topic) => stage.recreate_topic(topic),
        Event::Restart { compacts } => {
            let before = stage.describe_consumers("anna");
            if compacts {
                stage.compact();
            }
            stage.restart();
            assert_eq!(stage.describe_consumers("anna"), before);
        }
        Event::Crash(name, kept) => {
            let end = stage.log.len() + kept;
            play(stage, Event::BeatUnanswered(name));
            stage.log.truncate(end);
            stage.restart();
        }
    }
}

/// A client that was dropped may not know it yet, but it can commit nothing. It is taken to have stopped.
fn owned_by_members(stage: &mut Stage) -> Vec<Partitions> {
    let group = stage.describe_consumers("anna");
    let owned = NAMES.map(|name| {
        if !group.members.iter().any(|member| member.member_id == *name) {
            stage.client(name).lose_all();
        }
        stage.client(name).consuming.owned.clone()
    });
    owned.into()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(848), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_partition_ever_has_two_owners_and_in_the_end_each_has_one(events in vec(any_event(), 0..100)) {
        let mut stage = cast();
        for event in events {
            play(&mut stage, event);
            let owned = owned_by_members(&mut stage);
            let distinct: Partitions = owned.iter().flatten().copied().collect();
            prop_assert_eq!(distinct.len(), owned.iter().flatten().count(), "{}", stage.transcript());
        }

        for name in [NAMES; 6].into_iter().flatten() {
            stage.client(name).release();
            beat(&mut stage, name);
            stage.wait(1);
        }
        let state = stage.describe_consumers("anna").group_state;
        prop_assert_eq!(state.as_str(), "Stable", "{}", stage.transcript());
        prop_assert_eq!(owned_by_members(&mut stage).iter().flatten().count(), stage.image.partition_count());
    }
}
