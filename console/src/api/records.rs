//! A page of a topic's records, one record in full, and its bytes.

use std::collections::BTreeMap;

use axum::Extension;
use axum::extract::Query;
use axum::http::header;
use axum::response::IntoResponse;
use ottla_client::{At, Client, Isolation, Position, ReadOptions, Record, Topic, TopicPartition};
use serde::{Deserialize, Serialize};

use super::cluster::led_partitions;
use super::exact::Offset;
use super::{Answer, Exact, Failure, Json};
use crate::Visitor;
use crate::records::{self, Full, Lens, Order, Page, Span};

type Offsets = BTreeMap<i32, i64>;

#[derive(Deserialize)]
pub(super) struct Search {
    topic: String,
    partition: Option<i32>,
    filter: String,
    committed_only: bool,
    newest_first: bool,
    from: Lower,
    /// Exclusive. A partition that is not named goes to its end.
    #[serde(default)]
    until: BTreeMap<i32, Offset>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Lower {
    Start,
    Offset(Offset),
    Time(i64),
    Offsets(BTreeMap<i32, Offset>),
}

#[derive(Serialize)]
pub(super) struct Found {
    #[serde(flatten)]
    page: Page,
    /// Where a tail goes on from.
    ends: Offsets,
    /// How many partitions were left out, for want of a leader that answers.
    unreachable: usize,
}

pub(super) async fn scan(
    Extension(visitor): Extension<Visitor>,
    Json(search): Json<Search>,
) -> Answer<Found> {
    let client = visitor.impatient();
    let topic = chosen_partitions(&client, &search).await?;
    let led: Vec<_> = led_partitions(&topic).collect();
    let (isolation, end) = match search.committed_only {
        true => (Isolation::Committed, At::LastStable),
        false => (Isolation::Uncommitted, At::End),
    };
    let start = if let Lower::Time(ms) = search.from { At::Time(ms) } else { At::Start };
    let (starts, ends) = tokio::try_join!(offsets(&client, &led, start), offsets(&client, &led, end))?;
    let ends: Offsets = ends.into_iter().filter_map(|(partition, end)| Some((partition, end?))).collect();
    let spans: Vec<_> = led.into_iter().filter_map(|each| search.span(each, &starts, &ends)).collect();
    let unreachable = topic.partitions.len() - spans.len();
    let order = if search.newest_first { Order::NewestFirst } else { Order::OldestFirst };
    let lens = Lens::new(visitor.schemas, &search.filter);
    let page = records::scan(&client, spans, order, isolation, &lens).await?;
    Ok(Exact(Found { page, ends, unreachable }))
}

async fn chosen_partitions(client: &Client, search: &Search) -> Result<Topic, Failure> {
    let mut topic = client.topic(&search.topic).await?;
    let last = topic.partitions.len().saturating_sub(1);
    topic.partitions.retain(|each| search.partition.is_none_or(|chosen| chosen == each.index));
    if topic.partitions.is_empty() {
        return Err(Failure::missing(format!("this topic's partitions are numbered from 0 to {last}")));
    }
    Ok(topic)
}

/// Leaves out the partitions that cannot answer. `None` means that no record is that late.
async fn offsets(
    client: &Client,
    partitions: &[TopicPartition],
    at: At,
) -> Result<BTreeMap<i32, Option<i64>>, Failure> {
    let answers = client.offsets(partitions, at).await?.into_iter();
    let offset = |(each, found): (TopicPartition, Result<Option<ottla_client::Found>, _>)| {
        Some((each.partition, found.ok()?.map(|found| found.offset)))
    };
    Ok(answers.filter_map(offset).collect())
}

impl Search {
    fn span(
        &self,
        partition: TopicPartition,
        starts: &BTreeMap<i32, Option<i64>>,
        ends: &Offsets,
    ) -> Option<Span> {
        let index = &partition.partition;
        let end = *ends.get(index)?;
        let start = starts.get(index)?.unwrap_or(end);
        let asked = match &self.from {
            Lower::Start | Lower::Time(_) => None,
            Lower::Offset(offset) => Some(offset),
            Lower::Offsets(offsets) => offsets.get(index),
        };
        let until = self.until.get(index).map_or(end, |until| until.0.min(end));
        let from = asked.map_or(start, |asked| asked.0.max(start));
        Some(Span { partition, offsets: from..until })
    }
}

#[derive(Deserialize)]
pub(super) struct Place {
    topic: String,
    partition: i32,
    offset: i64,
}

pub(super) async fn one(Extension(visitor): Extension<Visitor>, Query(place): Query<Place>) -> Answer<Full> {
    let record = fetch(&visitor.impatient(), place).await?;
    Ok(Exact(Lens::new(visitor.schemas, "").full(&record).await))
}

#[derive(Deserialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub(super) enum Half {
    Key,
    Value,
}

/// Never a type that a browser would render, whatever the bytes are.
pub(super) async fn download(
    Extension(visitor): Extension<Visitor>,
    Query(place): Query<Place>,
    Query(half): Query<Half>,
) -> Result<impl IntoResponse, Failure> {
    let record = fetch(&visitor.impatient(), place).await?;
    let (name, bytes) = match half {
        Half::Key => ("key", record.key),
        Half::Value => ("value", record.value),
    };
    let disposition = format!("attachment; filename=\"{name}-{}-{}.bin\"", record.partition, record.offset);
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, bytes.unwrap_or_default()))
}

async fn fetch(client: &Client, Place { topic, partition, offset }: Place) -> Result<Record, Failure> {
    let partition = TopicPartition::new(&topic, partition);
    let ends =
        client.resolve(std::slice::from_ref(&partition), Position::End, Isolation::Uncommitted).await?;
    if ends.values().any(|end| (0..*end).contains(&offset)) {
        let mut reader = client.reader(ReadOptions::default());
        reader.assign(partition, offset, Some(offset + 1));
        while !reader.is_done() {
            if let Some(record) = reader.poll().await?.pop() {
                return Ok(record);
            }
        }
    }
    Err(Failure::missing(format!(
        "there is no record at offset {offset}. Retention or compaction may have removed it"
    )))
}
