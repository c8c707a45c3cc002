//! Counts requests, their times and their errors. Each thread writes only to cache lines of its own.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;

use super::Fallible;

/// The upper bounds of the buckets. One more is for what takes longer.
pub const LATENCY_BOUNDS_MICROS: [u64; 16] = [
    100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000,
    2_500_000, 5_000_000, 30_000_000,
];
const BUCKETS: usize = LATENCY_BOUNDS_MICROS.len() + 1;

/// Above every key of Kafka's.
const APIS: usize = 96;
/// Pairs of an API and an error that one thread tells apart. A cluster sees some dozens in its life.
const ERROR_SLOTS: usize = 512;

pub(crate) struct Requests(Box<[Stripe]>);

/// Processors fetch cache lines in pairs.
#[repr(align(128))]
struct Stripe {
    apis: [Api; APIS],
    errors: [ErrorSlot; ERROR_SLOTS],
}

#[derive(Default)]
struct Api {
    requests: AtomicU64,
    request_bytes: AtomicU64,
    response_bytes: AtomicU64,
    micros: AtomicU64,
    buckets: [AtomicU64; BUCKETS],
}

#[derive(Default)]
struct ErrorSlot {
    /// The API's key and the code, or 0 while the slot is free.
    key: AtomicU64,
    count: AtomicU64,
}

pub struct ApiFigures {
    pub name: String,
    pub requests: u64,
    pub request_bytes: u64,
    pub response_bytes: u64,
    /// Of all answers together.
    pub time: Duration,
    pub buckets: [u64; BUCKETS],
    /// By Kafka's name of the error.
    pub errors: BTreeMap<String, u64>,
}

impl Requests {
    pub(super) fn new(threads: usize) -> Self {
        let stripe = |_| Stripe {
            apis: std::array::from_fn(|_| Api::default()),
            errors: std::array::from_fn(|_| ErrorSlot::default()),
        };
        Self((0..threads).map(stripe).collect())
    }

    /// The APIs of peers are not counted.
    pub(crate) fn note_request(&self, api_key: i16, bytes: usize) {
        if let Some(api) = self.own().apis.get(usize::from(api_key.cast_unsigned())) {
            api.requests.fetch_add(1, Relaxed);
            api.request_bytes.fetch_add(bytes as u64, Relaxed);
        }
    }

    pub(crate) fn note_answer<R: Fallible>(&self, response: &R::Response, bytes: usize, time: Duration) {
        const { assert!((R::KEY as usize) < APIS) };
        let (stripe, micros) = (self.own(), time.as_micros() as u64);
        let api = &stripe.apis[R::KEY as usize];
        api.response_bytes.fetch_add(bytes as u64, Relaxed);
        api.micros.fetch_add(micros, Relaxed);
        api.buckets[LATENCY_BOUNDS_MICROS.partition_point(|&bound| bound < micros)].fetch_add(1, Relaxed);
        R::each_code(response, |code| {
            if code != 0 {
                stripe.note_error(R::KEY, code);
            }
        });
    }

    /// Those of the APIs that have been asked.
    pub(super) fn read(&self) -> Vec<ApiFigures> {
        let asked = ApiKey::iter().filter(|&key| (key as usize) < APIS).map(|key| self.read_one(key));
        asked.filter(|api| api.requests > 0).collect()
    }

    fn read_one(&self, key: ApiKey) -> ApiFigures {
        let sum = |field: &dyn Fn(&Api) -> &AtomicU64| -> u64 {
            self.0.iter().map(|stripe| field(&stripe.apis[key as usize]).load(Relaxed)).sum()
        };
        let mut errors = BTreeMap::new();
        for (code, count) in self.0.iter().flat_map(|stripe| stripe.errors_of(key)) {
            *errors.entry(error_name(code)).or_default() += count;
        }
        ApiFigures {
            name: format!("{key:?}"),
            requests: sum(&|api| &api.requests),
            request_bytes: sum(&|api| &api.request_bytes),
            response_bytes: sum(&|api| &api.response_bytes),
            time: Duration::from_micros(sum(&|api| &api.micros)),
            buckets: std::array::from_fn(|index| sum(&|api| &api.buckets[index])),
            errors,
        }
    }

    fn own(&self) -> &Stripe {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Relaxed));
        let number = NUMBER.with(|number| *number);
        self.0.get(number).unwrap_or(&self.0[0])
    }
}

impl Stripe {
    #[cold]
    fn note_error(&self, api: ApiKey, code: i16) {
        let key = (api as u64) << 16 | u64::from(code.cast_unsigned());
        let takes = |slot: &&ErrorSlot| {
            slot.key.compare_exchange(0, key, Relaxed, Relaxed).map_or_else(|own| own == key, |_| true)
        };
        let (before, from) = self.errors.split_at(key as usize % ERROR_SLOTS);
        if let Some(slot) = from.iter().chain(before).find(takes) {
            slot.count.fetch_add(1, Relaxed);
        }
    }

    fn errors_of(&self, api: ApiKey) -> impl Iterator<Item = (i16, u64)> {
        let slots = self.errors.iter().map(|slot| (slot.key.load(Relaxed), slot.count.load(Relaxed)));
        slots
            .filter(move |&(key, _)| key != 0 && key >> 16 == api as u64)
            .map(|(key, count)| (key as i16, count))
    }
}

/// As in `UNKNOWN_TOPIC_OR_PARTITION`.
fn error_name(code: i16) -> String {
    let mut name = String::new();
    for letter in
        ResponseError::try_from_code(code).map(|error| format!("{error:?}")).unwrap_or_default().chars()
    {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_told_apart_and_summed_over_the_threads() {
        let requests = Requests::new(2);
        for (stripe, code) in requests.0.iter().flat_map(|stripe| (-1..120).map(move |code| (stripe, code))) {
            for api in [ApiKey::Produce, ApiKey::Fetch, ApiKey::Fetch].into_iter().filter(|_| code != 0) {
                stripe.note_error(api, code);
            }
        }

        let [produce, fetch] = [ApiKey::Produce, ApiKey::Fetch].map(|key| requests.read_one(key).errors);

        assert_eq!((produce["UNKNOWN_SERVER_ERROR"], fetch["NOT_LEADER_OR_FOLLOWER"]), (2, 4));
        assert!(fetch.len() == 120 && fetch.values().all(|&count| count == 4));
    }
}
