//! A controller that writes down what happens to it.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ottla_protocol::NodeId;

use super::answers::Answer;
use crate::commands::{Heartbeat, Register, Stage};
use crate::controller::{Controller, Decide};
use crate::fixture::{CLUSTER_ID, heartbeat, node_settings, registration, some_time};
use crate::image::{Delta, Image, Partition, Topic};
use crate::records::{self, FeatureLevel, Record};

/// A topic with more partitions than this is shown without them.
const MAX_SHOWN_PARTITIONS: usize = 6;

pub(super) struct Story {
    pub controller: Controller,
    /// What a node that only replays the log sees.
    pub image: Image,
    now: Instant,
    pub transcript: String,
}

impl Story {
    /// A new cluster whose controller is node 1. Sessions last 9 s, with a heartbeat every 2 s.
    pub(super) fn new(overrides: &[(&str, &str)]) -> Self {
        let timing = [("broker.session.timeout.ms", "9000"), ("broker.heartbeat.interval.ms", "2000")];
        let first = [
            Record::ClusterId(CLUSTER_ID.into()),
            Record::FeatureLevel(FeatureLevel { name: "metadata.version".into(), level: 30 }),
        ];
        let (mut image, now) = (Image::default(), some_time().instant);
        image.replay(1, &first, &mut Delta::default()).unwrap();
        let controller =
            Controller::new(node_settings(&[&timing, overrides].concat()), image.clone(), 0, now);
        Self { controller, image, now, transcript: String::new() }
    }

    /// Starts brokers with the ids 1 to `count`.
    pub(super) fn with_brokers(self, count: i32) -> Self {
        (1..=count).fold(self, |story, id| story.with_broker(id, None))
    }

    pub(super) fn with_broker(mut self, id: i32, rack: Option<&str>) -> Self {
        let epoch =
            self.quietly(Register { rack: rack.map(str::to_owned), ..registration(id, 1) }).broker_epoch;
        self.quietly(heartbeat(id, epoch));
        self
    }

    pub(super) fn epoch(&self, broker: i32) -> i64 {
        self.image.broker(NodeId(broker)).unwrap().epoch
    }

    /// From a broker that has seen all of the metadata.
    pub(super) fn heartbeat(&self, broker: i32, stage: Stage) -> Heartbeat {
        Heartbeat {
            broker,
            broker_epoch: self.epoch(broker),
            image_index: self.image.index(),
            stage: stage.into(),
        }
    }

    /// Executes a command, and adds its answer and its effects to the transcript.
    pub(super) fn ask<C: Decide<Response: Answer>>(&mut self, caption: &str, command: C) -> C::Response {
        let before = self.image.clone();
        let response = self.quietly(command);
        self.tell(caption, response.lines(), &before);
        response
    }

    pub(super) fn quietly<C: Decide>(&mut self, command: C) -> C::Response {
        let (response, records) = self.controller.execute(&command, self.now);
        self.commit(records);
        response
    }

    /// Lets time pass, with the controller woken at each deadline and `alive` sending heartbeats.
    pub(super) fn wait(&mut self, seconds: u64, alive: &[i32]) {
        let before = self.image.clone();
        for _ in 0..seconds {
            self.now += Duration::from_secs(1);
            for &id in alive {
                self.quietly(heartbeat(id, self.epoch(id)));
            }
            self.run_timers();
        }
        self.tell(&format!("{seconds} s pass, with heartbeats from {alive:?}"), Vec::new(), &before);
    }

    /// Lets time pass while the controller's process is stopped.
    pub(super) fn suspend(&mut self, seconds: u64) {
        let before = self.image.clone();
        self.now += Duration::from_secs(seconds);
        self.run_timers();
        self.tell(&format!("the controller is suspended for {seconds} s"), Vec::new(), &before);
    }

    /// Adds to the transcript what several quiet steps have changed together.
    pub(super) fn scene(&mut self, caption: &str, steps: impl FnOnce(&mut Self)) {
        let before = self.image.clone();
        steps(self);
        self.tell(caption, Vec::new(), &before);
    }

    pub(super) fn suspect(&mut self, broker: i32) {
        self.controller.suspect(NodeId(broker), self.now);
        writeln!(self.transcript, "the connection from broker {broker} closes").unwrap();
    }

