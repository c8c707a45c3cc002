//! What each assignor promises, over any history of members and topics.

use std::collections::{BTreeMap, BTreeSet};

use ottla_protocol::{PartitionId, TopicId};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use uuid::Uuid;

use super::{Audience, range, shared, uniform};
use crate::records::Partitions;

type Assign = fn(&[Audience], &[&Partitions]) -> Vec<Partitions>;

const TOPICS: usize = 5;

/// A group at one moment.
#[derive(Clone, Debug)]
struct Scene {
    /// Each topic's count of partitions.
    sizes: Vec<usize>,
    /// Each member's topics, by its name.
    members: BTreeMap<usize, BTreeSet<usize>>,
}

type Targets = BTreeMap<usize, Partitions>;

impl Scene {
    fn alike(members: impl IntoIterator<Item = usize>, sizes: &[usize]) -> Self {
        let members = members.into_iter().map(|name| (name, (0..sizes.len()).collect()));
        Self { sizes: sizes.to_vec(), members: members.collect() }
    }

    fn audiences(&self) -> Vec<Audience> {
        let audiences = self.sizes.iter().enumerate().map(|(topic, &partitions)| {
            let subscribers = self.members.values().enumerate().filter(|(_, topics)| topics.contains(&topic));
            let topic = TopicId(Uuid::from_u128(topic as u128));
            Audience { topic, partitions, subscribers: subscribers.map(|(place, _)| place).collect() }
        });
        audiences.filter(|audience| !audience.subscribers.is_empty()).collect()
    }

    fn assign(&self, assign: Assign, before: &Targets) -> Targets {
        let nothing = Partitions::new();
        let previous: Vec<_> = self.members.keys().map(|name| before.get(name).unwrap_or(&nothing)).collect();
        self.members.keys().copied().zip(assign(&self.audiences(), &previous)).collect()
    }

    fn subscribes(&self, member: usize, partition: &PartitionId) -> bool {
        self.members[&member].contains(&(partition.topic.0.as_u128() as usize))
    }

    /// How many members each partition has. Every partition has some, and only subscribers.
    fn sharing(&self, targets: &Targets) -> BTreeSet<usize> {
        let mut holders = BTreeMap::new();
        for (&member, partition) in
            targets.iter().flat_map(|(name, held)| held.iter().map(move |it| (name, it)))
        {
            assert!(self.subscribes(member, partition));
            *holders.entry(*partition).or_insert(0) += 1;
        }
        let all: Partitions = self.audiences().iter().flat_map(Audience::partitions).collect();
        assert!(holders.keys().eq(&all));
        holders.into_values().collect()
    }

    fn assert_exclusive(&self, targets: &Targets) {
        assert!(self.sharing(targets).iter().all(|&holders| holders == 1));
    }
}

fn spread(targets: &Targets) -> usize {
    let loads = || targets.values().map(Partitions::len);
    loads().max().unwrap_or(0) - loads().min().unwrap_or(0)
}

/// The partitions that a member which is still there had to give up.
fn moves(before: &Targets, after: &Targets) -> usize {
    after.iter().filter_map(|(name, held)| Some(before.get(name)?.difference(held).count())).sum()
}

fn any_scene() -> impl Strategy<Value = Scene> {
    let members = proptest::collection::btree_map(0..12usize, btree_set(0..TOPICS, 0..=TOPICS), 1..10);
    (vec(1..20usize, TOPICS), members).prop_map(|(sizes, members)| Scene { sizes, members })
}

