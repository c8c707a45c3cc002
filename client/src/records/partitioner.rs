//! Chooses a record's partition as Kafka's Java producer does.

use std::hash::{BuildHasher, RandomState};

use crate::Topic;

/// Records without a key stay with one partition for this many bytes, so that their batches are full.
const STICKY_BYTES: usize = 256 << 10;

pub(super) struct Partitioner {
    sticky: usize,
    bytes_left: usize,
}

impl Partitioner {
    /// Starts anywhere, since many producers write only one record.
    pub(super) fn new() -> Self {
        Self { sticky: usize::from(RandomState::new().hash_one(()) as u16), bytes_left: 0 }
    }

    /// The topic has at least one partition.
    pub(super) fn choose(&mut self, topic: &Topic, key: Option<&[u8]>, bytes: usize) -> i32 {
        let count = topic.partitions.len();
        if let Some(key) = key {
            return ((murmur2(key) & 0x7fff_ffff) as usize % count) as i32;
        }
        let has_leader = |place: &usize| topic.partitions[place % count].leader.is_some();
        if self.bytes_left == 0 || !has_leader(&self.sticky) {
            self.sticky =
                (self.sticky + 1..=self.sticky + count).find(has_leader).unwrap_or(self.sticky) % count;
            self.bytes_left = STICKY_BYTES;
        }
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        topic.partitions[self.sticky % count].index
    }
}

/// Austin Appleby's MurmurHash2, with Kafka's seed.
fn murmur2(key: &[u8]) -> u32 {
    const SEED: u32 = 0x9747_b28c;
    const MULTIPLIER: u32 = 0x5bd1_e995;
    let (words, tail) = key.as_chunks();
    let mut hash = SEED ^ key.len() as u32;
    for word in words {
        let word = u32::from_le_bytes(*word).wrapping_mul(MULTIPLIER);
        hash = hash.wrapping_mul(MULTIPLIER) ^ (word ^ word >> 24).wrapping_mul(MULTIPLIER);
    }
    if !tail.is_empty() {
        let word = tail.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        hash = (hash ^ word).wrapping_mul(MULTIPLIER);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(MULTIPLIER);
    hash ^ hash >> 15
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Partition;

    #[test]
    fn keys_hash_as_in_java() {
        let hashes =
            ["21", "foobar", "a-little-bit-long-string", "abc"].map(|key| murmur2(key.as_bytes()) as i32);
        assert_eq!(hashes, [-973_932_308, -790_332_482, -985_981_536, 479_470_107]);
    }

    #[test]
    fn records_without_keys_take_turns_among_the_partitions_that_have_leaders() {
        let partition = |(index, leader)| Partition {
            index,
            leader,
            leader_epoch: 0,
            replicas: vec![1],
            in_sync: vec![1],
            offline: Vec::new(),
        };
        let partitions = [(0, Some(1)), (1, None), (2, Some(1))].map(partition).into();
        let topic = Topic { name: "t".to_owned(), id: None, is_internal: false, partitions };
        let mut partitioner = Partitioner::new();

        let chosen = [(); 4].map(|()| partitioner.choose(&topic, None, STICKY_BYTES / 2));

        assert!(chosen == [0, 0, 2, 2] || chosen == [2, 2, 0, 0], "{chosen:?}");
    }
}
