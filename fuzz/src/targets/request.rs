//! The request guard, and the decoder behind it. The input is a frame without its length.
//!
//! What passes the guard decodes within its budget, and passes again once it is written back.

use bytes::{BufMut, Bytes};
use kafka_protocol::protocol::{Message, Request};
use ottla_protocol::wire::{self, Api, ConsumerSubscription, RequestHeader, Visitor};

use crate::Target;

pub(crate) const TARGET: Target = Target { name: "request", seeds, check };

/// Small enough for an input to reach.
const BUDGET: usize = 8 << 10;
/// The guard charges for neither an error's text nor the fields that a new version adds.
const UNCHARGED_BYTES: usize = 1 << 10;
/// An old or a new version is first rewritten, into a buffer that may double.
const COPIES: usize = 3;

fn check(input: &[u8]) {
    let mut rest = Bytes::copy_from_slice(input);
    let Ok(header) = wire::read_header(&mut rest) else { return };
    check_group_payloads(&rest);
    wire::for_each_api(&mut Frame { header, rest });
}

struct Frame {
    header: RequestHeader,
    rest: Bytes,
}

impl Visitor for Frame {
    fn visit<R: Api + Request>(&mut self) {
        let Self { header, rest } = self;
        if header.api_key != <R as Request>::KEY {
            return;
        }
        let mut decoded = None;
        let heap =
            allocation_counter::measure(|| decoded = wire::decode::<R>(header, rest.clone(), BUDGET).ok());
        let allowed = BUDGET + UNCHARGED_BYTES + COPIES * rest.len();
        assert!(heap.bytes_max <= allowed as u64, "{header:?} took {} bytes", heap.bytes_max);

        let Some(written) = decoded.and_then(|request| write(&request, header.version)) else { return };
        let again = wire::decode::<R>(header, written.clone(), usize::MAX).unwrap();
        assert_eq!(write(&again, header.version), Some(written));
    }
}

/// What follows the client's id, in a version that the codec has.
fn write<R: Api + Request>(request: &R, version: i16) -> Option<Bytes> {
    let has_header_tags = <R as Api>::KEY.request_header_version(version) == 2;
    let mut rest = vec![0; has_header_tags.into()];
    request.encode(&mut rest, version).ok().map(|()| rest.into())
}

/// The broker looks into these too, where a request carries them as data.
fn check_group_payloads(payload: &[u8]) {
    if let Some(subscription) = ConsumerSubscription::read(payload) {
        assert_eq!(wire::subscribed_topics(payload), Some(subscription.topics));
    }
    if let Some((assigned, _)) = wire::read_assignment(payload) {
        assert_eq!(wire::read_assignment(&wire::write_assignment(0, &assigned)).unwrap().0, assigned);
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Seeds(Vec::new());
    wire::for_each_api(&mut seeds);
    seeds.0
}

struct Seeds(Vec<Vec<u8>>);

impl Visitor for Seeds {
    fn visit<R: Api + Request + Default>(&mut self) {
        let codec = <R as Message>::VERSIONS;
        for version in <R as Api>::VERSIONS {
            let mut frame = Vec::new();
            frame.put_i16(<R as Request>::KEY);
            frame.put_i16(version);
            frame.put_slice(b"\0\0\0\x07\0\x04fuzz");
            frame.extend(write(&R::default(), version.clamp(codec.min, codec.max)).unwrap_or_default());
            // What follows a body is ignored, and is there for an array that grows.
            frame.extend([0, 1, 1, 0].into_iter().chain([0; 12]).cycle().take(64));
            self.0.push(frame);
        }
    }
}
