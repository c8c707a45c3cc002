//! A small asynchronous Kafka client: what the command line, the console and the doctor need of a cluster.
//!
//! [`Client`] sends any request, and has a typed call for each common task. Those return plain data, which `--json`
//! and the console serialize as it is. Times are milliseconds since 1970.
//!
//! This crate is internal to Ottla. It knows a broker only by Kafka's protocol.

mod acls;
mod client;
mod connection;
mod error;
mod groups;
mod log_dirs;
mod metadata;
mod offsets;
mod partition;
mod quorum;
mod reassign;
mod records;
mod routing;
mod settings;
mod topics;
mod transactions;
mod users;

pub use acls::{Acl, AclFilter, Operation, PatternFilter, PatternType, Permission, ResourceType};
pub use client::Client;
pub use connection::{AskProvider, Dialer, Login, Stream};
pub use error::{Error, Result};
pub use groups::{Group, GroupKind, GroupListing, GroupPartition, Member, OffsetMove, Seek, SeekPlan};
pub use kafka_protocol::ResponseError;
pub use log_dirs::{LogDir, ReplicaSize};
pub use metadata::{Broker, Cluster, Partition, Topic};
pub use offsets::{At, Found, Isolation, Position, Watermarks};
pub use ottla_protocol::batch::Codec;
pub use ottla_security::Settings;
pub use partition::{ByPartition, TopicPartition};
pub use quorum::{Quorum, Voter};
pub use reassign::Reassignment;
pub use records::{
    ConsumeOptions, Consumer, Header, Jump, NewRecord, ProduceOptions, Producer, ReadOptions, Reader, Record,
    Share, Written,
};
pub use settings::{Resource, Setting, SettingSource};
pub use topics::{CreatedTopic, NewTopic};
pub use transactions::{OpenWrite, Transaction};
pub use users::UserCredential;

/// The console's handlers move between threads, so this must compile.
#[cfg(test)]
#[expect(dead_code)]
fn calls_can_be_sent(client: &Client, plan: &SeekPlan, reader: &mut Reader) -> impl Send {
    async move {
        let _ =
            (client.topics().await, client.log_dirs().await, client.groups().await, client.reach(1).await);
        let _ = (client.create_topic(&NewTopic::default()).await, client.grow_topic("", 1).await);
        let _ =
            (client.delete_topic("").await, client.delete_group("").await, client.topic_settings(&[]).await);
        let _ = (client.alter_settings(&Resource::Broker(1), &[]).await, client.topic_on_first_use("").await);
        let _ = (client.plan_seek("", &[], Seek::By(1)).await, client.seek(plan).await, reader.poll().await);
        let _ = client.produce("", NewRecord::default()).await;
    }
}
