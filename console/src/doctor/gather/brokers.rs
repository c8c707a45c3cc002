//! Brokers' addresses and disks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use ottla_client::{Broker, Client, Error, LogDir, Resource};
use tokio::time::timeout;

use super::Survey;
use crate::doctor::observation::{Disk, Observation};

/// For an address where packets vanish.
const CONNECTING: Duration = Duration::from_secs(10);
const HIDDEN: &str = "Other topics and groups";
const RESERVE: &str = "ottla.log.min.free.bytes";

pub(super) type LogDirs = BTreeMap<i32, Vec<LogDir>>;

pub(super) async fn unreachable(client: &Client, brokers: &[Broker]) -> BTreeMap<i32, String> {
    let attempts = brokers.iter().map(|broker| async move {
        match timeout(CONNECTING, client.reach(broker.id)).await {
            Ok(Ok(())) => None,
            Ok(Err(Error::Unreachable { cause, .. } | Error::Lost { cause, .. })) => Some((broker.id, cause)),
            Ok(Err(error)) => Some((broker.id, error.to_string())),
            Err(_) => Some((broker.id, format!("nothing answered there in {} s", CONNECTING.as_secs()))),
        }
    });
    join_all(attempts).await.into_iter().flatten().collect()
}

impl Survey {
    pub(super) async fn log_dirs(&mut self) -> LogDirs {
        if self.reachable.is_empty() {
            return LogDirs::new();
        }
        // The second look notes what fails.
        let answers = self.client.log_dirs().await.into_iter().flatten();
        answers.filter_map(|(broker, dirs)| Some((broker, dirs.ok()?))).collect()
    }

    pub(super) async fn disks(&mut self, before: &LogDirs) -> Vec<Disk> {
        if self.reachable.is_empty() {
            self.gaps.note("Disks", "no broker can be reached");
            return Vec::new();
        }
        let mut disks = Vec::new();
        for (broker, dirs) in self.gaps.take_each("Disks", self.client.log_dirs().await) {
            let reserve_bytes = self.reserve_bytes(broker).await.unwrap_or(0);
            disks.extend(dirs.into_iter().map(|dir| {
                let earlier = before.get(&broker).into_iter().flatten().find(|it| it.path == dir.path);
                let growth_bytes = earlier.map_or(0, |it| size(&dir).saturating_sub(size(it)));
                Disk { broker, dir, growth_bytes, reserve_bytes }
            }));
        }
        disks
    }

    /// Listings leave out what the caller may not describe, and do not say so. Disks do list every topic.
    pub(super) fn note_hidden_topics(&mut self, seen: &Observation, before: &LogDirs) {
        if seen.disks.is_empty() && !self.reachable.is_empty() {
            return self.gaps.note(HIDDEN, "any that this user may not describe");
        }
        let (earlier, later) =
            (topics_in(before.values().flatten()), topics_in(seen.disks.iter().map(|it| &it.dir)));
        let is_hidden = |name: &str| !name.starts_with("__") && !seen.topic_names.contains(name);
        for topic in earlier.intersection(&later).filter(|name| is_hidden(name)) {
            self.gaps.note(HIDDEN, format_args!("this user may not describe topic {topic:?}"));
        }
    }

    /// Kafka has none.
    async fn reserve_bytes(&mut self, broker: i32) -> Option<i64> {
        let settings =
            self.gaps.take("Brokers' settings", self.client.settings(&Resource::Broker(broker)).await)?;
        settings.into_iter().find(|it| it.name == RESERVE)?.value?.parse().ok()
    }
}

fn topics_in<'a>(dirs: impl Iterator<Item = &'a LogDir>) -> BTreeSet<&'a str> {
    dirs.flat_map(|dir| &dir.replicas).map(|replica| &*replica.topic).collect()
}

fn size(dir: &LogDir) -> i64 {
    dir.replicas.iter().fold(0, |sum, replica| sum.saturating_add(replica.bytes))
}
