//! The guard and the codec must read every request alike. These tests run over every served version.

use bytes::BufMut;
use fastrand::Rng;
use kafka_protocol::messages::{ApiKey, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Message};

use super::*;
use crate::varint;
use crate::wire::shape::{Field, Kind};

const CASES_PER_VERSION: u64 = 100;
/// The guard charges for none of: an error's text, an old version's copy, a shared buffer's counter.
const UNCHARGED_BYTES: usize = 256;
/// Nor for the one tagged field that stands for what a new version adds.
const ADDED_FIELDS_BYTES: usize = 512;

/// Writes a random request of a shape, as the codec would: known tags first, then the others in order.
struct Sampler {
    rng: Rng,
    version: i16,
    is_flexible: bool,
}

impl Sampler {
    fn new<R: Api>(version: i16, seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), version, is_flexible: R::CODEC.shape.is_flexible(version) }
    }

    fn body<R: Api>(&mut self) -> Vec<u8> {
        let mut out = BytesMut::new();
        self.fields(&mut out, R::CODEC.shape.fields);
        out.into()
    }

    fn fields(&mut self, out: &mut BytesMut, fields: &[Field]) {
        let version = self.version;
        let mut tagged = Vec::new();
        for field in fields.iter().filter(|field| field.versions.contains(&version)) {
            match field.tag {
                None => self.value(out, &field.kind),
                Some(tag) if self.rng.bool() => {
                    let mut value = BytesMut::new();
                    self.value(&mut value, &field.kind);
                    tagged.push((tag, value));
                }
                Some(_) => {}
            }
        }
        if self.is_flexible {
            tagged.extend((200..200 + self.rng.u32(..3)).map(|tag| (tag, BytesMut::from("unknown"))));
            varint::put_unsigned(out, tagged.len() as u64);
            for (tag, value) in tagged {
                varint::put_unsigned(out, tag.into());
                varint::put_unsigned(out, value.len() as u64);
                out.put(value);
            }
        }
    }

    fn value(&mut self, out: &mut BytesMut, kind: &Kind) {
        let len = self.rng.usize(..4);
        match *kind {
            Kind::Fixed(1) => out.put_u8(self.rng.u8(..2)),
            Kind::Fixed(size) => out.extend((0..size).map(|_| self.rng.u8(..))),
            Kind::Text => write::string(out, Some(&"é".repeat(len * len * 10)), self.is_flexible).unwrap(),
            Kind::Data => {
                write::length(out, Some(len), self.is_flexible);
                out.put_bytes(0xff, len);
            }
            Kind::Array(element) => {
                write::length(out, Some(len), self.is_flexible);
                (0..len).for_each(|_| self.value(out, element));
            }
            Kind::Struct(fields) | Kind::Element { fields, .. } => self.fields(out, fields),
            Kind::NullableStruct(_) if len == 0 => out.put_i8(-1),
            Kind::NullableStruct(fields) => {
                out.put_i8(1);
                self.fields(out, fields);
            }
        }
    }

    fn mutate(&mut self, body: &mut Vec<u8>) {
        let position = self.rng.usize(..=body.len());
        let any_byte = self.rng.u8(..);
        let byte = self.rng.choice([0, 1, 2, 0x7f, 0x80, 0xff, any_byte]).unwrap();
        match self.rng.u8(..8) {
            0 => body.truncate(position),
            1 => body.insert(position, byte),
            2 => *body = (0..self.rng.usize(..40)).map(|_| self.rng.u8(..)).collect(),
            _ => body.iter_mut().skip(position).take(self.rng.usize(1..4)).for_each(|it| *it = byte),
        }
    }
}

fn cases<R: Api>() -> impl Iterator<Item = (i16, u64)> {
    R::VERSIONS.flat_map(|version| (0..CASES_PER_VERSION).map(move |seed| (version, seed)))
}

