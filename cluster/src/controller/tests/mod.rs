//! The controller's behaviour, mostly as transcripts: what was asked, the answer, and what changed.

mod answers;
mod brokers;
mod placement;
mod settings;
mod story;
mod topics;
