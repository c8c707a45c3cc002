//! The facts of a run's transactions.

use std::ops::Range;

use crate::checker::Serial;
use crate::world::Time;

/// A topic and one of its partitions.
pub(crate) type Place = (&'static str, i32);

#[derive(Default)]
pub(crate) struct Ledger {
    pub transactions: Vec<Transaction>,
    /// By serial, which these count apart from the records outside transactions.
    pub records: Vec<Record>,
    /// The records of the compacted topic, by serials of their own.
    pub updates: Vec<Update>,
    pub readings: Vec<Reading>,
    /// In a storm that has been judged already.
    pub(in crate::checker) has_seen_loss: bool,
}

pub(crate) struct Transaction {
    /// Its producer, in words.
    pub by: String,
    pub began: Time,
    pub fate: Fate,
}

/// What a transaction's producer knows of its end.
#[derive(Clone, Copy)]
pub(crate) enum Fate {
    /// It is under way, abandoned or aborted.
    Unfinished,
    /// Every record was acknowledged before that.
    CommitAsked,
    Committed,
}

pub(crate) struct Record {
    pub transaction: usize,
    /// The input that this is the output of.
    pub source: Option<Serial>,
}

pub(crate) struct Update {
    pub transaction: usize,
    /// Once it is acknowledged.
    pub offset: Option<i64>,
}

/// What a `read_committed` consumer made of one fetch.
#[derive(Clone)]
pub(crate) struct Reading {
    pub place: Place,
    pub offsets: Range<i64>,
    pub serials: Vec<Serial>,
    pub node: i32,
    pub at: Time,
}

impl Ledger {
    /// When a record's transaction began.
    pub(crate) fn began(&self, serial: Serial) -> Time {
        self.transactions[self.records[serial].transaction].began
    }
}
