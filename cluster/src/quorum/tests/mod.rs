//! A quorum of one voter on the fake disk.

mod several;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use ottla_protocol::{LeaderEpoch, TopicId};
use ottla_storage::disk::{Activity, FakeDisk, replace_file};

use super::*;
use crate::commands::AllocateProducerIds;
use crate::fixture::{
    create, delete, heartbeat, node_settings, registration, some_time, standalone, topic, topic_with,
};
use crate::folders::{self, FolderError};
use crate::records::FeatureLevel;

const LOG: &str = "/data/__cluster_metadata-0/metadata.log";

/// Node 0, whose id Raft cannot use as it is.
fn settings() -> Arc<NodeSettings> {
    node_settings(&[("node.id", "0"), ("metadata.log.max.record.bytes.between.snapshots", "1000")])
}

fn formatted(seed: u64) -> FakeDisk {
    let disk = FakeDisk::new(seed);
    folders::format(&disk, &settings(), &standalone(), seed).unwrap();
    disk
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum Stopped {
    Folder(#[from] FolderError),
    Quorum(#[from] QuorumError),
}

/// One life of a node's process.
struct Process {
    quorum: Quorum,
    now: Now,
    latest: Update,
    epoch: i64,
}

impl Process {
    fn open(disk: &FakeDisk) -> Result<Quorum, Stopped> {
        let claim = folders::claim(disk, &settings())?;
        Ok(Quorum::open(Arc::new(disk.clone()), settings(), &claim, None, 0)?)
    }

    fn start(disk: &FakeDisk) -> Result<Self, Stopped> {
        let (mut quorum, now) = (Self::open(disk)?, some_time());
        let latest = quorum.drive(now)?.unwrap();
        Ok(Self { quorum, now, latest, epoch: -1 })
    }

    fn with_broker(mut self) -> Result<Self, Stopped> {
        let incarnation = self.latest.image.index().into();
        self.epoch = self.commit(registration(0, incarnation))?.broker_epoch;
        assert!(!self.commit(heartbeat(0, self.epoch))?.is_fenced);
        Ok(self)
    }

    fn serving(disk: &FakeDisk) -> Self {
        Self::start(disk).and_then(Self::with_broker).unwrap()
    }

    fn commit<C: Command>(&mut self, command: C) -> Result<C::Response, Stopped> {
        let (response, ticket) = self.quorum.execute(&command, self.now).unwrap();
        if let Some(update) = self.quorum.drive(self.now)? {
            self.latest = update;
        }
        assert_eq!(self.quorum.outcome(ticket), Outcome::Committed { index: self.latest.image.index() });
        Ok(response)
    }

    fn topics(&self) -> BTreeMap<String, TopicId> {
        self.latest.image.topics().map(|topic| (topic.name.clone(), topic.id)).collect()
    }
}

#[test]
fn a_sole_voter_takes_commands_after_one_drive_and_one_fsync() {
    let (disk, now) = (formatted(0), some_time());
    for _restart in 0..2 {
        disk.take_activity();
        let mut quorum = Process::open(&disk).unwrap();
        assert_eq!(quorum.execute(&registration(0, 1), now).unwrap_err(), NotActive);

        let image = quorum.drive(now).unwrap().unwrap().image;
        assert!(quorum.is_active());
        assert_eq!(quorum.leader_id(), Some(NodeId(0)));
        assert!(image.features().any(|feature| feature == ("metadata.version", 30)));
        assert_eq!(disk.take_activity().syncs, 1);
    }
}

#[test]
fn waiting_commands_see_each_other_share_one_fsync_and_are_held_until_it() {
    let disk = formatted(0);
    let Process { mut quorum, now, .. } = Process::serving(&disk);
    disk.take_activity();
    let (errors, tickets): (Vec<_>, Vec<_>) = ["a", "b", "a"]
        .map(|name| quorum.execute(&create([topic(name, 1, 1)]), now).unwrap())
        .map(|(response, ticket)| (response.topics[0].error_code, ticket))
        .into_iter()
        .unzip();
    assert_eq!(errors, [0, 0, kafka_protocol::ResponseError::TopicAlreadyExists.code()]);
    assert!(tickets.iter().all(|&ticket| quorum.outcome(ticket) == Outcome::Pending));

    assert_eq!(quorum.drive(now).unwrap().unwrap().delta.changed_topics.len(), 2);
    assert!(tickets.iter().all(|&ticket| matches!(quorum.outcome(ticket), Outcome::Committed { .. })));
    assert_eq!(disk.take_activity().syncs, 1);
}

#[test]
fn an_idle_node_writes_nothing_and_wakes_only_for_a_lapsed_session() {
    let disk = formatted(0);
    let mut node = Process::serving(&disk);
    disk.take_activity();
    for _ in 0..100 {
        node.now = node.now + Duration::from_millis(500);
        node.commit(heartbeat(0, node.epoch)).unwrap();
    }
    assert_eq!(disk.take_activity(), Activity::default());

    let deadline = Now { instant: node.quorum.next_deadline().unwrap(), ..node.now };
    assert!(node.quorum.drive(deadline).unwrap().unwrap().image.broker(NodeId(0)).unwrap().fenced);
    assert!(node.quorum.next_deadline() > Some(deadline.instant + Duration::from_secs(60)));
}

#[test]
fn a_failed_fsync_commits_nothing_and_ends_the_controller() {
    let disk = formatted(0);
    let Process { mut quorum, now, .. } = Process::serving(&disk);
    let (_, ticket) = quorum.execute(&create([topic("t", 1, 1)]), now).unwrap();
    disk.fail_next_sync();
    assert!(matches!(quorum.drive(now), Err(QuorumError::Write { .. })));
    assert!(quorum.drive(now).is_err());
    assert_eq!(quorum.outcome(ticket), Outcome::Pending);
    assert!(!quorum.is_active());
}

#[test]
fn the_log_stays_as_small_as_the_metadata() {
    let disk = formatted(0);
    let mut node = Process::serving(&disk);
    for _ in 0..200 {
        node.commit(create([topic("t", 3, 1)])).unwrap();
        node.commit(delete(&["t"])).unwrap();
        assert!(disk.stat(LOG.as_ref()).unwrap().size < 2000);
    }
}

#[test]
fn what_a_newer_version_wrote_stops_the_node() {
    const RECORD_OF_TYPE_1024: &[u8] = &[1 << 3 | 2, 3, 0x80, 0x40, 1];
    let level = Record::FeatureLevel(FeatureLevel { name: "metadata.version".into(), level: 31 });
    for (entry, complaint) in
        [(RECORD_OF_TYPE_1024.into(), "type of record"), (records::encode(vec![level]), "level 31")]
    {
        let disk = formatted(0);
        let mut node = Process::serving(&disk);
        node.quorum.node.propose(entry).unwrap();
        node.quorum.node.advance().unwrap();
        let error = Process::start(&disk).err().unwrap().to_string();
        assert!(error.contains("entry 5") && error.contains(complaint), "{error}");
    }
}

#[test]
fn only_format_starts_a_quorum() {
    let disk = formatted(0);
    disk.remove_file(LOG.as_ref()).unwrap();
    assert!(matches!(Process::open(&disk), Err(Stopped::Quorum(QuorumError::Missing(_)))));
}

#[test]
fn a_node_does_not_vote_with_the_log_of_another_disk() {
    let (disk, other) = (formatted(0), formatted(1));
    replace_file(&disk, LOG.as_ref(), &other.read(LOG.as_ref()).unwrap()).unwrap();
    assert!(matches!(Process::open(&disk), Err(Stopped::Quorum(QuorumError::Misplaced(_)))));
}

#[test]
fn an_operator_is_told_of_topics_and_settings_but_not_of_a_brokers_values() {
    let mut node = Process::serving(&formatted(0));
    node.commit(create([topic_with("t", &[("retention.ms", Some("5"))])])).unwrap();
    let image = &node.latest.image;
    let settings = [("message.max.bytes".to_owned(), "77".to_owned())].into();
    let mut records = image.to_records();
    records.push(Record::RemovedTopic(node.topics()["t"].0.into()));
    records.push(Record::BrokerSettings(records::BrokerSettings { broker: None, settings }));

    assert_eq!(
        records.iter().filter_map(|record| announce::describe(record, image)).collect::<Vec<_>>(),
        [
            r#"Created topic "t": partitions 1, replication factor 1, settings {"retention.ms": "5"}"#,
            r#"Deleted topic "t""#,
            r#"Changed the settings {"message.max.bytes"} of all brokers"#,
        ]
    );
}

/// What clients have been told, and so must hold for ever.
#[derive(Default)]
struct Promises {
    topics: BTreeMap<String, TopicId>,
    /// A crash interrupted a change to this topic, which may have happened or not.
    in_doubt: Option<String>,
    leader_epochs: BTreeMap<TopicId, LeaderEpoch>,
    next_producer_id: i64,
}

impl Promises {
    /// Checks the latest image against the promises, and adds it to them.
    fn witness(&mut self, node: &Process) {
        let mut found = node.topics();
        if let Some(name) = self.in_doubt.take() {
            found.remove(&name);
            self.topics.remove(&name);
        }
        assert_eq!(found, self.topics);
        self.topics = node.topics();
        for topic in node.latest.image.topics() {
            let epoch = topic.partitions[0].leader_epoch;
            assert!(self.leader_epochs.insert(topic.id, epoch).is_none_or(|earlier| earlier <= epoch));
        }
    }

    fn toggle_topic(&mut self, node: &mut Process, name: String) -> Result<(), Stopped> {
        self.in_doubt = Some(name.clone());
        if self.topics.contains_key(&name) {
            node.commit(delete(&[&name]))?;
            self.topics.remove(&name);
        } else {
            let id = TopicId(node.commit(create([topic(&name, 3, 1)]))?.topics[0].topic_id);
            assert!(!self.leader_epochs.contains_key(&id), "a topic id came twice");
            self.topics.insert(name, id);
        }
        self.in_doubt = None;
        Ok(())
    }

    fn take_producer_ids(&mut self, node: &mut Process) -> Result<(), Stopped> {
        let block = node.commit(AllocateProducerIds { broker: 0, broker_epoch: node.epoch })?;
        assert!(block.error_code == 0 && block.start >= self.next_producer_id);
        self.next_producer_id = block.end;
        Ok(())
    }

    fn serve(&mut self, disk: &FakeDisk, rng: &mut Rng) -> Result<(), Stopped> {
        let node = Process::start(disk)?;
        assert_eq!(node.latest.delta.changed_topics, BTreeSet::from_iter(node.topics().into_values()));
        self.witness(&node);
        let mut node = node.with_broker()?;
        for _ in 0..rng.u8(..10) {
            match rng.u8(..6) {
                0 => self.take_producer_ids(&mut node)?,
                number => self.toggle_topic(&mut node, format!("t{number}"))?,
            }
            self.witness(&node);
        }
        Ok(())
    }
}

#[test]
fn nothing_committed_is_lost_through_kills_and_power_cuts() {
    for seed in 0..100 {
        println!("seed {seed}");
        let (disk, mut rng, mut promises) = (formatted(seed), Rng::with_seed(seed), Promises::default());
        for _ in 0..15 {
            if rng.bool() {
                disk.kill()
            } else {
                disk.power_cut()
            }
            disk.crash_after(rng.u64(..70));
            if let Err(error) = promises.serve(&disk, &mut rng) {
                assert!(error.to_string().contains("simulated process has crashed"), "{error}");
            }
        }
        disk.power_cut();
        promises.serve(&disk, &mut rng).unwrap();
    }
}
