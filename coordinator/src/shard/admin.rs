//! DescribeGroups, ListGroups and DeleteGroups.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_groups_response::DescribedGroup;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{GroupId, ListGroupsRequest};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::image::Image;

use super::GroupShard;
use super::membership::Membership;
use crate::progress::{self, Progress};
use crate::records::Kind;
use crate::{Caller, Step};

/// The DescribeGroups version from which a missing group is an error, and not only "Dead".
const GROUP_NOT_FOUND_VERSION: i16 = 6;

impl GroupShard {
    pub fn describe(&self, caller: Caller, group_id: &GroupId) -> DescribedGroup {
        let problem = match self.groups.get(group_id.as_str()).map(|group| &group.membership) {
            Some(Membership::Classic(group)) => return group.described(),
            Some(Membership::Assigned(_)) => "is not a classic group",
            None => "not found",
        };
        let dead = DescribedGroup::default().with_group_id(group_id.clone()).with_group_state("Dead".into());
        if caller.version < GROUP_NOT_FOUND_VERSION {
            return dead;
        }
        dead.with_error_code(ResponseError::GroupIdNotFound.code())
            .with_error_message(Some(format!("Group {} {problem}.", group_id.as_str()).into()))
    }

    pub fn list(&self, request: &ListGroupsRequest) -> Vec<ListedGroup> {
        // The filters may be long, so they are read once for each type and state, and not for each group.
        let mut verdicts = BTreeMap::new();
        let mut is_wanted = |names @ (kind, state)| {
            let passes_both = || passes(&request.types_filter, kind) && passes(&request.states_filter, state);
            *verdicts.entry(names).or_insert_with(passes_both)
        };
        let groups = self.groups.values().map(|group| &group.membership);
        groups.filter(|group| is_wanted(group.names())).map(Membership::listed).collect()
    }

    /// That of the group which follows one by name, or of the first.
    pub fn progress_after(&self, name: Option<&str>, image: &Image) -> Option<Progress> {
        let (name, group) = self.groups.range::<str, _>(progress::after(name)).next()?;
        Some(Progress {
            name: name.clone(),
            is_share: group.membership.kind() == Some(Kind::Share),
            members: Some(group.membership.member_count()),
            offsets: group.offsets.current(image).map(|(id, offset)| (id, offset, 0)).collect(),
        })
    }

    /// Deletes an empty group with its offsets.
    pub fn delete(&mut self, step: &mut Step, group_id: &GroupId) -> Result<(), ResponseError> {
        let id = group_id.as_str();
        let group = self.groups.get(id).ok_or(ResponseError::GroupIdNotFound)?;
        if !group.membership.is_empty() {
            return Err(ResponseError::NonEmptyGroup);
        }
        // The group goes last, so that a crash between two batches leaves something to delete again.
        let tombstones = group.offsets.delete_all(id).chain(group.membership.tombstones()).collect();
        self.remove_on_request(step, tombstones)?;
        tracing::info!("Deleted the group {id:?}");
        Ok(())
    }
}

fn passes(filter: &[StrBytes], name: &str) -> bool {
    filter.is_empty() || filter.iter().any(|wanted| wanted.trim().eq_ignore_ascii_case(name))
}
