//! Plans for seeded clusters, compared with the best of all placements.

use fastrand::Rng;

use super::*;

const REBALANCE: Goal = Goal::Rebalance { replication_factor: None };

fn layout(racks: &[Option<&str>], partitions: impl IntoIterator<Item = (String, Vec<i32>)>) -> Layout {
    let partitions =
        (0..).zip(partitions).map(|(index, (topic, on))| (TopicPartition::new(&topic, index), on));
    Layout {
        brokers: (1..).zip(racks.iter().map(|it| it.map(str::to_owned))).collect(),
        partitions: partitions.collect(),
    }
}

fn random_layout(rng: &mut Rng, brokers: usize, partitions: usize) -> Layout {
    let names = &[Some("a"), Some("b"), Some("c"), None][..rng.usize(1..=4)];
    let racks: Vec<_> = (0..brokers).map(|_| names[rng.usize(..names.len())]).collect();
    let used = rng.usize(1..=brokers);
    let partitions = (0..partitions).map(|_| {
        let mut replicas: Vec<_> = (1..=used as i32).collect();
        rng.shuffle(&mut replicas);
        replicas.truncate(rng.usize(1..=4));
        (format!("t{}", rng.u8(..3)), replicas)
    });
    layout(&racks, partitions.collect::<Vec<_>>())
}

/// Lower is more even.
fn squares<T: Ord>(items: impl IntoIterator<Item = T>) -> usize {
    tally(items).values().map(|count| count * count).sum()
}

fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// What a plan minimizes, in order: crowding in racks, uneven loads, moves.
fn score(layout: &Layout, before: &[Vec<i32>], after: &[Vec<i32>]) -> (usize, usize, usize) {
    let crowding = after.iter().map(|replicas| squares(replicas.iter().map(|id| &layout.brokers[id]))).sum();
    let moves = before.iter().zip(after).map(|(old, new)| new.iter().filter(|id| !old.contains(id)).count());
    (crowding, squares(after.iter().flatten()), moves.sum())
}

fn subsets(of: &[i32], size: usize) -> Vec<Vec<i32>> {
    let masks = (0_u32..1 << of.len()).filter(|mask| mask.count_ones() as usize == size);
    masks.map(|mask| (0..of.len()).filter(|bit| mask >> bit & 1 == 1).map(|bit| of[bit]).collect()).collect()
}

/// The least score of all ways to take one choice for each partition.
fn best<S: Ord>(
    choices: &[Vec<Vec<i32>>],
    taken: &mut Vec<Vec<i32>>,
    score: &impl Fn(&[Vec<i32>]) -> S,
) -> S {
    let Some(next) = choices.get(taken.len()) else { return score(taken) };
    let scores = next.iter().map(|choice| {
        taken.push(choice.clone());
        let found = best(choices, taken, score);
        taken.pop();
        found
    });
    scores.min().unwrap()
}

fn lists(placement: &Placement) -> Vec<Vec<i32>> {
    placement.values().cloned().collect()
}

#[test]
fn no_placement_is_better_than_a_rebalance() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let (brokers, partitions) = if seed % 2 == 0 { (4, 4) } else { (5, 3) };
        let layout = random_layout(&mut rng, brokers, partitions);
        let replication_factor = Some(rng.usize(1..=3)).filter(|_| seed % 3 == 0);
        let before = lists(&layout.partitions);
        let after = lists(&plan(&layout, &Goal::Rebalance { replication_factor }).unwrap());

        let ids: Vec<_> = layout.brokers.keys().copied().collect();
        let choices: Vec<_> =
            before.iter().map(|it| subsets(&ids, replication_factor.unwrap_or(it.len()))).collect();
        let of_replicas = |after: &[Vec<i32>]| score(&layout, &before, after);
        assert_eq!(of_replicas(&after), best(&choices, &mut Vec::new(), &of_replicas), "seed {seed}");

        let first = |lists: &[Vec<i32>]| lists.iter().map(|it| vec![it[0]]).collect::<Vec<_>>();
        let of_leaders = |leaders: &[Vec<i32>]| score(&layout, &first(&before), leaders);
        let choices: Vec<_> = after.iter().map(|it| subsets(it, 1)).collect();
        assert_eq!(of_leaders(&first(&after)), best(&choices, &mut Vec::new(), &of_leaders), "seed {seed}");
    }
}

