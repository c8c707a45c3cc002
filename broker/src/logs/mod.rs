//! The log directories, and the care that their logs need.

mod directory;
mod open;
mod upkeep;

pub(crate) use directory::Directory;
pub(crate) use open::open;
pub(crate) use upkeep::{close, keep, write_checkpoints};
