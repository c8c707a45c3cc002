//! What a fetch is made of: the session that says where to look, and the reads that follow.

mod budget;
mod cache;
mod reads;
mod session;

pub(crate) use budget::ReplyBudget;
pub(crate) use cache::{Resumed, SessionCache};
pub(crate) use reads::read;
pub(crate) use session::{Reader, Report, Session, Sighting, Wanted};