#[test]
fn every_version_of_the_codec_is_served() {
    struct Check;
    impl Visitor for Check {
        fn visit<R: Api + Request>(&mut self) {
            let (served, codec) = (<R as Api>::VERSIONS, <R as Message>::VERSIONS);
            assert_eq!(<R as Api>::KEY as i16, <R as Request>::KEY);
            // Its later versions are those that only Kafka's brokers send.
            let newest = if <R as Api>::KEY == ApiKey::AddPartitionsToTxn { 3 } else { codec.max };
            assert!(*served.start() <= codec.min && *served.end() >= newest, "{:?}", <R as Api>::KEY);
        }
    }
    for_each_api(&mut Check);
}

#[test]
fn what_fits_a_shape_is_decoded_without_loss() {
    struct Check;
    impl Visitor for Check {
        fn visit<R: Api + Request + PartialEq + Debug>(&mut self) {
            for (version, seed) in cases::<R>() {
                let body = Sampler::new::<R>(version, seed).body::<R>();
                let request: R = decode_body(version, &body).unwrap();
                if (<R as Message>::VERSIONS.min..=<R as Message>::VERSIONS.max).contains(&version) {
                    let mut again = Vec::new();
                    request.encode(&mut again, version).unwrap();
                    assert_eq!(again, body, "{:?} version {version}, seed {seed}", <R as Api>::KEY);
                }
            }
        }
    }
    for_each_api(&mut Check);
}

#[test]
fn what_passes_the_guard_takes_the_codec_the_same_bytes_and_no_more_memory() {
    struct Check;
    impl Visitor for Check {
        fn visit<R: Api>(&mut self) {
            for (version, seed) in cases::<R>() {
                let mut sampler = Sampler::new::<R>(version, seed);
                let mut body = sampler.body::<R>();
                for _ in 0..4 {
                    assert_guarded::<R>(
                        version,
                        &body,
                        &format!("{:?} version {version}, seed {seed}", R::KEY),
                    );
                    sampler.mutate(&mut body);
                }
            }
        }
    }
    for_each_api(&mut Check);
}

fn assert_guarded<R: Api>(version: i16, body: &[u8], case: &str) {
    let guard = |budget| guard::check(&R::CODEC.shape, version, body, budget);
    let mut verdict = Ok(0);
    assert_eq!(allocation_counter::measure(|| verdict = guard(BUDGET)).count_total, 0, "{case}");
    let Ok(len) = verdict else { return };

    let mut unread = Bytes::copy_from_slice(&body[..len]);
    let mut decoded = None;
    let heap = allocation_counter::measure(|| decoded = Some((R::CODEC.decode)(&mut unread, version)));
    match decoded.unwrap() {
        Ok(_) => assert!(unread.is_empty(), "{case}"),
        // The guard leaves only nulls and UTF-8 to the codec.
        Err(error) => {
            let reason = error.to_string();
            assert!(reason.contains("(-1)") || reason.contains("utf-8"), "{case}: {reason}");
            return;
        }
    }
    let copy = match R::KEY.valid_versions() {
        codec if version < codec.min => len,
        codec if version > codec.max => len + ADDED_FIELDS_BYTES,
        _ => 0,
    };
    if let Some(too_little) = (heap.bytes_max as usize).checked_sub(UNCHARGED_BYTES + copy) {
        assert_eq!(guard(too_little), Err(guard::Refusal::OverBudget), "{case}");
    }
}

#[test]
fn every_response_has_the_header_that_its_version_calls_for() {
    struct Check;
    impl Visitor for Check {
        fn visit<R: Api<Response: Default> + Request>(&mut self) {
            let codec = <R as Message>::VERSIONS;
            for version in codec.min..=codec.max.min(*<R as Api>::VERSIONS.end()) {
                let mut frame = BytesMut::new();
                encode::<R>(&mut frame, 7, version, &Default::default()).unwrap();
                let mut rest = &frame[4..];
                let header_version = <R as Api>::KEY.response_header_version(version);
                assert_eq!(ResponseHeader::decode(&mut rest, header_version).unwrap().correlation_id, 7);
                <R as Request>::Response::decode(&mut rest, version).unwrap();
                assert!(rest.is_empty(), "{:?} version {version}", <R as Api>::KEY);
            }
        }
    }
    for_each_api(&mut Check);
}
