//! Reads a batch's records one after another, straight from its bytes or through a codec.

use super::compression::Inflater;
use super::record::{Fields, Outline, Source};
use super::{BatchError, Codec};

/// A sequence of records. `None` means that the next one is missing or malformed.
pub(super) trait Reader {
    /// Passes over the next record, in constant memory however large it is.
    fn next_outline(&mut self) -> Option<Outline>;
    fn next_record(&mut self) -> Option<Fields<&[u8]>>;
    fn is_at_end(&mut self) -> bool;
}

impl Reader for &[u8] {
    #[inline(always)]
    fn next_outline(&mut self) -> Option<Outline> {
        Fields::split_off(self).map(Fields::outline)
    }

    fn next_record(&mut self) -> Option<Fields<&[u8]>> {
        Fields::split_off(self)
    }

    fn is_at_end(&mut self) -> bool {
        self.is_empty()
    }
}

/// The records of a compressed batch, inflated a chunk at a time.
pub(super) struct InflatingReader<'a> {
    inflater: Inflater<'a>,
    /// How much of the inflater's chunk has been read.
    position: usize,
    /// Joins the parts of a record that spans chunks.
    joined: Vec<u8>,
    /// Why the chunks ended early. It explains the malformed record that the reader's user then sees.
    failure: Option<BatchError>,
}

impl<'a> InflatingReader<'a> {
    /// Lets `read` take records from `body`, and returns its result with the number of bytes inflated.
    pub(super) fn run<T>(
        codec: Codec,
        body: &'a [u8],
        max_inflated_bytes: usize,
        read: impl FnOnce(&mut Self) -> Result<T, BatchError>,
    ) -> Result<(T, usize), BatchError> {
        let inflater = Inflater::new(codec, body, max_inflated_bytes)?;
        let mut reader = Self { inflater, position: 0, joined: Vec::new(), failure: None };
        let result = read(&mut reader);
        match reader.failure {
            Some(failure) => Err(failure),
            None => Ok((result?, reader.inflater.inflated_bytes())),
        }
    }

    fn unread(&self) -> &[u8] {
        &self.inflater.chunk()[self.position..]
    }

    /// Makes sure that something is unread.
    fn fill(&mut self) -> Option<()> {
        if self.unread().is_empty() && self.failure.is_none() {
            self.position = 0;
            self.failure = self.inflater.advance().err();
        }
        (!self.unread().is_empty()).then_some(())
    }

    fn next_byte(&mut self) -> Option<u8> {
        self.fill()?;
        self.position += 1;
        Some(self.inflater.chunk()[self.position - 1])
    }

    fn next_length(&mut self) -> Option<usize> {
        crate::varint::read_i32(|| self.next_byte())?.try_into().ok()
    }

    /// Hands the next `len` bytes to `visit`, in as many parts as it takes.
    fn consume(&mut self, mut len: usize, mut visit: impl FnMut(&[u8])) -> Option<()> {
        while len > 0 {
            self.fill()?;
            let part = len.min(self.unread().len());
            visit(&self.unread()[..part]);
            self.position += part;
            len -= part;
        }
        Some(())
    }

    #[cold]
    fn next_outline_across_chunks(&mut self) -> Option<Outline> {
        let left = self.next_length()?;
        Fields::parse(Passing { reader: self, left })
    }
}

impl Reader for InflatingReader<'_> {
    #[inline(always)]
    fn next_outline(&mut self) -> Option<Outline> {
        let chunk = self.inflater.chunk();
        let mut unread = &chunk[self.position..];
        let Some(outline) = unread.next_outline() else {
            return self.next_outline_across_chunks();
        };
        self.position = chunk.len() - unread.len();
        Some(outline)
    }

    fn next_record(&mut self) -> Option<Fields<&[u8]>> {
        let len = self.next_length()?;
        if len <= self.unread().len() {
            self.position += len;
            return Fields::parse(&self.inflater.chunk()[self.position - len..self.position]);
        }
        // This grows as bytes arrive, not to the length that the record claims.
        let mut joined = std::mem::take(&mut self.joined);
        joined.clear();
        self.consume(len, |part| joined.extend_from_slice(part))?;
        self.joined = joined;
        Fields::parse(&self.joined[..])
    }

    fn is_at_end(&mut self) -> bool {
        self.fill().is_none()
    }
}

/// One record that streams by and is not kept.
struct Passing<'r, 'a> {
    reader: &'r mut InflatingReader<'a>,
    left: usize,
}

impl Source for Passing<'_, '_> {
    type Span = ();

    fn byte(&mut self) -> Option<u8> {
        self.left = self.left.checked_sub(1)?;
        self.reader.next_byte()
    }

    fn span(&mut self, len: usize) -> Option<()> {
        self.left = self.left.checked_sub(len)?;
        self.reader.consume(len, |_| ())
    }

    fn rest(&self) {}

    fn is_exhausted(&self) -> bool {
        self.left == 0
    }
}
