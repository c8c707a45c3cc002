//! The record browser's reading: bounded scans in either direction, and records made fit to show.

mod content;
mod lane;
mod lens;
mod scan;

pub(crate) use self::lane::{Order, Span};
pub(crate) use self::lens::{Full, Lens};
pub(crate) use self::scan::{Page, scan};
