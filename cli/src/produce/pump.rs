//! Moves lines from standard input to a producer. What has arrived is written at once, as one batch.

use std::fmt;

use bytes::Bytes;
use ottla_client::{NewRecord, Producer, Written};
use serde::Serialize;

use super::input::{Input, Next};
use crate::error::Error;
use crate::output::count;

/// What the brokers have acknowledged.
#[derive(Serialize)]
pub(crate) struct Summary {
    topic: String,
    records: u64,
    /// By index.
    partitions: Vec<Tally>,
}

#[derive(Serialize)]
struct Tally {
    partition: i32,
    records: u64,
    /// Both are unknown once the topic has dropped some of the records as duplicates.
    first_offset: Option<i64>,
    last_offset: Option<i64>,
}

/// Runs to the input's end. At a bad line it stops, with all the lines before it written.
pub(crate) async fn run(
    producer: Producer,
    input: Input,
    parse: impl FnMut(Bytes) -> Result<Option<NewRecord>, String>,
) -> Result<Summary, Error> {
    let summary = Summary { topic: producer.topic().to_owned(), records: 0, partitions: Vec::new() };
    let mut pump = Pump { producer, input, parse, line_number: 1, summary };
    loop {
        let unwritten_from = pump.line_number;
        let gathered = pump.gather().await;
        let flushed = pump.producer.flush().await;
        pump.producer.take_written().into_iter().for_each(|written| pump.summary.add(written));
        let problem = match (flushed, gathered) {
            (Ok(()), Ok(More::Perhaps)) => continue,
            (Ok(()), Ok(More::None)) => return Ok(pump.summary),
            (Ok(()), Err(problem)) => format!("line {}: {problem}", pump.line_number),
            (Err(error), _) => format!(
                "{error}\nFrom line {unwritten_from} on, some lines are not written, or not known to be."
            ),
        };
        return Err(Error::Usage(format!("{problem}\n{}", pump.summary)));
    }
}

struct Pump<P> {
    producer: Producer,
    input: Input,
    parse: P,
    line_number: u64,
    summary: Summary,
}

enum More {
    Perhaps,
    None,
}

impl<P: FnMut(Bytes) -> Result<Option<NewRecord>, String>> Pump<P> {
    /// Waits for one line, and takes those that are there after it.
    async fn gather(&mut self) -> Result<More, String> {
        let first = self.line_number;
        while !self.producer.is_full() {
            let line = match self.input.next(self.line_number == first).await? {
                Next::Line(line) => line,
                Next::Lull => break,
                Next::End => return Ok(More::None),
            };
            if let Some(record) = (self.parse)(line)? {
                self.producer.push(record).map_err(|error| error.to_string())?;
            }
            self.line_number += 1;
        }
        Ok(More::Perhaps)
    }
}

impl Summary {
    fn add(&mut self, Written { partition, offset, count }: Written) {
        let place =
            self.partitions.binary_search_by_key(&partition, |it| it.partition).unwrap_or_else(|place| {
                self.partitions.insert(
                    place,
                    Tally { partition, records: 0, first_offset: Some(offset), last_offset: None },
                );
                place
            });
        let tally = &mut self.partitions[place];
        tally.records += count as u64;
        tally.first_offset = tally.first_offset.filter(|_| offset >= 0);
        tally.last_offset = tally.first_offset.map(|_| offset + count as i64 - 1);
        self.records += count as u64;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Produced {} to {:?}", count(self.records, "record"), self.topic)?;
        match &self.partitions[..] {
            [] => write!(f, "."),
            all if all.iter().any(|it| it.first_offset.is_none()) => {
                write!(f, ", which dropped at least one as a duplicate.")
            }
            [Tally { partition, records: 1, first_offset: Some(offset), .. }] => {
                write!(f, ", partition {partition}, at offset {offset}.")
            }
            [Tally { partition, first_offset: Some(first), last_offset: Some(last), .. }] => {
                write!(f, ", partition {partition}, at offsets {first} to {last}.")
            }
            several => write!(f, ", in {} partitions.", several.len()),
        }
    }
}
