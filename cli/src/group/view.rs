//! What there is to know of groups: a line for each, or all about one.

use std::collections::BTreeMap;

use ottla_client::{Client, Group, GroupListing, Member, Result};
use serde::Serialize;

use crate::output::{self, Table, or_dash};

#[derive(Serialize)]
pub(super) struct Summary {
    #[serde(flatten)]
    listing: GroupListing,
    /// These are unknown for a group that the caller may list and not describe.
    members: Option<usize>,
    lag: Option<i64>,
}

pub(super) async fn list(client: &Client) -> Result<Vec<Summary>> {
    let listings = client.groups().await?;
    let names: Vec<_> = listings.iter().map(|listing| listing.name.clone()).collect();
    let described = client.describe_groups(&names).await?;
    let summaries = listings.into_iter().map(|listing| {
        let group = described.get(&listing.name).and_then(|group| group.as_ref().ok());
        Summary { listing, members: group.map(|it| it.members.len()), lag: group.and_then(|it| it.lag) }
    });
    Ok(summaries.collect())
}

pub(super) fn table(groups: &[Summary]) -> Table {
    let rows = groups.iter().map(|Summary { listing: it, members, lag }| {
        [it.name.clone(), it.kind.to_string(), it.state.clone(), or_dash(*members), or_dash(*lag)]
    });
    Table::new(["NAME", "KIND", "STATE", "MEMBERS", "LAG"]).with_rows(rows)
}

pub(super) fn description(group: &Group) -> String {
    let summary = Table::fields([
        ("NAME", group.name.clone()),
        ("KIND", group.kind.to_string()),
        ("STATE", group.state.clone()),
        ("COORDINATOR", group.coordinator.to_string()),
        ("ASSIGNOR", or_dash(group.assignor.as_ref())),
        ("MEMBERS", group.members.len().to_string()),
        ("LAG", or_dash(group.lag)),
    ]);
    let partitions = (!group.partitions.is_empty()).then(|| partitions_table(group));
    let members = (!group.members.is_empty()).then(|| members_table(&group.members));
    [Some(summary), partitions, members].into_iter().flatten().map(|table| format!("{table}\n\n")).collect()
}

fn partitions_table(group: &Group) -> Table {
    let rows = group.partitions.iter().map(|it| {
        let [committed, start, end, lag] = [it.committed, it.start, it.end, it.lag].map(or_dash);
        [it.topic.clone(), it.partition.to_string(), committed, start, end, lag, or_dash(it.member.as_ref())]
    });
    Table::new(["TOPIC", "PARTITION", "COMMITTED", "START", "END", "LAG", "MEMBER"]).with_rows(rows)
}

fn members_table(members: &[Member]) -> Table {
    let rows = members.iter().map(|it| {
        let host = it.host.trim_start_matches('/').to_owned();
        [it.id.clone(), or_dash(it.instance_id.as_ref()), it.client_id.clone(), host, assignment(it)]
    });
    Table::new(["MEMBER", "INSTANCE", "CLIENT", "HOST", "ASSIGNMENT"]).with_rows(rows)
}

/// As in `orders:0,1 refunds:0`.
fn assignment(member: &Member) -> String {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    member.assignment.iter().for_each(|it| topics.entry(&it.topic).or_default().push(it.partition));
    let topics = topics.into_iter().map(|(topic, indexes)| format!("{topic}:{}", output::list(indexes)));
    topics.collect::<Vec<_>>().join(" ")
}
