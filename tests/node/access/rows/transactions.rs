//! The rows for transactions.

use super::*;

fn find(at: &Scene) -> FindCoordinatorRequest {
    FindCoordinatorRequest::default()
        .with_key_type(1)
        .with_coordinator_keys(vec![at.transactional_id.0.clone()])
}

fn init(at: &Scene) -> InitProducerIdRequest {
    let request = InitProducerIdRequest::default().with_transactional_id(Some(at.transactional_id.clone()));
    request.with_transaction_timeout_ms(FOREVER_MS)
}

fn add_partition(at: &Scene) -> AddPartitionsToTxnRequest {
    let topic =
        add_partitions_to_txn_request::AddPartitionsToTxnTopic::default().with_name(at.topic().name.clone());
    AddPartitionsToTxnRequest::default()
        .with_v3_and_below_transactional_id(at.transactional_id.clone())
        .with_v3_and_below_producer_id(at.producer.id.into())
        .with_v3_and_below_producer_epoch(at.producer.epoch)
        .with_v3_and_below_topics(vec![topic.with_partitions(vec![0])])
}

fn added(response: AddPartitionsToTxnResponse, _: &Scene) -> i16 {
    response.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code
}

/// Opens a transaction on the scene's partition.
fn begin(admin: &mut Client, at: &mut Scene) {
    at.producer = wait_for("a producer id", || {
        admin.call(&find(at));
        let given = Some(admin.call(&init(at))).filter(|it| !is_too_early(outcome(it.error_code)))?;
        Some(Producer { id: given.producer_id.0, epoch: given.producer_epoch })
    });
    wait_until("a transaction", || added(admin.call_at(3, &add_partition(at)), at) == 0);
}

pub(super) fn writing() -> Vec<Row> {
    let produce = |at: &Scene| {
        let batch = Batch { flags: Batch::TRANSACTIONAL, ..Batch::of(&["b"]).sent_by(at.producer, 0) };
        produce_request(&at.partition, &batch).with_transactional_id(Some(at.transactional_id.clone()))
    };
    let add_offsets = |at: &Scene| {
        AddOffsetsToTxnRequest::default()
            .with_transactional_id(at.transactional_id.clone())
            .with_producer_id(at.producer.id.into())
            .with_producer_epoch(at.producer.epoch)
            .with_group_id(at.group.clone())
    };
    let commit_offset = |at: &Scene| {
        let topic = txn_offset_commit_request::TxnOffsetCommitRequestTopic::default()
            .with_name(at.topic().name.clone());
        TxnOffsetCommitRequest::default()
            .with_transactional_id(at.transactional_id.clone())
            .with_producer_id(at.producer.id.into())
            .with_producer_epoch(at.producer.epoch)
            .with_group_id(at.group.clone())
            .with_topics(vec![topic.with_partitions(vec![Default::default()])])
    };
    let end = |at: &Scene| {
        EndTxnRequest::default()
            .with_transactional_id(at.transactional_id.clone())
            .with_producer_id(at.producer.id.into())
            .with_producer_epoch(at.producer.epoch)
    };
    vec![
        row(&[(Describe, Transaction)], find, |it, _| it.coordinators[0].error_code),
        row(&[(Write, Transaction)], init, |it, _| it.error_code),
        row(&[(Write, Transaction), (Write, Topic)], produce, |it, _| it.partition().error_code).after(begin),
        row_at(3, &[(Write, Transaction), (Write, Topic)], add_partition, added).after(begin),
        row(&[(Write, Transaction), (Read, Group)], add_offsets, |it, _| it.error_code).after(begin),
        row(&[(Write, Transaction), (Read, Group), (Read, Topic)], commit_offset, |it, _| {
            it.topics[0].partitions[0].error_code
        })
        .after(begin),
        row(&[(Write, Transaction)], end, |it, _| it.error_code).after(begin),
    ]
}

pub(super) fn watching() -> Vec<Row> {
    let describe = |at: &Scene| {
        DescribeTransactionsRequest::default().with_transactional_ids(vec![at.transactional_id.clone()])
    };
    let is_listed = |it: ListTransactionsResponse, at: &Scene| {
        unless_listed(it.transaction_states.iter().any(|it| it.transactional_id == at.transactional_id))
    };
    let shows_topic = |it: DescribeTransactionsResponse, _: &Scene| {
        unless_listed(!it.transaction_states[0].topics.is_empty())
    };
    let producers = |at: &Scene| {
        let topic = describe_producers_request::TopicRequest::default().with_name(at.topic().name.clone());
        DescribeProducersRequest::default().with_topics(vec![topic.with_partition_indexes(vec![0])])
    };
    let abort = |at: &Scene| {
        let topic = write_txn_markers_request::WritableTxnMarkerTopic::default().with_name(text(&at.unused));
        let marker = write_txn_markers_request::WritableTxnMarker::default();
        WriteTxnMarkersRequest::default()
            .with_markers(vec![marker.with_topics(vec![topic.with_partition_indexes(vec![0])])])
    };
    let aborted = |it: WriteTxnMarkersResponse, _: &Scene| it.markers[0].topics[0].partitions[0].error_code;
    vec![
        row(&[(Describe, Transaction)], describe, |it, _| it.transaction_states[0].error_code).after(begin),
        row(&[(Describe, Transaction), (Describe, Topic)], describe, shows_topic)
            .after(begin)
            .denied_with(ResourceNotFound),
        row(&[(Describe, Transaction)], |_| ListTransactionsRequest::default(), is_listed)
            .after(begin)
            .denied_with(ResourceNotFound),
        row(&[(Read, Topic)], producers, |it, _| it.topics[0].partitions[0].error_code),
        row(&[(Alter, Cluster)], abort, aborted).then(UnknownTopicOrPartition),
        row(&[(ClusterAction, Cluster)], abort, aborted).then(UnknownTopicOrPartition),
    ]
}
