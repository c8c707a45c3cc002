//! The partitions of all topics that have the same subscribers. Any of them can go to any of those, so they
//! are balanced by count alone. Most groups have a single pool.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::{iter, mem};

use ottla_protocol::PartitionId;

use super::Audience;
use crate::records::Partitions;

/// A subscriber is known here by its seat, its place among the pool's subscribers.
pub(super) struct Pool<'a> {
    subscribers: &'a [usize],
    /// How many members each partition is to have.
    copies: usize,
    /// By seat. The last is the first to move.
    holdings: Vec<Vec<PartitionId>>,
    free: Vec<PartitionId>,
}

/// The pools, in which members hold all of their previous partitions that they may. Those with the fewest
/// subscribers come first, since they have the least choice.
pub(super) fn gather<'a>(
    topics: &'a [Audience],
    previous: &[&Partitions],
    copies: impl Fn(usize, usize) -> usize,
) -> Vec<Pool<'a>> {
    let mut alike = BTreeMap::<_, Vec<&Audience>>::new();
    for topic in topics {
        alike.entry((topic.subscribers.len(), topic.subscribers.as_slice())).or_default().push(topic);
    }
    let mut claims = BTreeMap::<PartitionId, Vec<usize>>::new();
    for (member, partitions) in previous.iter().enumerate() {
        partitions.iter().for_each(|&partition| claims.entry(partition).or_default().push(member));
    }
    let pools = alike.into_iter().map(|((members, subscribers), topics)| {
        let copies = copies(members, topics.iter().map(|topic| topic.partitions).sum());
        let mut pool = Pool { subscribers, copies, holdings: vec![Vec::new(); members], free: Vec::new() };
        for partition in topics.into_iter().flat_map(Audience::partitions) {
            pool.add(partition, claims.get(&partition).map_or(&[], Vec::as_slice));
        }
        // A member that has too many then gives up some of each topic, not one whole topic.
        pool.holdings.iter_mut().for_each(|held| held.sort_by_key(|partition| partition.index));
        pool
    });
    pools.collect()
}

impl Pool<'_> {
    fn add(&mut self, partition: PartitionId, claimants: &[usize]) {
        let mut wanted = self.copies;
        for seat in
            claimants.iter().filter_map(|it| self.subscribers.binary_search(it).ok()).take(self.copies)
        {
            self.holdings[seat].push(partition);
            wanted -= 1;
        }
        self.free.extend(iter::repeat_n(partition, wanted));
    }

    /// `loads` counts each member's partitions.
    pub(super) fn add_loads(&self, loads: &mut [usize]) {
        for (&member, held) in self.subscribers.iter().zip(&self.holdings) {
            loads[member] += held.len();
        }
    }

    fn seats_by_load(&self, loads: &[usize]) -> impl Iterator<Item = (usize, usize)> {
        self.subscribers.iter().enumerate().map(|(seat, &member)| (loads[member], seat))
    }

    fn may_take(&self, seat: usize, partition: &PartitionId) -> bool {
        self.copies == 1 || !self.holdings[seat].contains(partition)
    }

    /// Gives each free partition to the member that has the fewest.
    pub(super) fn hand_out(&mut self, loads: &mut [usize]) {
        let mut lightest: BinaryHeap<_> = self.seats_by_load(loads).map(Reverse).collect();
        let free = mem::take(&mut self.free);
        for copies in free.chunk_by(PartialEq::eq) {
            let (partition, mut wanted, mut asked) = (copies[0], copies.len(), Vec::new());
            while wanted > 0
                && let Some(Reverse((_, seat))) = lightest.pop()
            {
                if self.may_take(seat, &partition) {
                    self.holdings[seat].push(partition);
                    loads[self.subscribers[seat]] += 1;
                    wanted -= 1;
                }
                asked.push(Reverse((loads[self.subscribers[seat]], seat)));
            }
            lightest.extend(asked);
        }
    }

    /// Moves partitions from the members that have the most to those that have the fewest, while that brings
    /// them closer. Returns how many moved.
    pub(super) fn even_out(&mut self, loads: &mut [usize]) -> usize {
        let holders = self.seats_by_load(loads).filter(|&(_, seat)| !self.holdings[seat].is_empty());
        let mut heaviest: BinaryHeap<_> = holders.collect();
        let most = heaviest.peek().map_or(0, |&(load, _)| load);
        let mut lightest: BTreeSet<_> =
            self.seats_by_load(loads).filter(|&(load, _)| load + 1 < most).collect();
        let mut moves = 0;
        // The least load only rises and the greatest only falls, so no giver becomes a taker, nor the reverse.
        while let (Some((most, giver)), Some((least, taker))) = (heaviest.pop(), lightest.pop_first())
            && least + 1 < most
            && let Some(place) = self.holdings[giver].iter().rposition(|it| self.may_take(taker, it))
        {
            let partition = self.holdings[giver].remove(place);
            self.holdings[taker].push(partition);
            (loads[self.subscribers[giver]], loads[self.subscribers[taker]]) = (most - 1, least + 1);
            heaviest.extend((!self.holdings[giver].is_empty()).then_some((most - 1, giver)));
            lightest.insert((least + 1, taker));
            moves += 1;
        }
        moves
    }

    /// By member.
    pub(super) fn into_holdings(self) -> impl Iterator<Item = (usize, Vec<PartitionId>)> {
        self.subscribers.iter().copied().zip(self.holdings)
    }
}
