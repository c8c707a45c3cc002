//! Spreads things evenly over brokers with the fewest moves. The things are partitions' replicas, or their leaders.
//!
//! It is a minimum-cost flow on a graph of the brokers alone. An edge says that some partition may give up one
//! broker for the other, and costs the move that this makes or saves. Each partition starts in its cheapest
//! placement, and load is then shifted along cheapest paths, which keeps the whole as cheap as its loads allow.
//! Paths matter where racks bar the direct way.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How many equally cheap partitions are compared, to find one whose topic gains by the move.
const CANDIDATES: usize = 16;

/// One partition's need. Brokers are numbered from 0.
pub(super) struct Demand {
    pub(super) topic: usize,
    pub(super) count: usize,
    /// Where it is now, and so can stay for nothing.
    pub(super) current: Vec<usize>,
    /// Where it must stay.
    pub(super) pinned: Vec<usize>,
    /// Where else it may be. With `pinned`, these are at least `count`.
    pub(super) allowed: Vec<usize>,
}

/// Gives each demand its brokers: first as evenly over the racks as it can be, then with the loads as even as
/// they can be, and then with the fewest moves. `racks` has a number for each broker.
pub(super) fn spread(demands: &[Demand], racks: &[usize]) -> Vec<Vec<usize>> {
    let mut state = Spread {
        demands,
        racks,
        placed: vec![Vec::new(); demands.len()],
        loads: vec![0; racks.len()],
        topic_loads: BTreeMap::new(),
        edges: vec![vec![BTreeSet::new(); racks.len()]; racks.len()],
    };
    for demand in 0..demands.len() {
        state.place(demand, state.cheapest_placement(demand));
    }
    while let Some(path) = state.improvement() {
        state.shift_along(&path);
    }
    state.placed
}

/// A partition that can move along an edge. The cheapest come first, and then the topics are mixed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    cost: i8,
    shuffled: u16,
    demand: u32,
}

struct Spread<'a> {
    demands: &'a [Demand],
    racks: &'a [usize],
    placed: Vec<Vec<usize>>,
    loads: Vec<i64>,
    /// By topic and broker.
    topic_loads: BTreeMap<(usize, usize), i64>,
    /// By the broker that is given up, and the one that is taken.
    edges: Vec<Vec<BTreeSet<Offer>>>,
}

/// The best way to a broker. Of equally cheap ones the shortest wins, and that is what makes it safe for one
/// partition to move along two edges of a path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    cost: i64,
    edges: usize,
    previous: usize,
}

