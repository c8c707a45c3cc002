//! Kafka's variable-length integers: seven bits to a byte, the lowest first.

/// Reads at most `max_len` bytes. Bits beyond 64 are dropped, as Java drops them.
#[inline(always)]
fn read(mut next_byte: impl FnMut() -> Option<u8>, max_len: u32) -> Option<u64> {
    let mut value = 0;
    for index in 0..max_len {
        let byte = next_byte()?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[inline(always)]
pub(crate) fn read_u32(next_byte: impl FnMut() -> Option<u8>) -> Option<u32> {
    read(next_byte, 5)?.try_into().ok()
}

#[inline(always)]
pub(crate) fn read_i32(next_byte: impl FnMut() -> Option<u8>) -> Option<i32> {
    let zigzag = read_u32(next_byte)?;
    Some((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
}

#[inline(always)]
pub(crate) fn read_i64(next_byte: impl FnMut() -> Option<u8>) -> Option<i64> {
    let zigzag = read(next_byte, 10)?;
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

pub(crate) fn put_unsigned(out: &mut impl bytes::BufMut, mut value: u64) {
    while value >= 0x80 {
        out.put_u8(value as u8 | 0x80);
        value >>= 7;
    }
    out.put_u8(value as u8);
}

pub(crate) fn put_signed(out: &mut impl bytes::BufMut, value: i64) {
    put_unsigned(out, zigzag(value));
}

/// How many bytes [`put_signed`] writes.
pub(crate) fn signed_len(value: i64) -> usize {
    (zigzag(value) | 1).ilog2() as usize / 7 + 1
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}
