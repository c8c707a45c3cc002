//! What a partition's leader asks of a transaction's coordinator.

mod admit;

pub(crate) use self::admit::{Admission, admit};
