//! `kafka-consumer-groups.sh`.

use clap::{ArgGroup, Parser};
use ottla_client::{Client, Group, GroupKind, GroupListing, GroupPartition, Member};

use super::columns;
use super::reset_offsets::{self, Reset};
use super::server::Server;
use crate::error::Error;
use crate::output::{self, for_each, note, or_dash, report_failures, safe};

const STATES: [&str; 7] =
    ["Stable", "Empty", "PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling", "Dead"];

/// List, describe, reset and delete consumer groups
#[derive(Parser)]
#[command(name = "kafka-consumer-groups.sh", version, group = ArgGroup::new("action").required(true))]
#[command(group = ArgGroup::new("groups"), group = ArgGroup::new("view").conflicts_with_all(["delete", "reset_offsets"]))]
pub(super) struct Flags {
    #[command(flatten)]
    server: Server,
    #[arg(long, group = "action")]
    list: bool,
    #[arg(long, group = "action", requires = "groups")]
    describe: bool,
    #[arg(long, group = "action", requires = "groups")]
    delete: bool,
    /// Show where the offsets would move, and with --execute move them
    #[arg(long, group = "action", requires_all = ["groups", "topics", "target"])]
    reset_offsets: bool,
    /// A group's name (repeatable)
    #[arg(long, group = "groups")]
    group: Vec<String>,
    #[arg(long, group = "groups")]
    all_groups: bool,
    /// Describe the offsets and the lag, which is the default
    #[arg(long, group = "view")]
    offsets: bool,
    /// Describe the members
    #[arg(long, group = "view")]
    members: bool,
    /// Show the state. With --list, only groups in the states that follow, if any do
    #[arg(long, group = "view", num_args = 0.., value_delimiter = ',', value_parser = STATES, ignore_case = true)]
    state: Option<Vec<String>>,
    #[command(flatten)]
    reset: Reset,
}

pub(super) async fn run(flags: Flags) -> Result<(), Error> {
    let client = flags.server.client()?;
    if flags.list {
        return list(consumer_groups(&client).await?, flags.state.as_deref());
    }
    let mut names = flags.group.clone();
    if flags.all_groups {
        names.extend(consumer_groups(&client).await?.into_iter().map(|group| group.name));
    }
    if flags.reset_offsets {
        return reset_offsets::run(&client, &names, &flags.reset).await;
    }
    if flags.delete {
        return delete(&client, &names).await;
    }
    let groups: Vec<_> = client.describe_groups(&names).await?.into_values().collect();
    let reported = report_failures(&groups);
    for group in groups.iter().flatten() {
        match describe(&client, group, &flags).await {
            Err(Error::ClosedPipe) => break,
            described => described?,
        }
    }
    reported
}

async fn consumer_groups(client: &Client) -> Result<Vec<GroupListing>, Error> {
    let mut groups = client.groups().await?;
    groups.retain(|group| {
        matches!(group.kind, GroupKind::Classic | GroupKind::Consumer)
            && matches!(group.protocol_type.as_str(), "" | "consumer")
    });
    Ok(groups)
}

fn list(mut groups: Vec<GroupListing>, states: Option<&[String]>) -> Result<(), Error> {
    let Some(states) = states else {
        return output::print(groups.iter().map(|group| safe(&group.name) + "\n").collect::<String>());
    };
    groups.retain(|group| states.is_empty() || states.iter().any(|it| it.eq_ignore_ascii_case(&group.state)));
    let width = groups.iter().map(|group| group.name.chars().count()).fold(15, usize::max) + 10;
    columns::print("", [("GROUP", width), ("STATE", 0)], groups.into_iter().map(|it| [it.name, it.state]))
}

async fn delete(client: &Client, names: &[String]) -> Result<(), Error> {
    let outcomes = for_each(names, async |name| client.delete_group(name).await.map(|()| safe(name))).await;
    let deleted: Vec<_> = outcomes.iter().flatten().map(|name| format!("'{name}'")).collect();
    if deleted.is_empty() {
        return report_failures(&outcomes);
    }
    let deleted = deleted.join(", ");
    let printed =
        output::print(format_args!("Deletion of requested consumer groups ({deleted}) was successful."));
    report_failures(&outcomes).and(printed)
}

async fn describe(client: &Client, group: &Group, flags: &Flags) -> Result<(), Error> {
    match group.state.as_str() {
        "Stable" => {}
        "Empty" => note(format_args!("\nConsumer group '{}' has no active members.", safe(&group.name))),
        _ => note(format_args!("\nWarning: Consumer group '{}' is rebalancing.", safe(&group.name))),
    }
    match (flags.members, &flags.state) {
        (true, _) => members(group),
        (_, Some(_)) => state(client, group).await,
        _ => offsets(group),
    }
}

fn offsets(group: &Group) -> Result<(), Error> {
    let row = |it: &GroupPartition| {
        let member = group.members.iter().find(|member| Some(&member.id) == it.member.as_ref());
        let [id, host, client_id] = who(member);
        let [committed, end, lag] = [it.committed, it.end, it.lag].map(or_dash);
        [
            group.name.clone(),
            it.topic.clone(),
            it.partition.to_string(),
            committed,
            end,
            lag,
            id,
            host,
            client_id,
        ]
    };
    let columns = [
        ("GROUP", 15),
        ("TOPIC", 15),
        ("PARTITION", 10),
        ("CURRENT-OFFSET", 15),
        ("LOG-END-OFFSET", 15),
        ("LAG", 15),
        ("CONSUMER-ID", 15),
        ("HOST", 15),
        ("CLIENT-ID", 0),
    ];
    columns::print_unless_empty(columns, group.partitions.iter().map(row).collect())
}

fn members(group: &Group) -> Result<(), Error> {
    let row = |member: &Member| {
        let [id, host, client_id] = who(Some(member));
        [group.name.clone(), id, host, client_id, member.assignment.len().to_string()]
    };
    let columns = [("GROUP", 15), ("CONSUMER-ID", 15), ("HOST", 15), ("CLIENT-ID", 15), ("#PARTITIONS", 0)];
    if group.members.iter().all(|member| member.instance_id.is_none()) {
        return columns::print_unless_empty(columns, group.members.iter().map(row).collect());
    }
    let static_row = |member: &Member| {
        let [name, id, host, client_id, partitions] = row(member);
        [name, id, member.instance_id.clone().unwrap_or_default(), host, client_id, partitions]
    };
    let [name, id, host, client_id, partitions] = columns;
    let columns = [name, id, ("GROUP-INSTANCE-ID", 17), host, client_id, partitions];
    columns::print_unless_empty(columns, group.members.iter().map(static_row).collect())
}

async fn state(client: &Client, group: &Group) -> Result<(), Error> {
    let brokers = client.cluster().await?.brokers;
    let address = brokers.iter().find(|broker| broker.id == group.coordinator).map(|broker| broker.address());
    let row = [
        group.name.clone(),
        format!("{}  ({})", or_dash(address), group.coordinator),
        or_dash(group.assignor.as_ref()),
        group.state.clone(),
        group.members.len().to_string(),
    ];
    let columns = [
        ("GROUP", 15),
        ("COORDINATOR (ID)", 25),
        ("ASSIGNMENT-STRATEGY", 20),
        ("STATE", 20),
        ("#MEMBERS", 0),
    ];
    columns::print_unless_empty(columns, vec![row])
}

fn who(member: Option<&Member>) -> [String; 3] {
    [member.map(|it| &it.id), member.map(|it| &it.host), member.map(|it| &it.client_id)].map(or_dash)
}
