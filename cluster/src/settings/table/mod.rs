//! Every setting that Ottla or Kafka 4.3 knows. The file, DescribeConfigs, alterations and
//! `docs/settings.md` all follow this table.

pub(super) mod access;
pub(super) mod cleaner;
pub(super) mod dedup;
pub(super) mod group;
pub(super) mod http;
mod lacking;
pub(super) mod leadership;
pub(super) mod log;
pub(super) mod membership;
pub(super) mod node;
mod notation;
pub(super) mod queues;
mod refused;
pub(super) mod replication;
pub(super) mod schemas;
pub(super) mod security;
pub(super) mod serving;
pub(super) mod topic;
pub(super) mod transactions;
mod tuning;

use super::setting::Setting;

/// The broker settings that Ottla acts on, under their headings in the reference.
pub(super) static SECTIONS: &[(&str, &[&Setting])] = &[
    ("Node", node::IDENTITY),
    ("Folders", node::FOLDERS),
    ("Network", node::NETWORK),
    ("HTTP", http::ALL),
    ("Security", security::OF_THE_NODE),
    ("Key stores and trust stores", security::STORES),
    ("TLS", security::TLS),
    ("SASL", security::SASL),
    ("Topics, producers and consumers", serving::REQUESTS),
    ("Replication", replication::ALL),
    ("Consumer groups", serving::GROUPS),
    ("Groups that the broker assigns", membership::ALL),
    ("Queues", queues::ALL),
    ("Transactions", transactions::ALL),
    ("Schema Registry", schemas::ALL),
    ("ACLs and quotas", access::ACCESS),
    ("Leadership", leadership::LEADERSHIP),
    ("Compaction", cleaner::CLEANER),
    ("De-duplication", dedup::ALL),
    ("Defaults for every topic", log::LOG_DEFAULTS),
];

/// The rest of Kafka's broker settings, in lists that each share a reason.
pub(super) static WITHOUT_EFFECT: &[&[&Setting]] = &[
    tuning::INTERNALS,
    tuning::REPLICATION,
    tuning::PATIENCE,
    tuning::PLACEMENT,
    tuning::QUOTAS,
    tuning::METRICS,
    transactions::NEEDLESS,
    access::EARLY_START,
    lacking::TRANSACTIONS,
    lacking::STREAMS_GROUPS,
    lacking::REMOTE_STORAGE,
    security::UNUSED,
    refused::REFUSED,
];

pub(super) fn broker_settings() -> impl Iterator<Item = &'static Setting> {
    let lists = SECTIONS.iter().map(|(_, settings)| settings).chain(WITHOUT_EFFECT);
    lists.flat_map(|settings| settings.iter().copied())
}

pub(super) fn topic_settings() -> impl Iterator<Item = &'static Setting> {
    topic::ALL.iter().copied()
}

pub(super) fn group_settings() -> impl Iterator<Item = &'static Setting> {
    group::ALL.iter().copied()
}

pub(super) fn broker_setting(name: &str) -> Option<&'static Setting> {
    broker_settings().find(|setting| setting.name == name)
}

pub(super) fn topic_setting(name: &str) -> Option<&'static Setting> {
    topic_settings().find(|setting| setting.name == name)
}
