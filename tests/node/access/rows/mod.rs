//! The table. A row has the permissions that an API needs, a request, and where its response has the error.

mod admin;
mod groups;
mod newer_groups;
mod records;
mod transactions;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::*;
use uuid::Uuid;

use super::table::Target::{Cluster, Group, Topic, Transaction, Unused, UnusedGroup};
use super::table::{Row, Scene, is_too_early, row, row_at};
use crate::client::May::*;
use crate::client::*;
use crate::fixture::{wait_for, wait_until};

pub(super) fn rows() -> Vec<Row> {
    let families = [
        admin::connections,
        admin::settings,
        admin::cluster,
        admin::security,
        records::records,
        records::topics,
        groups::groups,
        groups::offsets,
        newer_groups::consumer_groups,
        newer_groups::share_groups,
        newer_groups::share_records,
        transactions::writing,
        transactions::watching,
    ];
    families.iter().flat_map(|family| family()).collect()
}

/// The code that stands for being left out of a listing.
fn unless_listed(is_listed: bool) -> i16 {
    if is_listed { 0 } else { ResourceNotFound.code() }
}
