//! One partition's part in a scan. A log can only be read forwards, so it is taken a window at a time from
//! whichever end the scan begins at.

use std::collections::VecDeque;
use std::ops::Range;

use ottla_client::TopicPartition;

use super::lens::Row;

pub(super) const PAGE_ROWS: usize = 50;
/// A window that held fewer records is followed by one twice as wide, which soon crosses any gap.
const AMPLE_RECORDS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    OldestFirst,
    NewestFirst,
}

pub(crate) struct Span {
    pub partition: TopicPartition,
    pub offsets: Range<i64>,
}

pub(super) struct Lane {
    pub partition: TopicPartition,
    order: Order,
    origin: i64,
    unread: Range<i64>,
    width: i64,
    /// Rows that are read and not yet on the page, the next one first.
    waiting: VecDeque<Row>,
}

/// What is found in a window. It counts for nothing until all of the window is read.
pub(super) struct Window {
    pub offsets: Range<i64>,
    order: Order,
    records: usize,
    rows: VecDeque<Row>,
}

impl Lane {
    pub(super) fn new(Span { partition, offsets }: Span, order: Order, width: usize) -> Self {
        let origin = if order == Order::OldestFirst { offsets.start } else { offsets.end };
        Self { partition, order, origin, unread: offsets, width: width as i64, waiting: VecDeque::new() }
    }

    pub(super) fn is_done(&self) -> bool {
        self.waiting.is_empty() && self.unread.is_empty()
    }

    /// Whether its next row is unknown until more is read.
    pub(super) fn is_dry(&self) -> bool {
        self.waiting.is_empty() && !self.unread.is_empty()
    }

    pub(super) fn next_window(&self) -> Window {
        let Range { start, end } = self.unread;
        let width = self.width.min(end - start);
        let offsets = if self.order == Order::OldestFirst { start..start + width } else { end - width..end };
        Window { offsets, order: self.order, records: 0, rows: VecDeque::new() }
    }

    pub(super) fn accept(&mut self, window: Window) {
        match self.order {
            Order::OldestFirst => self.unread.start = window.offsets.end,
            Order::NewestFirst => self.unread.end = window.offsets.start,
        }
        if window.records < AMPLE_RECORDS {
            self.width = self.width.saturating_mul(2);
        }
        self.waiting = window.rows;
    }

    pub(super) fn peek(&self) -> Option<&Row> {
        self.waiting.front()
    }

    pub(super) fn take(&mut self) -> Option<Row> {
        self.waiting.pop_front()
    }

    /// The bound from which a later scan finds just what this one has not given out.
    pub(super) fn cursor(&self) -> i64 {
        match self.order {
            Order::OldestFirst => self.peek().map_or(self.unread.start, |row| row.offset),
            Order::NewestFirst => self.peek().map_or(self.unread.end, |row| row.offset + 1),
        }
    }

    pub(super) fn offsets_passed(&self) -> i64 {
        (self.cursor() - self.origin).abs()
    }
}

impl Window {
    /// Takes each record's row, if it has one, in the log's order.
    pub(super) fn add(&mut self, row: Option<Row>) {
        self.records += 1;
        match (row, self.order) {
            (Some(row), Order::OldestFirst) => self.rows.push_back(row),
            (Some(row), Order::NewestFirst) => self.rows.push_front(row),
            (None, _) => {}
        }
        // One more than a page can take, so that the cursor stops short of the rows that are dropped here.
        self.rows.truncate(PAGE_ROWS + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pages through a log as scans do, with a new lane for each page.
    fn page_through(log: &[i64], passes: fn(i64) -> bool, order: Order) -> Vec<i64> {
        let mut rest = 0..i64::MAX;
        let mut seen = Vec::new();
        while !rest.is_empty() {
            let span = Span { partition: TopicPartition::new("t", 0), offsets: rest.clone() };
            let mut lane = Lane::new(span, order, 4);
            for _ in 0..PAGE_ROWS {
                while lane.is_dry() {
                    let mut window = lane.next_window();
                    let offsets = window.offsets.clone();
                    for &offset in log.iter().filter(|offset| offsets.contains(offset)) {
                        window.add(passes(offset).then(|| Row { offset, ..Row::default() }));
                    }
                    lane.accept(window);
                }
                seen.extend(lane.take().map(|row| row.offset));
            }
            rest =
                if order == Order::OldestFirst { lane.cursor()..rest.end } else { rest.start..lane.cursor() };
        }
        seen
    }

    #[test]
    fn pages_give_each_row_once_across_gaps_and_filters() {
        let log: Vec<_> = (3..400).chain(1 << 40..(1 << 40) + 300).chain([i64::MAX - 1]).collect();
        let filters: [fn(i64) -> bool; 3] = [|_| true, |offset| offset % 7 == 0, |_| false];
        for passes in filters {
            let mut expected: Vec<_> = log.iter().copied().filter(|offset| passes(*offset)).collect();
            assert_eq!(page_through(&log, passes, Order::OldestFirst), expected);
            expected.reverse();
            assert_eq!(page_through(&log, passes, Order::NewestFirst), expected);
        }
    }
}
