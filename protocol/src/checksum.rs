//! CRC-32C, the checksum of record batches and of Ottla's own files.

use crc_fast::{CrcAlgorithm, Digest};

pub fn crc32c(bytes: &[u8]) -> u32 {
    crc_fast::crc32_iscsi(bytes)
}

/// The checksum of the bytes that gave `crc`, with these after them.
pub fn crc32c_append(crc: u32, bytes: &[u8]) -> u32 {
    // A checksum is its state, inverted.
    let mut digest = Digest::new_with_init_state(CrcAlgorithm::Crc32Iscsi, (!crc).into());
    digest.update(bytes);
    digest.finalize() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_another_implementation_at_any_length_alignment_and_split() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = (0..20_000).map(|_| rng.u8(..)).collect();
        for len in (0..1100).chain([4096, 16_383]) {
            let bytes = &noise[rng.usize(..64)..][..len];
            let (head, tail) = bytes.split_at(rng.usize(..=len));
            assert_eq!([crc32c(bytes), crc32c_append(crc32c(head), tail)], [crc32c::crc32c(bytes); 2]);
        }
    }
}
