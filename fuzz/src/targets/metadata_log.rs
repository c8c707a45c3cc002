//! The metadata log and its snapshots, on the fake disk. The input has a part for the body of each frame, which gets
//! the right checksums, and a last part that is added as it is: a torn end.
//!
//! A log that starts is trimmed to a snapshot, and starts again from that with the same metadata.

use std::error::Error;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use bytes::BufMut;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::*;
use ottla_cluster::commands::{Heartbeat, Register};
use ottla_cluster::folders::{self, FormatOptions, InitialQuorum};
use ottla_cluster::image::Image;
use ottla_cluster::quorum::{Command, Dump, Quorum};
use ottla_cluster::settings::NodeSettings;
use ottla_protocol::{Now, Timestamp};
use ottla_storage::disk::{Disk, FakeDisk, replace_file};
use uuid::Uuid;

use crate::{Target, input};

pub(crate) const TARGET: Target = Target { name: "metadata-log", seeds, check };

const LOG: &str = "/data/__cluster_metadata-0/metadata.log";
const MAGIC: &[u8] = b"OTTLAML1";
const FRAME_HEADER_LEN: usize = 24;
const CLUSTER_ID: &str = "the-cluster";

static TRIMMING: LazyLock<Arc<NodeSettings>> = LazyLock::new(|| settings(1));

fn settings(bytes_between_snapshots: u32) -> Arc<NodeSettings> {
    let text = format!(
        "node.id=1\nprocess.roles=broker,controller\nlog.dirs=/data\n\
         listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093\ncontroller.listener.names=CONTROLLER\n\
         metadata.log.max.record.bytes.between.snapshots={bytes_between_snapshots}"
    );
    Arc::new(NodeSettings::load(Some((Path::new("server.properties"), text.as_bytes())), &[]).unwrap())
}

fn check(input: &[u8]) {
    let disk = formatted();
    replace_file(&disk, Path::new(LOG), &to_file(input)).unwrap();
    let dump = Dump::read(&disk, &TRIMMING).map(|dump| dump.to_string());
    let Ok(first) = Node::start(&disk, &TRIMMING) else { return };
    dump.unwrap();

    disk.kill();
    let (first, second) = (first.image, Node::start(&disk, &TRIMMING).unwrap().image);
    assert!(first.index() <= second.index());
    assert_eq!(lasting(&first), lasting(&second));
}

/// Leaves out who runs and who leads, which every start changes.
fn lasting(image: &Image) -> String {
    let topics: Vec<_> =
        image.topics().map(|it| (it.id, &it.name, &it.settings, it.partitions.len())).collect();
    let brokers: Vec<_> = image.brokers().map(|it| (it.id, image.broker_settings(it.id))).collect();
    let groups: Vec<_> = image.groups_with_settings().map(|it| (it, image.group_settings(it))).collect();
    let features: Vec<_> = image.features().collect();
    format!(
        "{:?}",
        (topics, brokers, groups, features, image.cluster_settings(), image.acls(), image.quotas())
    )
}

fn to_file(input: &[u8]) -> Vec<u8> {
    let mut bodies: Vec<_> = input::parts(input).collect();
    let (mut file, torn) = (MAGIC.to_vec(), bodies.pop().unwrap_or_default());
    for body in bodies {
        let position = file.len();
        file.put_u64(body.len() as u64);
        file.put_u64(position as u64);
        file.put_u32(crc32c::crc32c(body));
        file.put_u32(crc32c::crc32c(&[&(position as u64).to_be_bytes(), &file[position..]].concat()));
        file.put_slice(body);
    }
    [&file, torn].concat()
}

fn to_input(disk: &FakeDisk) -> Vec<u8> {
    let file = disk.read(Path::new(LOG)).unwrap();
    let (mut rest, mut parts) = (&file[MAGIC.len()..], Vec::new());
    while let Some(header) = rest.split_off(..FRAME_HEADER_LEN) {
        parts.push(rest.split_off(..u64::from_be_bytes(*header.first_chunk().unwrap()) as usize).unwrap());
    }
    parts.push(b"");
    let input = input::join(&parts);
    // If this file's copy of the format fell behind, no input would get past the first frame.
    let copy = formatted();
    replace_file(&copy, Path::new(LOG), &to_file(&input)).unwrap();
    Node::start(&copy, &TRIMMING).unwrap();
    input
}