impl Spread<'_> {
    fn cheapest_placement(&self, demand: usize) -> Vec<usize> {
        let Demand { topic, count, current, pinned, allowed } = &self.demands[demand];
        let mut chosen = pinned.clone();
        for _ in pinned.len()..*count {
            let best = allowed.iter().filter(|it| !chosen.contains(it)).min_by_key(|&&it| {
                (
                    self.in_rack_of(it, &chosen),
                    !current.contains(&it),
                    self.topic_load(*topic, it),
                    self.loads[it],
                )
            });
            chosen.extend(best);
        }
        chosen
    }

    fn in_rack_of(&self, broker: usize, brokers: &[usize]) -> usize {
        brokers.iter().filter(|&&it| self.racks[it] == self.racks[broker]).count()
    }

    fn topic_load(&self, topic: usize, broker: usize) -> i64 {
        self.topic_loads.get(&(topic, broker)).copied().unwrap_or(0)
    }

    fn place(&mut self, demand: usize, brokers: Vec<usize>) {
        for (from, to, offer) in self.offers(demand) {
            self.edges[from][to].remove(&offer);
        }
        self.add_load(demand, -1);
        self.placed[demand] = brokers;
        self.add_load(demand, 1);
        for (from, to, offer) in self.offers(demand) {
            self.edges[from][to].insert(offer);
        }
    }

    fn add_load(&mut self, demand: usize, change: i64) {
        for &broker in &self.placed[demand] {
            self.loads[broker] += change;
            *self.topic_loads.entry((self.demands[demand].topic, broker)).or_default() += change;
        }
    }

    /// The exchanges of one broker for another that leave a partition as well spread over the racks as it is.
    fn offers(&self, demand: usize) -> Vec<(usize, usize, Offer)> {
        let (Demand { current, pinned, allowed, .. }, placed) = (&self.demands[demand], &self.placed[demand]);
        // The golden ratio scatters neighbours, which are partitions of one topic.
        let shuffled = (demand as u16).wrapping_mul(40_503);
        let mut offers = Vec::new();
        for &from in placed.iter().filter(|it| !pinned.contains(it)) {
            let beside = self.in_rack_of(from, placed);
            for &to in allowed.iter().filter(|it| !placed.contains(it)) {
                if self.racks[to] == self.racks[from] || self.in_rack_of(to, placed) < beside {
                    let cost = i8::from(current.contains(&from)) - i8::from(current.contains(&to));
                    offers.push((from, to, Offer { cost, shuffled, demand: demand as u32 }));
                }
            }
        }
        offers
    }

    /// A path that evens the loads out, or leaves them as even and saves a move. It ends first.
    fn improvement(&self) -> Option<Vec<usize>> {
        let mut sources: Vec<_> = (0..self.loads.len()).collect();
        sources.sort_by_key(|&it| Reverse(self.loads[it]));
        let lightest = self.loads.iter().min()?;
        sources.into_iter().take_while(|&it| self.loads[it] > *lightest).find_map(|source| {
            let ways = self.ways_from(source);
            let ends = ways.iter().enumerate().filter_map(|(end, way)| Some((self.loads[end], (*way)?, end)));
            let (load, way, end) = ends.min()?;
            let is_better = (load + 1, way.cost) < (self.loads[source], 0);
            let back = |&it: &usize| ways[it].filter(|_| it != source).map(|way| way.previous);
            is_better.then(|| std::iter::successors(Some(end), back).collect())
        })
    }

    /// Bellman and Ford's, since undoing a move has a negative cost. No cycle has.
    fn ways_from(&self, source: usize) -> Vec<Option<Way>> {
        let mut ways = vec![None; self.loads.len()];
        ways[source] = Some(Way { cost: 0, edges: 0, previous: source });
        let mut changed = BTreeSet::from([source]);
        while let Some(from) = changed.pop_first() {
            let Some(so_far) = ways[from] else { continue };
            for (to, offers) in self.edges[from].iter().enumerate() {
                let Some(offer) = offers.first() else { continue };
                let way = Way {
                    cost: so_far.cost + i64::from(offer.cost),
                    edges: so_far.edges + 1,
                    previous: from,
                };
                if ways[to].is_none_or(|known: Way| (way.cost, way.edges) < (known.cost, known.edges)) {
                    ways[to] = Some(way);
                    changed.insert(to);
                }
            }
        }
        ways
    }

    fn shift_along(&mut self, path: &[usize]) {
        let steps = path.windows(2).filter_map(|it| Some((self.mover(it[1], it[0])?, it[1], it[0])));
        for (demand, from, to) in steps.collect::<Vec<_>>() {
            let exchanged = self.placed[demand].iter().map(|&it| if it == from { to } else { it });
            self.place(demand, exchanged.collect());
        }
    }

    fn mover(&self, from: usize, to: usize) -> Option<usize> {
        let offers = &self.edges[from][to];
        let cost = offers.first()?.cost;
        let cheapest = offers.iter().take_while(|it| it.cost == cost).take(CANDIDATES);
        cheapest.map(|it| it.demand as usize).min_by_key(|&demand| {
            let topic = self.demands[demand].topic;
            self.topic_load(topic, to) - self.topic_load(topic, from)
        })
    }
}
