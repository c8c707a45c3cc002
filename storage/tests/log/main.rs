//! The log through its public interface, on the fake disk unless a test says otherwise.

#![allow(clippy::unwrap_used, reason = "the fixtures are test code too")]

mod appends;
mod compaction;
mod cost;
mod damage;
mod dedup;
mod directory;
mod faults;
mod fixture;
mod formats;
mod model;
mod moves;
mod producers;
mod reads;
mod recovery;
mod replication;
mod retention;
mod transactions;
