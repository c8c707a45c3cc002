//! Turns what a fetch has found into Kafka's response.

use kafka_protocol::messages::FetchResponse;
use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, EpochEndOffset, FetchableTopicResponse, PartitionData,
};
use ottla_protocol::Offset;

use super::FIRST_WITH_TOPIC_IDS;
use crate::api::{Call, error_code, leader_hints};
use crate::fetch::Report;
use crate::network::Records;
use crate::partition::{Redirect, Watermarks};
use crate::replication::{with_cleaned_by_all, with_window_start};

/// The response, and the records of each of its partitions.
pub(super) fn respond(
    reports: Vec<Report>,
    read_committed: bool,
    call: &Call<'_>,
) -> (FetchResponse, Vec<Records>) {
    let topics = reports.chunk_by(|a, b| a.topic == b.topic).map(|reports| {
        let (name, id) = reports[0].topic.clone().into_fields();
        let partitions = reports.iter().map(|report| partition_data(report, read_committed));
        FetchableTopicResponse::default()
            .with_topic(name)
            .with_topic_id(id)
            .with_partitions(partitions.collect())
    });
    let mut response = FetchResponse::default().with_responses(topics.collect());
    if reports.iter().any(|report| report.watermarks.is_err()) {
        let by_id = call.version() >= FIRST_WITH_TOPIC_IDS;
        leader_hints::add_to_fetch(&mut response, by_id, &call.node.view(), &call.peer.listener);
    }
    (response, reports.into_iter().map(|report| report.records).collect())
}

fn partition_data(report: &Report, read_committed: bool) -> PartitionData {
    let unknown = Watermarks {
        start: Offset::NONE,
        stable: Offset::NONE,
        high: Offset::NONE,
        cleaned_by_all: Offset(0),
        window_start: Offset(0),
    };
    let Watermarks { start, stable, high, cleaned_by_all, window_start } =
        report.watermarks.unwrap_or(unknown);
    let aborted = report.aborted.iter().map(|it| {
        AbortedTransaction::default()
            .with_producer_id(it.producer_id.0.into())
            .with_first_offset(it.first_offset.0)
    });
    let data = PartitionData::default()
        .with_partition_index(report.index)
        .with_error_code(error_code(&report.watermarks))
        .with_high_watermark(high.0)
        .with_last_stable_offset(stable.0)
        .with_log_start_offset(start.0)
        .with_aborted_transactions(read_committed.then(|| aborted.collect()));
    let data = with_window_start(with_cleaned_by_all(data, cleaned_by_all), window_start);
    match report.redirect {
        None => data,
        Some(Redirect::Replica(id)) => data.with_preferred_read_replica(id.0.into()),
        Some(Redirect::Diverged(at)) => data
            .with_diverging_epoch(EpochEndOffset::default().with_epoch(at.epoch.0).with_end_offset(at.end.0)),
    }
}
