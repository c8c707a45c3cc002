//! Merges partitions by time into one page of rows, for a bounded time, and says where to go on from.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ottla_client::{At, Client, Isolation, ReadOptions, Reader, Record, Result};
use serde::Serialize;

use super::lane::{Lane, Order, PAGE_ROWS, Span, Window};
use super::lens::{Lens, Row};

const SCAN_TIME: Duration = Duration::from_secs(2);
/// A scan that has got nowhere has this much longer, or asking again might never help.
const GRACE_TIME: Duration = Duration::from_secs(10);
/// How long a scan may keep its thread from other requests, health checks among them.
const TURN_TIME: Duration = Duration::from_millis(5);
/// How many partitions are merged at a time. Each costs at least the read of a batch.
const MAX_LANES: usize = 200;
const FETCH_BYTES: usize = 8 << 20;
const PARTITION_BYTES: usize = 1 << 20;

#[derive(Serialize)]
pub(crate) struct Page {
    records: Vec<Row>,
    cursor: BTreeMap<i32, i64>,
    scanned: i64,
    is_done: bool,
    /// Whether more partitions have records than are merged at a time.
    is_order_rough: bool,
}

pub(crate) async fn scan(
    client: &Client,
    spans: Vec<Span>,
    order: Order,
    isolation: Isolation,
    lens: &Lens,
) -> Result<Page> {
    let lanes = lanes(client, spans, order).await?;
    let is_order_rough = lanes.iter().filter(|lane| !lane.is_done()).count() > MAX_LANES;
    let deadline = Instant::now() + SCAN_TIME;
    let mut scan = Scan { client, isolation, lens, order, deadline, lanes, rows: Vec::new() };
    while scan.rows.len() < PAGE_ROWS && !scan.lanes.iter().all(Lane::is_done) && !scan.is_overdue() {
        scan.read_dry_lanes().await?;
        while !scan.open_lanes().any(|(_, lane)| lane.is_dry()) && scan.take_next() {}
    }
    // Once the time is up, a row is worth more than the certainty that no other comes before it.
    while scan.take_next() {}
    Ok(scan.into_page(is_order_rough))
}

/// Of too many partitions, those with the newest records come first, or those with the oldest.
async fn lanes(client: &Client, mut spans: Vec<Span>, order: Order) -> Result<Vec<Lane>> {
    let filled = spans.iter().filter(|span| !span.offsets.is_empty());
    let filled: Vec<_> = filled.map(|span| span.partition.clone()).collect();
    if filled.len() > MAX_LANES {
        let at = if order == Order::NewestFirst { At::MaxTimestamp } else { At::Time(0) };
        let found = client.offsets(&filled, at).await?;
        let time = |span: &Span| found.get(&span.partition)?.as_ref().ok()?.as_ref()?.timestamp;
        spans.sort_by_cached_key(|span| rank(time(span), order));
    }
    let width = PAGE_ROWS.div_ceil(filled.len().max(1)) + 1;
    Ok(spans.into_iter().map(|span| Lane::new(span, order, width)).collect())
}

/// Lower is sooner on the page.
fn rank(timestamp: Option<i64>, order: Order) -> i64 {
    let time = timestamp.unwrap_or(0);
    if order == Order::OldestFirst { time } else { time.saturating_neg() }
}

/// The windows that are being read, by partition, each with the index of its lane.
type Windows = BTreeMap<i32, (usize, Window)>;

struct Scan<'a> {
    client: &'a Client,
    isolation: Isolation,
    lens: &'a Lens,
    order: Order,
    deadline: Instant,
    lanes: Vec<Lane>,
    rows: Vec<Row>,
}

impl Scan<'_> {
    fn open_lanes(&self) -> impl Iterator<Item = (usize, &Lane)> {
        self.lanes.iter().enumerate().filter(|(_, lane)| !lane.is_done()).take(MAX_LANES)
    }

    fn is_overdue(&self) -> bool {
        let has_advanced =
            || self.lanes.iter().any(|lane| lane.offsets_passed() > 0 || lane.peek().is_some());
        let now = Instant::now();
        now >= self.deadline && (now >= self.deadline + GRACE_TIME || has_advanced())
    }

    async fn read_dry_lanes(&mut self) -> Result<()> {
        let dry = self.open_lanes().filter(|(_, lane)| lane.is_dry());
        let mut windows: Windows =
            dry.map(|(index, lane)| (lane.partition.partition, (index, lane.next_window()))).collect();
        let mut reader = self.client.reader(self.options(windows.len()));
        for (index, Window { offsets, .. }) in windows.values() {
            reader.assign(self.lanes[*index].partition.clone(), offsets.start, Some(offsets.end));
        }
        while !windows.is_empty() && !self.is_overdue() {
            if self.sift(reader.poll().await?, &mut windows).await.is_continue() {
                self.accept_whole(&mut windows, &reader);
            }
        }
        Ok(())
    }

    /// Breaks off when the time is up. The reader has then passed records that no window has had.
    async fn sift(&self, records: Vec<Record>, windows: &mut Windows) -> ControlFlow<()> {
        let mut turn = Instant::now();
        for record in records {
            if turn.elapsed() >= TURN_TIME {
                if self.is_overdue() {
                    return ControlFlow::Break(());
                }
                tokio::task::yield_now().await;
                turn = Instant::now();
            }
            if let Some((_, window)) = windows.get_mut(&record.partition) {
                window.add(self.lens.row(&record).await);
            }
        }
        ControlFlow::Continue(())
    }

    fn accept_whole(&mut self, windows: &mut Windows, reader: &Reader) {
        let is_whole = |_: &i32, (index, window): &mut (usize, Window)| {
            reader.position(&self.lanes[*index].partition).is_some_and(|at| at >= window.offsets.end)
        };
        for (_, (index, window)) in windows.extract_if(.., is_whole).collect::<Vec<_>>() {
            self.lanes[index].accept(window);
        }
    }

    fn options(&self, partitions: usize) -> ReadOptions {
        ReadOptions {
            isolation: self.isolation,
            max_bytes: FETCH_BYTES as i32,
            partition_max_bytes: (FETCH_BYTES / partitions.max(1)).min(PARTITION_BYTES) as i32,
            ..ReadOptions::default()
        }
    }

    /// Moves the foremost waiting row to the page. False if there is none, or no room.
    fn take_next(&mut self) -> bool {
        let heads = self
            .open_lanes()
            .filter_map(|(index, lane)| Some((rank(lane.peek()?.timestamp, self.order), index)));
        let Some((_, index)) = heads.min().filter(|_| self.rows.len() < PAGE_ROWS) else { return false };
        self.rows.extend(self.lanes[index].take());
        true
    }

    fn into_page(self, is_order_rough: bool) -> Page {
        Page {
            records: self.rows,
            cursor: self.lanes.iter().map(|lane| (lane.partition.partition, lane.cursor())).collect(),
            scanned: self.lanes.iter().map(Lane::offsets_passed).fold(0, i64::saturating_add),
            is_done: self.lanes.iter().all(Lane::is_done),
            is_order_rough,
        }
    }
}
