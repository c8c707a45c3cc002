//! A replica whose disk is replaced, damaged, full or gone.

use std::fs;

use kafka_protocol::ResponseError::KafkaStorageError;
use kafka_protocol::messages::DescribeLogDirsRequest;

use super::replicated::*;
use crate::client::*;
use crate::fixture::{CLUSTER_ID, Cluster, skip_on_kafka, wait_until};

/// Every batch gets a segment of its own.
const TINY_SEGMENTS: (&str, &str) = ("internal.segment.bytes", "100");

#[test]
fn an_empty_disk_gets_the_log_back_from_its_start_on() {
    let mut cluster = three_brokers(&[]);
    let partition = partition_on(&cluster, &[1, 2, 3], &[]);
    let mut client = cluster[1].client();
    client.write(&partition, &["a"]);
    client.write(&partition, &["b", "c", "d"]);
    assert_eq!(client.delete_records(&partition, 2), Ok(2));

    cluster[2].kill();
    cluster.replace_disk(2);
    cluster[2].start();
    wait_for_in_sync(&cluster[2], &partition, &[1, 2, 3]);
    cluster[1].stop();

    assert_eq!(once_leader(&cluster[2], &partition).read_values(&partition), ["c", "d"]);
}

#[test]
fn records_are_deleted_on_the_followers_disk_before_the_answer() {
    skip_on_kafka!("Kafka's follower saves its start later");
    let mut cluster = three_brokers(&[]);
    let partition = partition_on(&cluster, &[1, 2], &[("min.insync.replicas", "2")]);
    let mut client = cluster[1].client();
    client.write(&partition, &["a", "b", "c"]);

    assert_eq!(client.delete_records(&partition, 2), Ok(2));
    cluster[2].kill();

    let starts = fs::read_to_string(cluster[2].log_dir().join("log-start-offset-checkpoint")).unwrap();
    assert!(starts.lines().any(|line| line.ends_with(" 2")), "{starts}");
}

#[test]
fn a_follower_copies_lost_segments_again() {
    skip_on_kafka!("Kafka keeps the hole");
    let mut cluster = three_brokers(&[]);
    let partitions = [0, 1, 2].map(|_| partition_on(&cluster, &[1, 2], &[TINY_SEGMENTS]));
    let mut client = cluster[1].client();
    for partition in &partitions {
        ["a", "b", "c"].iter().for_each(|value| _ = client.write(partition, &[value]));
    }
    cluster[2].stop();

    for (lost, partition) in partitions.iter().enumerate() {
        fs::remove_file(&cluster[2].files(partition, "log")[lost]).unwrap();
    }
    cluster[2].start();

    for partition in &partitions {
        wait_for_copy(&cluster[2], &cluster[1], partition);
        wait_for_in_sync(&cluster[1], partition, &[1, 2]);
    }
}

#[test]
fn the_last_leader_gets_back_what_it_lost_while_it_was_stopped() {
    skip_on_kafka!("Kafka elects it as it is");
    let mut cluster = three_brokers(&[]);
    let partitions = [0, 1].map(|_| partition_on(&cluster, &[1, 2], &[TINY_SEGMENTS]));
    for partition in &partitions {
        ["a", "b"].iter().for_each(|value| _ = cluster[1].client().write(partition, &[value]));
    }
    cluster[2].stop();
    cluster[1].stop();

    fs::remove_dir_all(cluster[1].log_dir().join(partitions[0].to_string())).unwrap();
    fs::remove_file(&cluster[1].files(&partitions[1], "log")[0]).unwrap();
    cluster[1].start();
    cluster[2].start();

    for partition in &partitions {
        assert_eq!(once_leader(&cluster[2], partition).read_values(partition), ["a", "b"]);
        wait_for_copy(&cluster[1], &cluster[2], partition);
    }
}

#[test]
fn a_follower_keeps_the_records_of_a_folder_that_its_leader_lost() {
    skip_on_kafka!("Kafka's follower truncates");
    let mut cluster = three_brokers(&[]);
    let partition = partition_on(&cluster, &[1, 2], &[("unclean.leader.election.enable", "true")]);
    cluster[1].client().write(&partition, &["a"]);
    cluster[2].stop();
    cluster[1].stop();

    fs::remove_dir_all(cluster[1].log_dir().join(partition.to_string())).unwrap();
    cluster[1].start();
    once_leader(&cluster[1], &partition).write(&partition, &["b"]);
    cluster[1].restart();
    cluster[2].start();
    wait_for_in_sync(&cluster[1], &partition, &[1, 2]);
    cluster[1].stop();

    assert_eq!(once_leader(&cluster[2], &partition).read_values(&partition), ["a", "b"]);
}

