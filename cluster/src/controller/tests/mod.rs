//! The controller's behaviour, mostly as transcripts: what was asked, the answer, and what changed.

mod answers;
mod brokers;
mod cluster;
mod elections;
mod in_sync;
mod invariants;
mod moves;
mod placement;
mod reassignments;
mod settings;
mod story;
mod topics;
