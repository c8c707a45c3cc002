//! Share groups at their partitions' leaders.
//!
//! A member's `session` names partitions. For each, its `group` has a `queue`: the window, which `open` took over
//! from the group's coordinator. A fetch `gather`s records from the queues, and an acknowledgement settles them.
//! Neither is answered before the group's `keeper` has had the change committed, with all others since its last save.

mod dead_letters;
mod gather;
mod group;
mod keeper;
mod lag;
mod open;
mod queue;
mod scan;
mod session;
mod state;

use std::time::Duration;

pub(crate) use self::dead_letters::{Post, Sponsor};
pub(crate) use self::gather::{Appetite, Delivery, gather};
pub(crate) use self::lag::{FindEnds, find_ends};
pub(crate) use self::queue::Ticket;
pub(crate) use self::session::{MAX_SESSION_PARTITIONS, Session, Sessions, Tether};
pub(crate) use self::state::{Act, CheckGroup, MAX_ENTRIES_AT_ONCE, act};

/// Between tries while a coordinator is moving.
const RETRY_PAUSE: Duration = Duration::from_millis(50);
