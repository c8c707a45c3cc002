//! A node's, a broker's, a topic's and a group's settings, under Kafka's names.
//!
//! One table describes every setting. [`NodeSettings::load`] checks the file against it, and [`alter`]
//! the changes made at run time. [`Layers`] puts the two together: typed for the code, and described for
//! clients.

mod access;
mod alter;
mod broker;
mod cleaner;
mod dedup;
mod describe;
mod environment;
mod error;
mod given;
mod group;
mod http;
mod internal_topics;
mod layers;
mod listeners;
mod membership;
mod node;
pub mod properties;
mod providers;
mod queues;
mod quorum;
mod replication;
mod schemas;
mod security;
mod setting;
mod spelling;
mod table;
#[cfg(test)]
mod tests;
mod topic;
mod transactions;
mod validation;

pub use access::QuotaSettings;
pub use alter::{AlterError, Operation, Scope, alter};
pub use broker::{BrokerSettings, GroupSettings};
pub use cleaner::CleanerSettings;
pub use describe::Described;
pub use environment::Variable;
pub use error::SettingsError;
pub use http::{HttpListener, HttpSettings};
pub use internal_topics::InternalTopic;
pub use layers::{Layers, Overrides, Source};
pub use listeners::Listener;
pub use membership::{Assignor, ConsumerProtocolSettings, GroupTime, MembershipSettings};
pub use node::NodeSettings;
pub use providers::Providers;
pub use queues::{DeadLetterSettings, DeliveryRules, OffsetReset, QueueLimits};
pub use quorum::Address;
pub use replication::{MAX_FETCHERS, ReplicationSettings, Throttled};
pub use schemas::SchemaSettings;
pub use security::{Placed, Protocol};
pub use setting::Kind;
pub use topic::TopicSettings;
pub use transactions::TransactionSettings;
pub use validation::{PartRule, SubjectStrategy, Validation};