#[test]
fn a_drain_moves_only_the_drained_replicas_to_the_best_places() {
    for seed in 0..150 {
        let layout = random_layout(&mut Rng::with_seed(seed), 6, 5);
        let drained = if seed % 2 == 0 { BTreeSet::from([1]) } else { BTreeSet::from([1, 2]) };
        let before = lists(&layout.partitions);
        let after = lists(&plan(&layout, &Goal::Drain(drained.clone())).unwrap());

        let left: Vec<_> = layout.brokers.keys().copied().filter(|id| !drained.contains(id)).collect();
        let keeps_the_rest =
            |old: &[i32], new: &[i32]| old.iter().all(|id| drained.contains(id) != new.contains(id));
        let choices = before.iter().map(|old| {
            subsets(&left, old.len()).into_iter().filter(|new| keeps_the_rest(old, new)).collect::<Vec<_>>()
        });
        let of_replicas = |after: &[Vec<i32>]| score(&layout, &before, after);
        assert_eq!(
            of_replicas(&after),
            best(&choices.collect::<Vec<_>>(), &mut Vec::new(), &of_replicas),
            "seed {seed}"
        );
        for (old, new) in before.iter().zip(&after) {
            assert!(keeps_the_rest(old, new), "seed {seed}");
            assert!(old == new || old.iter().any(|id| drained.contains(id)), "seed {seed}");
        }
    }
}

#[test]
fn a_second_rebalance_changes_nothing() {
    for seed in 0..60 {
        let layout = random_layout(&mut Rng::with_seed(seed), 7, 60);
        let once = plan(&layout, &REBALANCE).unwrap();
        for (old, new) in layout.partitions.values().zip(once.values()) {
            assert_eq!(BTreeSet::from_iter(new).len(), old.len(), "seed {seed}");
        }
        let layout = Layout { partitions: once, ..layout };
        assert_eq!(plan(&layout, &REBALANCE).unwrap(), layout.partitions, "seed {seed}");
    }
}

#[test]
fn new_brokers_get_their_share_of_ten_thousand_partitions_and_of_each_topic() {
    let on_three =
        |number: i32| (format!("t{}", number / 1000), (0..3).map(|it| (number + it) % 3 + 1).collect());
    let layout = layout(&[None; 5], (0..10_000).map(on_three));
    let after = plan(&layout, &REBALANCE).unwrap();

    assert_eq!(score(&layout, &lists(&layout.partitions), &lists(&after)).2, 12_000);
    assert!(tally(after.values().flatten()).values().all(|&replicas| replicas == 6000));
    assert!(tally(after.values().map(|it| it[0])).values().all(|&leaders| leaders == 2000));
    let by_topic = tally(after.iter().flat_map(|(partition, on)| on.iter().map(|id| (&partition.topic, id))));
    assert!(by_topic.values().all(|replicas| (540..=660).contains(replicas)), "{by_topic:?}");
}

#[test]
fn a_broker_that_is_down_can_be_drained_and_gets_nothing_from_another() {
    let layout = layout(&[None; 2], [("t".to_owned(), vec![3, 4]), ("t".to_owned(), vec![4, 1])]);
    assert_eq!(lists(&plan(&layout, &Goal::Drain([3].into())).unwrap()), [vec![2, 4], vec![4, 1]]);
}

#[test]
fn a_drain_never_lowers_the_number_of_replicas() {
    let layout = layout(&[None; 3], [("t".to_owned(), vec![1, 2, 3])]);
    let refusal = TooFewBrokers { partition: TopicPartition::new("t", 0), replicas: 3, brokers: 2 };
    assert_eq!(plan(&layout, &Goal::Drain([3].into())), Err(refusal));
}
