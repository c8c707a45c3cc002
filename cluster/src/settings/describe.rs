//! Settings as DescribeConfigs and CreateTopics report them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::layers::{Candidate, Layers, Overrides, Source, View};
use super::queues::DeadLetterSettings;
use super::setting::{Kind, Setting};
use super::{given, table};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    pub name: Cow<'static, str>,
    /// `None` if it is not set or is a secret.
    pub value: Option<String>,
    pub source: Source,
    pub kind: Kind,
    pub read_only: bool,
    pub sensitive: bool,
    pub help: &'static str,
    /// Every value that the setting has, the one that counts first.
    pub synonyms: Vec<(&'static str, Option<String>, Source)>,
}

impl Layers<'_> {
    /// Every topic setting that has a value, by name.
    pub fn describe_topic(&self, own: &Overrides) -> Vec<Described> {
        by_name(table::topic_settings().filter_map(|setting| describe_own(self.of_topic(own), setting)))
    }

    /// Every group setting that has a value, by name.
    pub fn describe_group(&self, own: &Overrides) -> Vec<Described> {
        // Tools that manage settings would take what the brokers wrote for a change to undo.
        let settings = table::group_settings().filter(|setting| setting.name != DeadLetterSettings::SET_BY);
        by_name(settings.filter_map(|setting| describe_own(self.of_group(own), setting)))
    }

    /// Every broker setting that has an effect or a value, by name.
    pub fn describe_broker(&self) -> Vec<Described> {
        let of_the_node = table::broker_settings().filter_map(|setting| {
            let candidates = starting_at(setting, self.of_broker().candidates(setting));
            let described = describe(setting, candidates);
            (setting.has_effect || !described.synonyms.is_empty()).then_some(described)
        });
        by_name(of_the_node.chain(self.describe_listeners()))
    }

    /// The security settings that one listener has of its own, under their whole keys.
    fn describe_listeners(&self) -> impl Iterator<Item = Described> {
        let dynamic = self.broker.iter().map(|(key, value)| (key.as_str(), value.as_str(), Source::Broker));
        let written = self.node.given.security.entries().map(|(key, value)| (key, value, Source::Static));
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for (key, value, source) in dynamic.chain(written) {
            if let Some(setting) = given::for_one_listener(key) {
                by_key.entry(key).or_default().push(Candidate { setting, value, source });
            }
        }
        by_key.into_iter().map(|(key, candidates)| {
            let setting = candidates[0].setting;
            let read_only = !table::security::is_of_a_store(setting);
            Described { name: key.to_owned().into(), read_only, ..describe(setting, candidates.into_iter()) }
        })
    }

    /// The settings that were altered for all brokers, by name.
    pub fn describe_cluster(&self) -> Vec<Described> {
        by_name(table::broker_settings().filter_map(|setting| {
            let value = self.cluster.get(setting.name)?;
            Some(describe(setting, [Candidate { setting, value, source: Source::Cluster }].into_iter()))
        }))
    }
}

fn describe_own(view: View<'_>, setting: &'static Setting) -> Option<Described> {
    let value = match view.candidates(setting).next()? {
        Candidate { setting: Setting { scale: 1, .. }, value, .. } => value.to_owned(),
        in_larger_units => in_larger_units.number()?.max(-1).to_string(),
    };
    let is_own = |candidate: &Candidate| matches!(candidate.source, Source::Topic | Source::Group);
    let own = view.candidates(setting).filter(is_own);
    let inherited = setting.fallback.into_iter().flat_map(|broker| {
        starting_at(broker, view.candidates(setting).filter(|candidate| !is_own(candidate)))
    });
    Some(Described { value: Some(value), read_only: false, ..describe(setting, own.chain(inherited)) })
}

/// Kafka lists synonyms only from the first under the setting's own name. So `retention.ms` counts as a
/// default even where `log.retention.hours` gave its value, and tools that look for drift rely on that.
fn starting_at<'a>(
    setting: &'static Setting,
    candidates: impl Iterator<Item = Candidate<'a>>,
) -> impl Iterator<Item = Candidate<'a>> {
    candidates.skip_while(|candidate| candidate.setting.name != setting.name)
}

fn describe<'a>(setting: &Setting, candidates: impl Iterator<Item = Candidate<'a>>) -> Described {
    let sensitive = setting.kind == Kind::Password;
    let synonyms: Vec<_> = candidates
        .map(|Candidate { setting, value, source }| {
            (setting.name, (!sensitive).then(|| value.to_owned()), source)
        })
        .collect();
    let (value, source) =
        synonyms.first().map_or((None, Source::Default), |(_, value, source)| (value.clone(), *source));
    Described {
        name: setting.name.into(),
        value,
        source,
        kind: setting.kind,
        read_only: !setting.is_dynamic,
        sensitive,
        help: setting.help,
        synonyms,
    }
}

fn by_name(described: impl Iterator<Item = Described>) -> Vec<Described> {
    let mut described: Vec<_> = described.collect();
    described.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    described
}
