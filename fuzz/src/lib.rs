//! Fuzz targets for the parsers that Ottla has of its own. `tests/README.md` says how to run them.

#![expect(clippy::unwrap_used, reason = "a panic is how a target reports")]

mod input;
mod targets;

use self::targets::*;

pub const TARGETS: &[Target] = &[
    request::TARGET,
    batch::TARGET,
    segments::TARGET,
    metadata_log::TARGET,
    properties::TARGET,
    settings::TARGET,
    jaas::TARGET,
    scram::TARGET,
    schema::AVRO,
    schema::PROTOBUF,
    schema::JSON,
];

/// Without a sanitizer libFuzzer sees only resident memory, and so misses a huge buffer that is never filled.
const MAX_HEAP_BYTES: u64 = 256 << 20;

pub struct Target {
    pub name: &'static str,
    /// Good inputs for the fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Panics if an input breaks an invariant.
    check: fn(&[u8]),
}

impl Target {
    pub fn run(&self, input: &[u8]) {
        let heap = allocation_counter::measure(|| (self.check)(input));
        assert!(heap.bytes_max <= MAX_HEAP_BYTES, "the input took {} bytes of memory", heap.bytes_max);
    }
}