fn formatted() -> FakeDisk {
    let (disk, quorum) = (FakeDisk::new(0), Some(InitialQuorum::Standalone));
    let options = FormatOptions { cluster_id: CLUSTER_ID.into(), quorum, ..Default::default() };
    folders::format(&disk, &TRIMMING, &options, 0).unwrap();
    disk
}

struct Node {
    quorum: Quorum,
    now: Now,
    image: Arc<Image>,
}

impl Node {
    fn start(disk: &FakeDisk, settings: &Arc<NodeSettings>) -> Result<Self, Box<dyn Error>> {
        #[expect(clippy::disallowed_methods, reason = "an instant has no other origin")]
        let now = Now { instant: Instant::now(), wall: Timestamp(0) };
        let claim = folders::claim(disk, settings)?;
        let mut quorum = Quorum::open(Arc::new(disk.clone()), Arc::clone(settings), &claim, None, 0)?;
        let image = quorum.drive(now)?.ok_or("the node waits for others")?.image;
        Ok(Self { quorum, now, image })
    }

    fn commit<C: Command>(&mut self, command: C) -> C::Response {
        let (response, _) = self.quorum.execute(&command, self.now).unwrap();
        self.quorum.drive(self.now).unwrap().expect("the command changes something");
        response
    }

    fn add_broker(&mut self) {
        let registered = self.commit(Register {
            cluster_id: CLUSTER_ID.into(),
            broker: 1,
            incarnation: Uuid::from_u128(1).into(),
            log_dirs: vec![Uuid::from_u128(1).into()],
            features: ottla_cluster::features::supported_ranges(),
            ..Default::default()
        });
        let (broker_epoch, image_index) = (registered.broker_epoch, registered.broker_epoch.cast_unsigned());
        self.commit(Heartbeat { broker: 1, broker_epoch, image_index, ..Default::default() });
    }

    fn add_topics(&mut self) {
        let name = |name: &'static str| TopicName(name.into());
        let topic = |it| {
            CreatableTopic::default().with_name(name(it)).with_num_partitions(2).with_replication_factor(1)
        };
        self.commit(CreateTopicsRequest::default().with_topics(vec![topic("kept"), topic("gone")]));
        let gone = DeleteTopicState::default().with_name(Some(name("gone")));
        self.commit(DeleteTopicsRequest::default().with_topics(vec![gone]));
    }

    fn add_settings(&mut self) {
        const TOPIC: i8 = 2;
        const BROKER: i8 = 4;
        for (kind, name, key) in [(TOPIC, "kept", "retention.ms"), (BROKER, "", "log.retention.ms")] {
            let setting = AlterableConfig::default().with_name(key.into()).with_value(Some("60000".into()));
            let resource =
                AlterConfigsResource::default().with_resource_type(kind).with_resource_name(name.into());
            self.commit(
                AlterConfigsRequest::default().with_resources(vec![resource.with_configs(vec![setting])]),
            );
        }
    }

    /// Ann may read the topic, slowly.
    fn add_access(&mut self) {
        let acl = AclCreation::default().with_resource_type(2).with_resource_name("kept".into());
        let acl = acl.with_principal("User:ann".into()).with_host("*".into());
        self.commit(
            CreateAclsRequest::default().with_creations(vec![acl.with_operation(3).with_permission_type(3)]),
        );
        let ann = EntityData::default().with_entity_type("user".into()).with_entity_name(Some("ann".into()));
        let rate = OpData::default().with_key("consumer_byte_rate".into()).with_value(1000.0);
        let quota = EntryData::default().with_entity(vec![ann]).with_ops(vec![rate]);
        self.commit(AlterClientQuotasRequest::default().with_entries(vec![quota]));
    }
}

/// The same history as entries, and as snapshots.
fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for settings in [&settings(1 << 20), &TRIMMING] {
        let disk = formatted();
        let mut node = Node::start(&disk, settings).unwrap();
        for step in [Node::add_broker, Node::add_topics, Node::add_settings, Node::add_access] {
            step(&mut node);
            seeds.push(to_input(&disk));
        }
    }
    seeds
}
