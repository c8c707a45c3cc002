//! The rows for logins, settings and the cluster.

use super::*;

pub(super) fn connections() -> Vec<Row> {
    vec![
        row(&[], |_| api_versions_request(), |it, _| it.error_code).open_before_login().on_controllers_too(),
        row(&[], |_| handshake_request("PLAIN"), |it, _| it.error_code)
            .then(IllegalSaslState)
            .open_before_login()
            .on_controllers_too(),
        row(&[], |_| SaslAuthenticateRequest::default(), |it, _| it.error_code)
            .then(IllegalSaslState)
            .on_controllers_too(),
    ]
}

pub(super) fn settings() -> Vec<Row> {
    const SAME: Change = Change::Delete("log.retention.ms");
    vec![
        row(
            &[(DescribeConfigs, Topic)],
            |at| Resource::topic(at.topic()).describe_request(),
            |it, _| it.results[0].error_code,
        ),
        row(
            &[(DescribeConfigs, Cluster)],
            |_| Resource::broker().describe_request(),
            |it, _| it.results[0].error_code,
        )
        .on_controllers_too(),
        row(
            &[(AlterConfigs, Topic)],
            |at| Resource::topic(at.topic()).replace_request(&[]),
            |it, _| it.responses[0].error_code,
        )
        .on_controllers_too(),
        row(
            &[(AlterConfigs, Topic)],
            |at| Resource::topic(at.topic()).alter_request(&[]),
            |it, _| it.responses[0].error_code,
        )
        .on_controllers_too(),
        row(
            &[(AlterConfigs, Cluster)],
            |_| Resource::cluster().alter_request(&[SAME]),
            |it, _| it.responses[0].error_code,
        ),
        row(
            &[(DescribeConfigs, Group)],
            |at| Resource::group(&at.group).describe_request(),
            |it, _| it.results[0].error_code,
        ),
        row(
            &[(AlterConfigs, Group)],
            |at| Resource::group(&at.group).alter_request(&[]),
            |it, _| it.responses[0].error_code,
        ),
        row(&[(DescribeConfigs, Cluster)], |_| ListConfigResourcesRequest::default(), |it, _| it.error_code),
    ]
}

pub(super) fn cluster() -> Vec<Row> {
    const STRANGER: i32 = 99;
    let elect = |at: &Scene| {
        let topic = elect_leaders_request::TopicPartitions::default().with_topic(at.topic().name.clone());
        ElectLeadersRequest::default().with_topic_partitions(Some(vec![topic.with_partitions(vec![0])]))
    };
    let keep_level = |_: &Scene| {
        let update =
            update_features_request::FeatureUpdateKey::default().with_feature(text("metadata.version"));
        UpdateFeaturesRequest::default().with_feature_updates(vec![update.with_max_version_level(30)])
    };
    let add_voter = |_: &Scene| {
        AddRaftVoterRequest::default().with_cluster_id(Some(text("another"))).with_timeout_ms(TIMEOUT_MS)
    };
    let remove_voter = |_: &Scene| {
        let stranger = RemoveRaftVoterRequest::default().with_cluster_id(None).with_voter_id(STRANGER);
        stranger.with_voter_directory_id(Uuid::from_u128(1234))
    };
    vec![
        row(&[], |_| DescribeClusterRequest::default(), |it, _| it.error_code),
        row(
            &[(Alter, Cluster)],
            |_| DescribeClusterRequest::default().with_endpoint_type(2),
            |it, _| it.error_code,
        )
        .on_controllers_only(),
        row(&[(Describe, Cluster)], |_| DescribeLogDirsRequest::default(), |it, _| it.error_code),
        row(
            &[(Alter, Cluster)],
            |at| at.partition.move_request("/unknown".as_ref()),
            |it, _| it.results[0].partitions[0].error_code,
        )
        .then(LogDirNotFound),
        row_at(0, &[(Alter, Cluster)], elect, |it, _| {
            it.replica_election_results[0].partition_result[0].error_code
        })
        .then(ElectionNotNeeded),
        row(&[(Alter, Cluster)], elect, |it, _| {
            it.replica_election_results[0].partition_result[0].error_code
        })
        .then(ElectionNotNeeded)
        .on_controllers_too(),
        row(
            &[(Alter, Cluster)],
            |at| reassignment_request(&at.topic().name, 0, Some(&[1])),
            |it, _| it.error_code,
        )
        .on_controllers_too(),
        row(&[(Describe, Cluster)], |_| ListPartitionReassignmentsRequest::default(), |it, _| it.error_code)
            .on_controllers_too(),
        row(&[(Alter, Cluster)], keep_level, |it, _| it.error_code).on_controllers_too(),
        row(
            &[(Alter, Cluster)],
            |_| UnregisterBrokerRequest::default().with_broker_id(STRANGER.into()),
            |it, _| it.error_code,
        )
        .then(BrokerIdNotRegistered)
        .on_controllers_too(),
        row(&[(Describe, Cluster)], |_| describe_quorum_request(), |it, _| it.error_code)
            .on_controllers_too(),
        row(&[(Alter, Cluster)], add_voter, |it, _| it.error_code)
            .then(InconsistentClusterId)
            .on_controllers_too(),
        row(&[(Alter, Cluster)], remove_voter, |it, _| it.error_code)
            .then(VoterNotFound)
            .on_controllers_too(),
    ]
}

pub(super) fn security() -> Vec<Row> {
    let create = |at: &Scene| {
        CreateAclsRequest::default().with_creations(vec![allow(&at.unused, Read, On::Topic(&at.unused))])
    };
    let delete = |at: &Scene| DeleteAclsRequest::default().with_filters(vec![acls_of(&at.unused)]);
    let lift_quota = |at: &Scene| quota_request(&[("user", Some(&at.unused))], "producer_byte_rate", None);
    let drop_user = |at: &Scene| {
        AlterUserScramCredentialsRequest::default().with_deletions(vec![SCRAM_256.deletion(&at.unused)])
    };
    vec![
        row(
            &[(Describe, Cluster)],
            |_| DescribeUserScramCredentialsRequest::default(),
            |it, _| it.error_code,
        )
        .on_ottlas_controllers_too(),
        row(&[(Alter, Cluster)], drop_user, |it, _| it.results[0].error_code)
            .then(ResourceNotFound)
            .on_controllers_too(),
        row(&[(Describe, Cluster)], |at| describe_acls_request(acls_of(&at.unused)), |it, _| it.error_code)
            .on_controllers_too(),
        row(&[(Alter, Cluster)], create, |it, _| it.results[0].error_code).on_controllers_too(),
        row(&[(Alter, Cluster)], delete, |it, _| it.filter_results[0].error_code).on_controllers_too(),
        row(&[(DescribeConfigs, Cluster)], |_| describe_quotas_request(&[]), |it, _| it.error_code),
        row(&[(AlterConfigs, Cluster)], lift_quota, |it, _| it.entries[0].error_code).on_controllers_too(),
    ]
}
