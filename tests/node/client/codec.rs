//! The compression of a batch's records.

use std::io::{Read, Write};

use bytes::{Buf, BufMut};

const XERIAL_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const XERIAL_BLOCK_BYTES: usize = 32 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Codec {
    None,
    Gzip,
    /// In xerial's framing, as Java writes it.
    Snappy,
    /// One bare block, as librdkafka writes it.
    RawSnappy,
    Lz4,
    Zstd,
}

impl Codec {
    pub(crate) const COMPRESSING: [Self; 5] =
        [Self::Gzip, Self::Snappy, Self::RawSnappy, Self::Lz4, Self::Zstd];

    /// Its bits in a batch's attributes.
    pub(super) fn id(self) -> i16 {
        match self {
            Self::None => 0,
            Self::Gzip => 1,
            Self::Snappy | Self::RawSnappy => 2,
            Self::Lz4 => 3,
            Self::Zstd => 4,
        }
    }

    pub(super) fn identify(id: i16, payload: &[u8]) -> Self {
        match id {
            0 => Self::None,
            1 => Self::Gzip,
            2 if payload.starts_with(XERIAL_HEADER) => Self::Snappy,
            2 => Self::RawSnappy,
            3 => Self::Lz4,
            4 => Self::Zstd,
            _ => panic!("no codec has the id {id}"),
        }
    }

    pub(super) fn compress(self, plain: &[u8]) -> Vec<u8> {
        match self {
            Self::None => plain.to_vec(),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Self::Snappy => compress_xerial(plain),
            Self::RawSnappy => snap::raw::Encoder::new().compress_vec(plain).unwrap(),
            Self::Lz4 => {
                let frame = lz4_flex::frame::FrameInfo::new().block_size(lz4_flex::frame::BlockSize::Max64KB);
                let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(frame, Vec::new());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Self::Zstd => zstd::encode_all(plain, 1).unwrap(),
        }
    }

    pub(super) fn inflate(self, payload: &[u8]) -> Vec<u8> {
        match self {
            Self::None => payload.to_vec(),
            Self::Gzip => read_to_end(flate2::read::GzDecoder::new(payload)),
            Self::Snappy => inflate_xerial(payload),
            Self::RawSnappy => snap::raw::Decoder::new().decompress_vec(payload).unwrap(),
            Self::Lz4 => read_to_end(lz4_flex::frame::FrameDecoder::new(payload)),
            Self::Zstd => zstd::decode_all(payload).unwrap(),
        }
    }
}

fn compress_xerial(plain: &[u8]) -> Vec<u8> {
    let mut payload = XERIAL_HEADER.to_vec();
    for chunk in plain.chunks(XERIAL_BLOCK_BYTES) {
        let block = Codec::RawSnappy.compress(chunk);
        payload.put_u32(block.len() as u32);
        payload.put_slice(&block);
    }
    payload
}

fn inflate_xerial(payload: &[u8]) -> Vec<u8> {
    let mut blocks = &payload[XERIAL_HEADER.len()..];
    let mut plain = Vec::new();
    while !blocks.is_empty() {
        let length = blocks.get_u32() as usize;
        plain.extend(Codec::RawSnappy.inflate(&blocks.copy_to_bytes(length)));
    }
    plain
}

fn read_to_end(mut reader: impl Read) -> Vec<u8> {
    let mut plain = Vec::new();
    reader.read_to_end(&mut plain).unwrap();
    plain
}
