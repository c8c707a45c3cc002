//! `ottla group`. The doc comments here are its help.

pub(crate) mod seek;
mod view;

use clap::{Args, Subcommand};
use ottla_client::{Client, Position, Seek};
use serde::Serialize;

use self::seek::Selection;
use crate::confirm::Consent;
use crate::connection::Connection;
use crate::error::Error;
use crate::output::{self, Format, for_each};
use crate::position;
use crate::runtime::block_on;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// List the classic, consumer and share groups, with their lag
    #[command(visible_alias = "ls")]
    List,
    /// Show a group's members, and its offset and lag in each partition
    Describe { group: String },
    /// Move the offsets of a group that has no members
    Seek(Move),
    /// Delete groups that have no members, with their offsets
    Delete(Delete),
}

#[derive(Args)]
struct Move {
    group: String,
    #[command(flatten)]
    target: Target,
    /// Only this topic, or some of its partitions (repeatable) [default: all that the group has offsets for]
    #[arg(short, long = "topic", alias = "topics", value_name = "TOPIC[:0,1]")]
    topics: Vec<Selection>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Target {
    /// start, end, an offset, -N before the end, or a time such as @-15m or @2026-03-01T09:00
    #[arg(long, value_name = "POSITION", allow_hyphen_values = true, value_parser = position::parse)]
    to: Option<Position>,
    /// So many offsets ahead, or back if negative
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    by: Option<i64>,
}

#[derive(Args)]
struct Delete {
    #[arg(required = true, value_name = "GROUP")]
    groups: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
struct Deleted {
    name: String,
    status: &'static str,
}

pub(crate) fn run(Arguments { action, format, connection }: Arguments) -> Result<(), Error> {
    let client = &connection.client()?;
    block_on(async {
        match action {
            Action::List => format.print(&view::list(client).await?[..], view::table),
            Action::Describe { group } => format.print(&client.group(&group).await?, view::description),
            Action::Seek(seek) => seek.run(client, format).await,
            Action::Delete(delete) => delete.run(client, format).await,
        }
    })
}

impl Move {
    async fn run(self, client: &Client, format: Format) -> Result<(), Error> {
        let target = self.target.to.map_or(Seek::By(self.target.by.unwrap_or(0)), Seek::To);
        let plan = seek::plan(client, &self.group, &self.topics, target).await?;
        if !self.dry_run {
            self.consent.ask(format_args!("{}\nMove group {:?} so?", seek::table(&plan), plan.group))?;
            client.seek(&plan).await?;
        }
        format.print(&plan, |plan| match (self.dry_run, self.consent.yes) {
            (true, _) => format!("{}\nNothing was changed.", seek::table(plan)),
            (false, true) => format!("{}\nMoved group {:?}.", seek::table(plan), plan.group),
            (false, false) => format!("Moved group {:?}.", plan.group),
        })
    }
}

impl Delete {
    async fn run(self, client: &Client, format: Format) -> Result<(), Error> {
        let names: Vec<_> = self.groups.iter().map(|name| format!("{name:?}")).collect();
        let groups = output::count(names.len(), "group");
        self.consent.ask(format_args!("Delete {groups} ({}) with all offsets?", names.join(", ")))?;
        let delete = async |name: &str| {
            client.delete_group(name).await.map(|()| Deleted { name: name.to_owned(), status: "deleted" })
        };
        format.report(for_each(&self.groups, delete).await, |it| format!("Deleted group {:?}.", it.name))
    }
}
