//! Replication throttles, which are a rate on each broker and lists of replicas on each topic.

use std::collections::{BTreeMap, BTreeSet};

use ottla_client::{Client, Resource, Result, Setting, SettingSource};

use super::proposal::Change;

const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];
const REPLICAS: [&str; 2] =
    ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];
/// A setting's value has at most 32,767. A longer list becomes `*`.
const MAX_LIST_BYTES: usize = 30_000;

type Values = Vec<(String, Option<String>)>;

/// The settings that were changed, with the values to go back to.
#[derive(Default)]
pub(super) struct Throttle(Vec<(Resource, Values)>);

impl Throttle {
    pub(super) async fn set(&mut self, client: &Client, moves: &[&Change], rate: i64) -> Result<()> {
        let copying = || moves.iter().filter(|it| it.added().next().is_some());
        let involved: BTreeSet<_> = copying().flat_map(|it| it.from.iter().chain(&it.to)).collect();
        for broker in client.cluster().await?.brokers.iter().filter(|it| involved.contains(&it.id)) {
            self.change(client, Resource::Broker(broker.id), RATES, [rate.to_string(), rate.to_string()])
                .await?;
        }
        let mut lists = BTreeMap::<&str, [Vec<String>; 2]>::new();
        for it in copying() {
            let [senders, receivers] = lists.entry(&it.partition.topic).or_default();
            let entry = |broker| format!("{}:{broker}", it.partition.partition);
            senders.extend(it.from.iter().copied().map(entry));
            receivers.extend(it.added().map(entry));
        }
        for (topic, lists) in lists {
            let lists = lists.map(|it| {
                Some(it.join(",")).filter(|it| it.len() <= MAX_LIST_BYTES).unwrap_or("*".to_owned())
            });
            self.change(client, Resource::Topic(topic.to_owned()), REPLICAS, lists).await?;
        }
        Ok(())
    }

    /// The old values are noted first, since a change may take effect though its answer never comes.
    async fn change(
        &mut self,
        client: &Client,
        resource: Resource,
        names: [&str; 2],
        values: [String; 2],
    ) -> Result<()> {
        let settings = client.settings(&resource).await?;
        self.0
            .push((resource.clone(), names.map(|name| (name.to_owned(), own_value(&settings, name))).into()));
        let values: Values = names.map(str::to_owned).into_iter().zip(values.map(Some)).collect();
        let changed = client.alter_settings(&resource, &values).await;
        if changed.as_ref().is_err_and(|error| error.is_denied()) {
            self.0.pop();
        }
        changed
    }

    /// All that can be, whichever fail. The topics come first: without their lists, the rate that is left on a
    /// broker that is down throttles nothing.
    pub(super) async fn lift(&self, client: &Client) -> Result<()> {
        let mut outcome = Ok(());
        for (resource, values) in self.0.iter().rev() {
            match client.alter_settings(resource, values).await {
                // Nothing else is likely to be reached either, and each try takes long.
                Err(error) if error.is_retriable() && outcome.is_err() => break,
                Err(error) if !error.is_missing() => outcome = Err(error),
                _ => {}
            }
        }
        outcome
    }

    /// On how many brokers and topics it is.
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

/// Whoever set them, as a throttle that goes back to none.
pub(super) async fn in_force(client: &Client) -> Result<Throttle> {
    let mut found = Vec::new();
    for broker in client.cluster().await?.brokers {
        found.push((
            Resource::Broker(broker.id),
            client.settings(&Resource::Broker(broker.id)).await?,
            RATES,
        ));
    }
    let topics: Vec<_> = client.topics().await?.into_iter().map(|it| it.name).collect();
    for (topic, settings) in client.topic_settings(&topics).await? {
        found.push((Resource::Topic(topic), settings?, REPLICAS));
    }
    found.retain(|(_, settings, names)| names.iter().any(|name| own_value(settings, name).is_some()));
    let resets = found
        .into_iter()
        .map(|(resource, _, names)| (resource, names.map(|it| (it.to_owned(), None)).into()));
    Ok(Throttle(resets.collect()))
}

fn own_value(settings: &[Setting], name: &str) -> Option<String> {
    let is_own =
        |it: &&Setting| it.name == name && matches!(it.source, SettingSource::Topic | SettingSource::Broker);
    settings.iter().find(is_own)?.value.clone()
}

pub(super) fn parse_rate(text: &str) -> Result<i64, &'static str> {
    let text = text.to_ascii_lowercase();
    let text = text.trim_end_matches("/s").trim_end_matches('b');
    let (number, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    let units = [
        ("", 1),
        ("k", 1000),
        ("m", 1_000_000),
        ("g", 1_000_000_000),
        ("ki", 1 << 10),
        ("mi", 1 << 20),
        ("gi", 1 << 30),
    ];
    let factor = units.into_iter().find(|&(name, _)| name == unit).map(|(_, factor)| factor);
    let rate = number.parse::<i64>().ok().zip(factor).and_then(|(number, factor)| number.checked_mul(factor));
    rate.filter(|&it| it > 0).ok_or("give a whole number of bytes above 0, as in 500000, 50MB or 1GiB")
}