fn any_members() -> impl Strategy<Value = BTreeSet<usize>> {
    btree_set(0..30usize, 1..20)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(848), failure_persistence: None, ..Default::default() })]

    #[test]
    fn uniform_leaves_no_partition_that_another_subscriber_should_have(scenes in vec(any_scene(), 1..4)) {
        let mut targets = Targets::new();
        for scene in scenes {
            targets = scene.assign(uniform, &targets);

            scene.assert_exclusive(&targets);
            for (held, (&other, others)) in targets.values().flat_map(|held| targets.iter().map(move |it| (held, it))) {
                prop_assert!(held.len() <= others.len() + 1 || !held.iter().any(|it| scene.subscribes(other, it)));
            }
            prop_assert_eq!(&scene.assign(uniform, &targets), &targets);
        }
    }

    #[test]
    fn uniform_moves_the_fewest_partitions_that_even_out_members_who_subscribe_alike(
        sizes in vec(1..30usize, 1..4),
        crowds in vec(any_members(), 2..5),
    ) {
        let mut before = Targets::new();
        for members in crowds {
            let scene = Scene::alike(members.iter().copied(), &sizes);
            let after = scene.assign(uniform, &before);

            scene.assert_exclusive(&after);
            prop_assert!(spread(&after) <= 1);
            let total: usize = sizes.iter().sum();
            let (each, extra) = (total / members.len(), total % members.len());
            let surpluses = members.iter().filter_map(|name| before.get(name)?.len().checked_sub(each));
            let surpluses: Vec<_> = surpluses.filter(|&surplus| surplus > 0).collect();
            prop_assert_eq!(moves(&before, &after), surpluses.iter().sum::<usize>() - extra.min(surpluses.len()));
            before = after;
        }
    }

    #[test]
    fn range_cuts_each_topic_into_even_runs(scene in any_scene()) {
        let targets = scene.assign(|topics, previous| range(topics, previous.len()), &Targets::new());

        scene.assert_exclusive(&targets);
        let targets: Vec<_> = targets.into_values().collect();
        for audience in scene.audiences() {
            let of_topic = |&member: &usize| targets[member].iter().filter(|it| it.topic == audience.topic);
            prop_assert!(audience.subscribers.iter().flat_map(of_topic).copied().eq(audience.partitions()));
            let each = audience.partitions / audience.subscribers.len();
            prop_assert!(audience.subscribers.iter().all(|it| (each..=each + 1).contains(&of_topic(it).count())));
        }
    }

    #[test]
    fn sharing_leaves_no_subscriber_idle(scenes in vec(any_scene(), 1..4)) {
        let mut targets = Targets::new();
        for scene in scenes {
            targets = scene.assign(shared, &targets);

            scene.sharing(&targets);
            prop_assert!(scene.members.iter().all(|(name, topics)| topics.is_empty() == targets[name].is_empty()));
            prop_assert_eq!(&scene.assign(shared, &targets), &targets);
        }
    }

    #[test]
    fn all_partitions_are_shared_alike_and_no_more_than_needed(size in 1..10usize, crowds in vec(any_members(), 1..5)) {
        let mut targets = Targets::new();
        for members in crowds {
            let scene = Scene::alike(members.iter().copied(), &[size]);
            targets = scene.assign(shared, &targets);

            prop_assert_eq!(scene.sharing(&targets), BTreeSet::from([members.len().div_ceil(size)]));
            prop_assert!(spread(&targets) <= 1);
        }
    }
}

#[test]
fn a_newcomer_gets_some_of_each_topic() {
    let alone = Scene::alike([0], &[4, 4]).assign(uniform, &Targets::new());

    let targets = Scene::alike([0, 1], &[4, 4]).assign(uniform, &alone);

    assert_eq!(targets[&1].iter().map(|partition| partition.index).collect::<Vec<_>>(), [2, 3, 2, 3]);
}

#[test]
fn two_thousand_members_share_ten_thousand_partitions_and_one_more_takes_only_its_share() {
    let before = Scene::alike(0..2000, &[1000; 10]).assign(uniform, &Targets::new());
    let scene = Scene::alike(0..2001, &[1000; 10]);

    let after = scene.assign(uniform, &before);

    scene.assert_exclusive(&after);
    assert_eq!((spread(&before), spread(&after), moves(&before, &after)), (0, 1, 4));
}

#[test]
fn so_do_members_with_many_different_subscriptions() {
    let mut random = fastrand::Rng::with_seed(1);
    let members = (0..2000).map(|name| (name, (0..10).map(|_| random.usize(..100)).collect()));
    let scene = Scene { sizes: vec![100; 100], members: members.collect() };

    let targets = scene.assign(uniform, &Targets::new());

    scene.assert_exclusive(&targets);
    assert!(spread(&targets) <= 2, "{}", spread(&targets));
}