#[test]
fn a_dry_run_that_would_allow_an_unclean_election_announces_none() {
    skip_on_kafka!("Kafka's log has other words");
    let mut cluster = three_brokers(&[]);
    let partition = partition_on(&cluster, &[1, 2], &[]);
    cluster[2].stop();
    wait_for_in_sync(&cluster[1], &partition, &[1]);
    cluster[1].stop();
    cluster[2].start();
    let allowing = Resource::topic(&partition.topic)
        .alter_request(&[Change::Set("unclean.leader.election.enable", "true")]);
    let has_announced = || cluster[4].log().contains("by an unclean election");

    assert_eq!(
        only(cluster[2].client().call(&allowing.clone().with_validate_only(true)).responses).error_code,
        0
    );
    assert!(!has_announced());

    cluster[2].client().call(&allowing);
    wait_until("the election's line", has_announced);
}

#[test]
fn a_follower_with_a_full_disk_pauses_and_resumes_by_itself() {
    skip_on_kafka!("Kafka's broker stops");
    let cluster = three_brokers(&[("replica.lag.time.max.ms", "1000")]);
    let partition = partition_on(&cluster, &[2, 1], &[]);
    let reserve = "ottla.log.min.free.bytes";
    cluster[1].client().alter(&Resource::broker(), &[Change::Set(reserve, &i64::MAX.to_string())]).unwrap();

    cluster[2].client().write(&partition, &["a"]);
    wait_for_in_sync(&cluster[2], &partition, &[2]);
    assert!(stored(&cluster[1], &partition).is_empty());

    cluster[1].client().alter(&Resource::broker(), &[Change::Delete(reserve)]).unwrap();
    wait_for_in_sync(&cluster[2], &partition, &[1, 2]);
}

#[test]
fn a_failed_log_directory_goes_offline_alone_also_at_the_next_start() {
    skip_on_kafka!("Kafka notices at other moments");
    let mut cluster = three_brokers(&[]);
    let (second, away) = (cluster[1].folder().join("second"), cluster[1].folder().join("away"));
    let log_dirs = format!("{},{}", cluster[1].log_dir().display(), second.display());
    cluster[1].stop();
    cluster[1].set(&[("log.dirs", &log_dirs)]);
    cluster[1].format_with(&["--ignore-formatted", "-t", CLUSTER_ID]);
    cluster[1].start();
    let [sound, failing] = [0, 1].map(|_| partition_on(&cluster, &[1, 2], &[TINY_SEGMENTS]));
    cluster[1].client().write(&failing, &["a"]);

    fs::rename(&second, &away).unwrap();
    fs::write(&second, "no folder").unwrap();
    assert_eq!(cluster[1].client().produce(&failing, &Batch::of(&["refused"])), Err(KafkaStorageError));
    once_leader(&cluster[2], &failing).write(&failing, &["b"]);
    cluster[1].client().write(&sound, &["a"]);

    cluster[1].kill_and_restart();
    wait_for_in_sync(&cluster[1], &sound, &[1, 2]);
    wait_until("the replica to be offline", || state(&cluster[1], &failing).unwrap().offline_replicas == [1]);
    let described = cluster[1].client().call(&DescribeLogDirsRequest::default().with_topics(None)).results;
    let outcomes: Vec<_> = described.iter().map(|directory| outcome(directory.error_code)).collect();
    assert_eq!(outcomes, [Ok(()), Err(KafkaStorageError)]);

    cluster[1].kill();
    fs::remove_file(&second).and_then(|()| fs::rename(&away, &second)).unwrap();
    cluster[1].start();
    wait_for_in_sync(&cluster[1], &failing, &[1, 2]);
}

#[test]
fn a_broker_that_starts_on_old_metadata_keeps_the_folders_of_newer_topics() {
    skip_on_kafka!("the file is Ottla's");
    let mut cluster = Cluster::with_roles(&["broker", "controller"], &[]);
    let file = cluster[1].log_dir().join("__cluster_metadata-0/metadata.log");
    cluster[1].stop();
    let old_metadata = fs::read(&file).unwrap();
    cluster[1].start();
    let partition = partition_on(&cluster, &[1], &[]);
    cluster[1].client().write(&partition, &["a"]);
    cluster[1].stop();

    fs::write(&file, old_metadata).unwrap();
    cluster[1].start();

    assert_eq!(once_leader(&cluster[1], &partition).read_values(&partition), ["a"]);
}
