//! The pieces of Avro's binary encoding.

use crate::schema::PayloadError;

type Result<T> = std::result::Result<T, PayloadError>;

/// Items that take no bytes are the only ones that a payload's size does not bound, and a consumer
/// would run out of memory on the 2^63 nulls that ten bytes can claim.
pub(super) const MAX_EMPTY_ITEMS: usize = 100_000;

/// What is left of a payload.
pub(super) struct Input<'a> {
    rest: &'a [u8],
    empty_items: usize,
}

/// A run of an array's items or a map's entries.
pub(super) struct Block {
    pub(super) count: usize,
    /// How much of the payload should be left after it, where it states its size.
    left_after: Option<usize>,
}

impl<'a> Input<'a> {
    pub(super) fn new(payload: &'a [u8]) -> Self {
        Self { rest: payload, empty_items: 0 }
    }

    pub(super) fn finish(&self) -> Result<()> {
        match self.rest.len() {
            0 => Ok(()),
            1 => Err(PayloadError::new("1 byte is left after the value")),
            left => Err(PayloadError::new(format_args!("{left} bytes are left after the value"))),
        }
    }

    #[inline]
    pub(super) fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(ends_early)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(ends_early)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    pub(super) fn long(&mut self) -> Result<i64> {
        self.zigzag::<64>()
    }

    #[inline]
    pub(super) fn int(&mut self) -> Result<i64> {
        self.zigzag::<32>()
    }

    #[inline]
    fn zigzag<const BITS: u32>(&mut self) -> Result<i64> {
        let (mut value, mut shift) = (0, 0);
        loop {
            let [byte] = self.array()?;
            if shift + 7 > BITS && byte >> (BITS - shift) != 0 {
                return Err(PayloadError::new(format_args!("a number has more than {BITS} bits")));
            }
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((value >> 1).cast_signed() ^ -(value & 1).cast_signed());
            }
            shift += 7;
        }
    }

    #[inline]
    pub(super) fn boolean(&mut self) -> Result<bool> {
        match self.array()? {
            [0] => Ok(false),
            [1] => Ok(true),
            [other] => Err(PayloadError::new(format_args!("the byte {other:#04x} is no boolean"))),
        }
    }

    #[inline]
    fn length(&mut self) -> Result<usize> {
        let length = self.long()?;
        usize::try_from(length)
            .map_err(|_| PayloadError::new(format_args!("the length {length} is negative")))
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    pub(super) fn string(&mut self) -> Result<&'a str> {
        utf8(self.bytes()?)
    }

    /// Most text is ASCII, and that is several times quicker to recognize than UTF-8 is.
    #[inline]
    pub(super) fn skip_string(&mut self) -> Result<()> {
        let bytes = self.bytes()?;
        if bytes.is_ascii() { Ok(()) } else { utf8(bytes).map(drop) }
    }

    /// One of an enum's symbols or a union's branches.
    #[inline]
    pub(super) fn choice<'s, T>(&mut self, choices: &'s [T], what: &str) -> Result<&'s T> {
        let index = self.int()?;
        usize::try_from(index).ok().and_then(|index| choices.get(index)).ok_or_else(|| {
            PayloadError::new(format_args!("there is no {what} {index}: the schema has {}", choices.len()))
        })
    }

    /// The next block, unless the array or map ends here.
    #[inline]
    pub(super) fn block(&mut self, has_empty_items: bool) -> Result<Option<Block>> {
        let signed = self.long()?;
        let count = usize::try_from(signed.unsigned_abs()).unwrap_or(usize::MAX);
        let size = if signed < 0 { Some(self.length()?) } else { None };
        let left_after =
            size.map(|size| self.rest.len().checked_sub(size).ok_or_else(ends_early)).transpose()?;
        if has_empty_items {
            self.empty_items = self.empty_items.saturating_add(count);
            if self.empty_items > MAX_EMPTY_ITEMS {
                return Err(PayloadError::new(format_args!(
                    "more than {MAX_EMPTY_ITEMS} items take no bytes"
                )));
            }
        }
        Ok((count > 0).then_some(Block { count, left_after }))
    }

    /// Readers skip a block by its size, so a wrong one misleads those that leave the field out.
    #[inline]
    pub(super) fn end_block(&self, block: &Block) -> Result<()> {
        if block.left_after.is_some_and(|left| left != self.rest.len()) {
            return Err(PayloadError::new("a block's items do not have the size that it states"));
        }
        Ok(())
    }
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| PayloadError::new("a string is not UTF-8"))
}

fn ends_early() -> PayloadError {
    PayloadError::new("the payload ends inside the value")
}

pub(super) fn put_long(out: &mut Vec<u8>, value: i64) {
    let mut rest = ((value << 1) ^ (value >> 63)).cast_unsigned();
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

pub(super) fn put_count(out: &mut Vec<u8>, count: usize) {
    put_long(out, count as i64);
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.extend_from_slice(bytes);
}
