//! `kafka-consumer-groups.sh --reset-offsets`.

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use ottla_client::{Client, Position, Seek, SeekPlan};

use super::columns;
use crate::error::Error;
use crate::group::seek::{self, Selection};
use crate::output::{for_each, note, report_failures};
use crate::position;

#[derive(Args)]
#[command(group = ArgGroup::new("topics"), group = ArgGroup::new("target"))]
#[group(conflicts_with_all = ["list", "describe", "delete"])]
pub(super) struct Reset {
    /// A topic, or some of its partitions, as in orders:0,2 (repeatable)
    #[arg(long, group = "topics")]
    topic: Vec<Selection>,
    #[arg(long, group = "topics")]
    all_topics: bool,
    #[arg(long, group = "target")]
    to_earliest: bool,
    #[arg(long, group = "target")]
    to_latest: bool,
    #[arg(long, group = "target", value_name = "OFFSET")]
    to_offset: Option<i64>,
    #[arg(long, group = "target", value_name = "COUNT", allow_negative_numbers = true)]
    shift_by: Option<i64>,
    /// As in 2026-03-01T09:00:00.000, in UTC unless it has a zone
    #[arg(long, group = "target", value_name = "TIME", value_parser = datetime)]
    to_datetime: Option<Position>,
    /// Go back by a duration such as PT15M
    #[arg(long, group = "target", value_name = "DURATION", value_parser = duration)]
    by_duration: Option<Position>,
    #[arg(long, conflicts_with = "dry_run")]
    execute: bool,
    #[arg(long)]
    dry_run: bool,
}

impl Reset {
    fn seek(&self) -> Seek {
        let edge = if self.to_earliest { Position::Start } else { Position::End };
        let position = self.to_offset.map(Position::Offset).or(self.to_datetime).or(self.by_duration);
        self.shift_by.map_or(Seek::To(position.unwrap_or(edge)), Seek::By)
    }
}

pub(super) async fn run(client: &Client, groups: &[String], reset: &Reset) -> Result<(), Error> {
    if !reset.execute && !reset.dry_run {
        note("WARN: Nothing is changed without --execute.");
    }
    let outcomes = for_each(groups, async |group| {
        let plan = seek::plan(client, group, &reset.topic, reset.seek()).await?;
        if reset.execute {
            client.seek(&plan).await?;
        }
        Ok(plan)
    });
    let outcomes = outcomes.await;
    let columns = [("GROUP", 15), ("TOPIC", 15), ("PARTITION", 10), ("NEW-OFFSET", 0)];
    let printed = columns::print_unless_empty(columns, outcomes.iter().flatten().flat_map(rows).collect());
    report_failures(&outcomes).and(printed)
}

fn rows(plan: &SeekPlan) -> impl Iterator<Item = [String; 4]> {
    plan.moves
        .iter()
        .map(|it| [plan.group.clone(), it.topic.clone(), it.partition.to_string(), it.to.to_string()])
}

fn datetime(text: &str) -> Result<Position, &'static str> {
    let time = text.parse().or_else(|_| format!("{text}Z").parse::<Timestamp>());
    time.map(|time| Position::Time(time.as_millisecond())).or(Err("write it as in 2026-03-01T09:00:00.000"))
}

fn duration(text: &str) -> Result<Position, &'static str> {
    position::parse(&format!("@-{text}")).or(Err("write it as in PT15M or P1DT12H"))
}
