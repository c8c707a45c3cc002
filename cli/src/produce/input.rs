//! Standard input, cut into lines. It is read ahead while records are on their way.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 64;
const MAX_LINE_BYTES: usize = 64 << 20;

pub(crate) struct Input {
    chunks: mpsc::Receiver<io::Result<Bytes>>,
    is_one_line: bool,
    is_at_start: bool,
    /// Read, and not yet handed out.
    buffer: BytesMut,
    /// How much of the buffer has no line break.
    searched: usize,
    state: State,
}

#[derive(PartialEq, Eq)]
enum State {
    Open,
    Closed,
    Exhausted,
}

pub(super) enum Next {
    Line(Bytes),
    /// No more has arrived yet.
    Lull,
    End,
}

impl Input {
    pub(crate) fn lines() -> Self {
        let (sender, chunks) = mpsc::channel(CHUNKS_AHEAD);
        tokio::spawn(read_ahead(sender));
        Self {
            chunks,
            is_one_line: false,
            is_at_start: true,
            buffer: BytesMut::new(),
            searched: 0,
            state: State::Open,
        }
    }

    /// All of it as one line, even if it is empty.
    pub(super) fn whole() -> Self {
        Self { is_one_line: true, ..Self::lines() }
    }

    /// A line comes without its `\n` or `\r\n`. The last one need not have one.
    pub(super) async fn next(&mut self, may_wait: bool) -> Result<Next, String> {
        match self.next_as_read(may_wait).await? {
            Next::Line(line) if !self.is_one_line && std::mem::take(&mut self.is_at_start) => {
                without_mark(line).map(Next::Line)
            }
            other => Ok(other),
        }
    }

    async fn next_as_read(&mut self, may_wait: bool) -> Result<Next, String> {
        loop {
            if let Some(line) = self.take_line() {
                return Ok(Next::Line(line));
            }
            if self.state != State::Open {
                return Ok(self.take_rest());
            }
            if self.buffer.len() > MAX_LINE_BYTES {
                return Err(format!("it is longer than {MAX_LINE_BYTES} bytes. Split it"));
            }
            if !may_wait && self.chunks.is_empty() && !self.chunks.is_closed() {
                return Ok(Next::Lull);
            }
            match self
                .chunks
                .recv()
                .await
                .transpose()
                .map_err(|cause| format!("it cannot be read: {cause}"))?
            {
                Some(chunk) => self.buffer.extend_from_slice(&chunk),
                None => self.state = State::Closed,
            }
        }
    }

    fn take_line(&mut self) -> Option<Bytes> {
        let start = std::mem::replace(&mut self.searched, self.buffer.len());
        let len = start
            + self.buffer[start..].iter().position(|&byte| byte == b'\n').filter(|_| !self.is_one_line)?;
        let mut line = self.buffer.split_to(len).freeze();
        line.truncate(len - usize::from(line.ends_with(b"\r")));
        self.buffer.advance(1);
        self.searched = 0;
        Some(line)
    }

    fn take_rest(&mut self) -> Next {
        let has_rest = self.state == State::Closed && (self.is_one_line || !self.buffer.is_empty());
        (self.state, self.searched) = (State::Exhausted, 0);
        if has_rest { Next::Line(self.buffer.split().freeze()) } else { Next::End }
    }
}

/// A byte order mark belongs to the file, and not to its first record.
fn without_mark(line: Bytes) -> Result<Bytes, String> {
    match line[..] {
        [0xef, 0xbb, 0xbf, ..] => Ok(line.slice(3..)),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err("the input is UTF-16. Save it as UTF-8".to_owned()),
        _ => Ok(line),
    }
}

async fn read_ahead(sender: mpsc::Sender<io::Result<Bytes>>) {
    let mut stdin = tokio::io::stdin();
    loop {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let outcome = stdin.read_buf(&mut chunk).await;
        if matches!(outcome, Ok(0)) || sender.send(outcome.map(|_| chunk.into())).await.is_err() {
            return;
        }
    }
}
