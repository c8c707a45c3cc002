//! The rows for records and topics.

use super::*;

pub(super) fn records() -> Vec<Row> {
    let as_replica = |at: &Scene| fetch_request(&[(&at.partition, 0)]).with_replica_id(7.into());
    vec![
        row(
            &[(Write, Topic)],
            |at| produce_request(&at.partition, &Batch::of(&["b"])),
            |it, _| it.partition().error_code,
        ),
        row_at(
            12,
            &[(Write, Topic)],
            |at| produce_request(&at.partition, &Batch::of(&["b"])),
            |it, _| it.partition().error_code,
        ),
        row(&[(Read, Topic)], |at| fetch_request(&[(&at.partition, 0)]), |it, _| it.partition().error_code),
        row_at(
            12,
            &[(Read, Topic)],
            |at| fetch_request(&[(&at.partition, 0)]),
            |it, _| it.partition().error_code,
        ),
        row_at(12, &[], as_replica, |it, _| it.partition().error_code).then(TopicAuthorizationFailed),
        row(
            &[(Describe, Topic)],
            |at| list_offsets_request(&at.partition, LATEST),
            |it, _| it.topics[0].partitions[0].error_code,
        ),
        row(
            &[(Describe, Topic)],
            |at| at.partition.end_of_epoch_request(0),
            |it, _| it.topics[0].partitions[0].error_code,
        ),
        row(
            &[(Delete, Topic)],
            |at| at.partition.delete_records_request(1),
            |it, _| it.topics[0].partitions[0].error_code,
        ),
        row(
            &[(IdempotentWrite, Cluster)],
            |_| InitProducerIdRequest::default().with_transactional_id(None),
            |it, _| it.error_code,
        ),
        row(
            &[(Write, Topic)],
            |_| InitProducerIdRequest::default().with_transactional_id(None),
            |it, _| it.error_code,
        )
        .denied_with(ClusterAuthorizationFailed),
    ]
}

pub(super) fn topics() -> Vec<Row> {
    let describe = |at: &Scene| {
        let topic =
            describe_topic_partitions_request::TopicRequest::default().with_name(at.topic().name.clone());
        DescribeTopicPartitionsRequest::default().with_topics(vec![topic])
    };
    let create = |at: &Scene| {
        CreateTopicsRequest::default()
            .with_topics(vec![creatable(&at.unused, 1, &[])])
            .with_timeout_ms(TIMEOUT_MS)
    };
    let delete = |at: &Scene| {
        let topic =
            delete_topics_request::DeleteTopicState::default().with_name(Some(at.topic().name.clone()));
        DeleteTopicsRequest::default().with_topics(vec![topic]).with_timeout_ms(TIMEOUT_MS)
    };
    vec![
        row(&[(Describe, Topic)], |at| metadata_request(&at.topic().name), |it, _| it.topics[0].error_code),
        row(&[(Describe, Topic)], describe, |it, _| it.topics[0].error_code),
        row(&[(Create, Unused)], create, |it, _| it.topics[0].error_code).on_controllers_too(),
        row(&[(Create, Cluster)], create, |it, _| it.topics[0].error_code)
            .denied_with(TopicAuthorizationFailed),
        row(&[(Delete, Topic)], delete, |it, _| it.responses[0].error_code).on_controllers_too(),
        row(&[(Alter, Topic)], |at| at.topic().growth_request(2), |it, _| it.results[0].error_code)
            .on_controllers_too(),
    ]
}