    pub(super) fn restart_controller(&mut self) {
        self.controller = Controller::new(Arc::clone(&self.controller.node), self.image.clone(), 1, self.now);
        self.transcript += "a new controller takes over on node 1\n";
    }

    fn run_timers(&mut self) {
        if self.controller.next_deadline().is_some_and(|deadline| deadline <= self.now) {
            let records = self.controller.run_timers(self.now);
            self.commit(records);
        }
    }

    fn commit(&mut self, records: Vec<Record>) {
        if !records.is_empty() {
            replay_stored(self.image.index() + 1, records, &mut self.image);
        }
        assert_eq!(self.image, self.controller.image, "the log leads to the controller's own image");
        let mut restored = Image::default();
        replay_stored(self.image.index(), self.image.to_records(), &mut restored);
        assert_eq!(restored, self.image, "and so does a snapshot");
    }

    fn tell(&mut self, caption: &str, answers: Vec<String>, before: &Image) {
        let (old, new) = (facts(before), facts(&self.image));
        let is_gone = |(subject, _): &&(String, String)| new.iter().all(|(kept, _)| kept != subject);
        let gone = old.iter().filter(is_gone).map(|(subject, _)| format!("- {subject}"));
        let changed = new.iter().filter(|fact| !old.contains(fact));
        let changed = changed.map(|(subject, state)| format!("+ {subject}: {state}"));
        writeln!(self.transcript, "{caption}").unwrap();
        for line in answers.iter().map(|answer| format!("> {answer}")).chain(gone).chain(changed) {
            writeln!(self.transcript, "  {line}").unwrap();
        }
    }
}

fn replay_stored(index: u64, records: Vec<Record>, image: &mut Image) {
    let records = records::decode(records::encode(records).into()).unwrap();
    image.replay(index, &records, &mut Delta::default()).unwrap();
}

/// Each thing in an image, and its state.
fn facts(image: &Image) -> Vec<(String, String)> {
    let mut facts = vec![("cluster settings".to_owned(), format!("{:?}", image.cluster_settings()))];
    for broker in image.brokers() {
        let standing = match (broker.fenced, broker.shutting_down) {
            (true, _) => "fenced",
            (false, true) => "stopping",
            (false, false) => "unfenced",
        };
        let settings = image.broker_settings(broker.id);
        facts.push((
            format!("broker {}", broker.id),
            format!("epoch {}, {standing} {settings:?}", broker.epoch),
        ));
    }
    facts.extend(image.features().map(|(name, level)| (name.to_owned(), format!("level {level}"))));
    facts.extend(image.topics().flat_map(|topic| topic_facts(topic)));
    facts.into_iter().map(|(subject, state)| (subject, state.trim_end_matches(" {}").to_owned())).collect()
}

fn topic_facts(topic: &Topic) -> Vec<(String, String)> {
    let (name, count) = (&topic.name, topic.partitions.len());
    let shown = topic.partitions.iter().enumerate().filter(|_| count <= MAX_SHOWN_PARTITIONS);
    let partitions = shown.map(|(index, partition)| (format!("{name}-{index}"), partition_state(partition)));
    let whole = (format!("topic {name}"), format!("{count} partition(s) {:?}", topic.settings));
    [whole].into_iter().chain(partitions).collect()
}

fn partition_state(partition: &Partition) -> String {
    let ids = |nodes: &[NodeId]| nodes.iter().map(|node| node.0).collect::<Vec<_>>();
    let (replicas, in_sync) = (ids(&partition.replicas), ids(&partition.in_sync));
    let leader = partition.leader.map_or("none".to_owned(), |node| node.to_string());
    let mut state = format!(
        "replicas {replicas:?}, in sync {in_sync:?}, leader {leader} in epoch {}",
        partition.leader_epoch
    );
    let Partition { eligible, last_known, adding, removing, offline, .. } = partition;
    let sets = [
        ("eligible", eligible),
        ("last known", last_known),
        ("adding", adding),
        ("removing", removing),
        ("offline", offline),
    ];
    for (name, nodes) in sets.into_iter().filter(|(_, nodes)| !nodes.is_empty()) {
        write!(state, ", {name} {:?}", ids(nodes)).unwrap();
    }
    state
}
