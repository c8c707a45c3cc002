//! The log directories, and the care that their logs need.

mod cleaner;
mod directory;
mod mover;
mod moves;
mod open;
mod upkeep;

pub(crate) use cleaner::clean_logs;
pub(crate) use directory::Directory;
pub(crate) use mover::move_replicas;
pub(crate) use moves::Moves;
pub(crate) use open::open;
pub(crate) use upkeep::{close, keep, write_checkpoints};
