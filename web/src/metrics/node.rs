//! What each node tells of itself: its requests, its topics' traffic and its disks.

use std::fmt;

use ottla_broker::metrics::{ApiFigures, Disk, Figures, Hosted, LATENCY_BOUNDS_MICROS, TopicFigures};
use ottla_broker::{Handle, Health};

use super::page::{Histogram, Page};

pub(super) fn write(page: &mut Page, figures: &Figures, handle: &Handle) -> fmt::Result {
    let (node, is_ready) = (handle.settings().node_id.to_string(), handle.health() == Health::Ready);
    let labels = [
        ("node", &*node),
        ("cluster_id", figures.image.cluster_id()),
        ("version", env!("CARGO_PKG_VERSION")),
    ];
    page.gauges("ottla_node_info", "Always 1", [(labels, 1)])?;
    page.gauge("ottla_ready", "Whether /health/ready succeeds", Some(u32::from(is_ready)))?;
    connections(page, figures)?;
    requests(page, &figures.apis)?;
    traffic(page, &figures.hosted.topics)?;
    deduplication(page, figures)?;
    disks(page, &figures.hosted)
}

fn deduplication(page: &mut Page, figures: &Figures) -> fmt::Result {
    page.gauge("ottla_dedup_ids", "Ids remembered to drop duplicates", Some(figures.remembered_ids))?;
    let help = "Ids forgotten before their window ended, for lack of memory";
    page.counter("ottla_dedup_evicted_ids_total", help, Some(figures.evicted_ids))
}

fn connections(page: &mut Page, figures: &Figures) -> fmt::Result {
    page.gauge("ottla_connections", "Open connections to the clients' listeners", Some(figures.connections))?;
    let help = "Connections closed for a bad request or at a limit";
    page.counter("ottla_dropped_connections_total", help, Some(figures.dropped_connections))?;
    page.counter(
        "ottla_refused_logins_total",
        "Refused logins and TLS handshakes",
        Some(figures.refused_logins),
    )
}

fn requests(page: &mut Page, apis: &[ApiFigures]) -> fmt::Result {
    let each = |value: fn(&ApiFigures) -> u64| apis.iter().map(move |api| ([("api", &api.name)], value(api)));
    page.counters("ottla_requests_total", "Requests received", each(|api| api.requests))?;
    page.counters("ottla_request_bytes_total", "Bytes of requests", each(|api| api.request_bytes))?;
    page.counters("ottla_response_bytes_total", "Bytes of responses", each(|api| api.response_bytes))?;
    let errors = apis.iter().flat_map(|api| {
        api.errors.iter().map(|(error, &count)| ([("api", &api.name), ("error", error)], count))
    });
    page.counters(
        "ottla_request_errors_total",
        "Errors in responses, one for each partition or other entry",
        errors,
    )?;
    let latencies = apis.iter().map(|api| ([("api", &api.name)], latency(api)));
    page.histograms(
        "ottla_request_duration_seconds",
        "Time from a request's arrival until its response is ready",
        latencies,
    )
}

fn latency(api: &ApiFigures) -> Histogram {
    let bounds = LATENCY_BOUNDS_MICROS.iter().map(|&micros| micros as f64 / 1e6).chain([f64::INFINITY]);
    Histogram { sum: api.time.as_secs_f64(), buckets: bounds.zip(api.buckets).collect() }
}

fn traffic(page: &mut Page, topics: &[TopicFigures]) -> fmt::Result {
    let each =
        |value: fn(&TopicFigures) -> u64| topics.iter().map(move |it| ([("topic", &*it.name)], value(it)));
    let (records, bytes) = (each(|it| it.traffic.written_records), each(|it| it.traffic.written_bytes));
    page.counters("ottla_topic_written_records_total", "Records appended as the leader", records)?;
    page.counters("ottla_topic_written_bytes_total", "Bytes appended as the leader", bytes)?;
    let fetched = each(|it| it.traffic.fetched_bytes);
    page.counters("ottla_topic_fetched_bytes_total", "Bytes of records sent to consumers", fetched)?;
    page.gauges(
        "ottla_topic_size_bytes",
        "Size of the topic's replicas on this node",
        each(|it| it.size_bytes),
    )
}

fn disks(page: &mut Page, hosted: &Hosted) -> fmt::Result {
    let label = |disk: &Disk| [("dir", disk.path.display().to_string())];
    let offline = hosted.disks.iter().map(|disk| (label(disk), u32::from(disk.space.is_none())));
    page.gauges("ottla_log_dir_offline", "Whether the log directory has failed", offline)?;
    let online = || hosted.disks.iter().filter_map(|disk| Some((label(disk), disk.space.as_ref()?)));
    let (total, usable) =
        (online().map(|(dir, it)| (dir, it.total_bytes)), online().map(|(dir, it)| (dir, it.usable_bytes)));
    page.gauges("ottla_log_dir_capacity_bytes", "Size of the log directory's volume", total)?;
    page.gauges("ottla_log_dir_free_bytes", "Space that the node may still use there", usable)?;
    let least = online().map(|(dir, _)| (dir, hosted.min_free_bytes));
    page.gauges("ottla_log_dir_min_free_bytes", "With less free space than this, produce is refused", least)
}
