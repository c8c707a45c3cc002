//! The latest offset of each key in a stretch of the log, in bounded memory.
//!
//! A key is known by 128 bits of SipHash over a secret and the key, so no producer can choose two that collide.

use std::hash::{DefaultHasher, Hasher};

use ottla_protocol::Offset;

/// The table starts small and grows by this factor, so a few keys take little memory.
const GROWTH: usize = 8;
const MIN_SLOTS: usize = 16;

type Digest = [u64; 2];
/// A digest and the offset after its key's latest record, which is 0 in a free slot.
type Slot = [u64; 3];

pub(super) struct Keys {
    secret: u64,
    slots: Vec<Slot>,
    max_slots: usize,
    len: usize,
}

impl Keys {
    pub(super) fn new(max_bytes: usize, secret: u64) -> Self {
        // The last two tables exist together for a moment.
        let max_slots = (max_bytes / size_of::<Slot>() / (GROWTH + 1) * GROWTH).max(MIN_SLOTS);
        let mut keys = Self { secret, slots: Vec::new(), max_slots, len: 0 };
        keys.grow();
        keys
    }

    /// Notes a key's record, which is later than all before. False if there is no room for one more key.
    pub(super) fn insert(&mut self, key: &[u8], offset: Offset) -> bool {
        let digest = self.digest(key);
        let mut place = self.place_of(digest);
        if self.slots[place][2] == 0 {
            if self.is_crowded() {
                if self.slots.len() == self.max_slots {
                    return false;
                }
                self.grow();
                place = self.place_of(digest);
            }
            self.len += 1;
        }
        self.slots[place] = [digest[0], digest[1], offset.0.cast_unsigned() + 1];
        true
    }

    /// Whether the key has a later record.
    pub(super) fn is_superseded(&self, key: &[u8], offset: Offset) -> bool {
        self.len > 0 && self.slots[self.place_of(self.digest(key))][2] > offset.0.cast_unsigned() + 1
    }

    fn is_crowded(&self) -> bool {
        self.len >= self.slots.len() * 4 / 5
    }

    fn grow(&mut self) {
        let sizes = std::iter::successors(Some(self.max_slots), |slots| Some(slots / GROWTH));
        let larger = sizes.take_while(|&slots| slots >= MIN_SLOTS && slots > self.slots.len());
        let slots = vec![[0; 3]; larger.last().unwrap_or(self.max_slots)];
        for slot in std::mem::replace(&mut self.slots, slots).into_iter().filter(|slot| slot[2] != 0) {
            let place = self.place_of([slot[0], slot[1]]);
            self.slots[place] = slot;
        }
    }

    /// The digest's slot, or the free one that it would take.
    fn place_of(&self, digest: Digest) -> usize {
        let mut place = (digest[0] % self.slots.len() as u64) as usize;
        while self.slots[place][2] != 0 && self.slots[place][..2] != digest {
            place = if place + 1 == self.slots.len() { 0 } else { place + 1 };
        }
        place
    }

    fn digest(&self, key: &[u8]) -> Digest {
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(self.secret);
        hasher.write_usize(key.len());
        hasher.write(key);
        let first = hasher.finish();
        hasher.write_u8(0);
        [first, hasher.finish()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_stays_within_its_bytes_and_forgets_no_key_as_it_grows() {
        let mut keys = Keys::new(1 << 20, 7);
        let count =
            (0..).take_while(|&it: &i64| keys.insert(&it.to_be_bytes(), Offset(it + 1))).count() as i64;

        assert!(count > 30_000, "{count}");
        assert!(size_of_val(&keys.slots[..]) * (GROWTH + 1) / GROWTH <= 1 << 20);
        for key in 0..count {
            assert!(keys.is_superseded(&key.to_be_bytes(), Offset(key)));
            assert!(!keys.is_superseded(&key.to_be_bytes(), Offset(key + 1)));
        }
        assert!(!keys.is_superseded(b"unknown", Offset(0)));
        assert!(keys.insert(&0i64.to_be_bytes(), Offset(count + 1)), "a known key needs no room");
    }
}
