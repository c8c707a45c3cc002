//! Gzip, of one member or several, read a little at a time.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use super::{BatchError, Codec, RATION_BYTES};

/// Made anew for each batch: its state costs little beside inflating even a small one.
pub(super) struct Decoder<'a>(Box<MultiGzDecoder<Rationed<'a>>>);

impl<'a> Decoder<'a> {
    pub(super) fn new(body: &'a [u8]) -> Self {
        Self(Box::new(MultiGzDecoder::new(Rationed { rest: body, ration: RATION_BYTES })))
    }

    pub(super) fn unread_len(&self) -> usize {
        self.0.get_ref().rest.len()
    }

    pub(super) fn next_block(&mut self, room: &mut [u8]) -> Result<Option<usize>, BatchError> {
        self.0.get_mut().ration = RATION_BYTES;
        match self.0.read(room) {
            Ok(len) => Ok((len > 0).then_some(len)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Some(0)),
            Err(error) => Err(Codec::Gzip.invalid(error)),
        }
    }
}

/// Interrupts the decoder, which would pass over any number of empty members and blocks in one read.
struct Rationed<'a> {
    rest: &'a [u8],
    ration: usize,
}

impl BufRead for Rationed<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ration == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        Ok(&self.rest[..self.ration.min(self.rest.len())])
    }

    fn consume(&mut self, len: usize) {
        self.rest = &self.rest[len..];
        self.ration -= len;
    }
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}
