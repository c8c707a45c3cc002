//! Finds the broker that a request belongs to, and tries again when that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::FindCoordinatorRequest;

use crate::error::Named;
use crate::partition::wire;
use crate::{ByPartition, Client, Error, Result, Topic, TopicPartition};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// From this version on, FindCoordinator takes many keys.
const BATCHED_FIND: i16 = 4;

/// Growing pauses between the tries of one call.
pub(crate) struct Backoff {
    started: Instant,
    patience: Duration,
    pause: Duration,
}

impl Backoff {
    /// Pauses, unless patience has run out.
    pub(crate) async fn goes_on(&mut self) -> bool {
        let Some(left) = self.patience.checked_sub(self.started.elapsed()) else { return false };
        tokio::time::sleep(self.pause.min(left)).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        true
    }
}

impl Client {
    pub(crate) fn backoff(&self) -> Backoff {
        Backoff { started: Instant::now(), patience: self.patience, pause: FIRST_PAUSE }
    }

    /// Repeats a call while its error may pass and the client's patience lasts.
    pub async fn retrying<T, F: Future<Output = Result<T>>>(&self, mut call: impl FnMut() -> F) -> Result<T> {
        let mut backoff = self.backoff();
        loop {
            let error = match call().await {
                Err(error) if error.is_retriable() => error,
                outcome => return outcome,
            };
            if !backoff.goes_on().await {
                return Err(error);
            }
        }
    }

    /// Asks any broker, which forwards. One that runs with ZooKeeper does not, so then it asks the controller.
    pub(crate) async fn ask_controller<T, F>(&self, ask: impl Fn(Option<i32>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.retrying(|| async {
            match ask(None).await {
                Err(error) if error.code() == Some(ResponseError::NotController) => {}
                outcome => return outcome,
            }
            ask(self.cluster().await?.controller).await
        })
        .await
    }

    /// Asks each leader about its partitions, all at once, and again about those that have moved.
    pub(crate) async fn ask_leaders<T, F>(
        &self,
        partitions: &[TopicPartition],
        ask: impl Fn(i32, Vec<TopicPartition>) -> F,
    ) -> Result<ByPartition<T>>
    where
        F: Future<Output = Result<Vec<(TopicPartition, Result<T>)>>>,
    {
        let locate = |partitions: Vec<_>| async move { self.leaders(&partitions).await };
        // A leader may hear of a new topic later than the broker that named it.
        self.scatter(partitions, locate, ask, |error| error.is_retriable() || error.is_missing()).await
    }

    /// As [`Self::ask_leaders`], for groups.
    pub(crate) async fn ask_coordinators<T, F>(
        &self,
        keys: &[String],
        ask: impl Fn(i32, Vec<String>) -> F,
    ) -> Result<BTreeMap<String, Result<T>>>
    where
        F: Future<Output = Result<Vec<(String, Result<T>)>>>,
    {
        let locate = |keys: Vec<_>| async move { self.find_coordinators(&keys).await };
        self.scatter(keys, locate, ask, Error::is_retriable).await
    }

    pub(crate) async fn ask_group<T, F>(&self, group: &str, ask: impl Fn(i32) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.retrying(|| async { ask(self.group_coordinator(group).await?).await }).await
    }

    pub(crate) async fn group_coordinator(&self, group: &str) -> Result<i32> {
        only(self.find_coordinators(&[group.to_owned()]).await?, group)
    }

    async fn scatter<K: Ord + Clone + Display, T, L, F>(
        &self,
        keys: &[K],
        locate: impl Fn(Vec<K>) -> L,
        ask: impl Fn(i32, Vec<K>) -> F,
        may_pass: fn(&Error) -> bool,
    ) -> Result<BTreeMap<K, Result<T>>>
    where
        L: Future<Output = Result<BTreeMap<K, Result<i32>>>>,
        F: Future<Output = Result<Vec<(K, Result<T>)>>>,
    {
        let (mut outcomes, mut pending, mut backoff) = (BTreeMap::new(), keys.to_vec(), self.backoff());
        while !pending.is_empty() {
            let asked = std::mem::take(&mut pending);
            let (shares, homeless) = by_node(self.retrying(|| locate(asked.clone())).await?);
            let homeless = homeless.into_iter().map(|(key, error)| (error.is_retriable(), key, Err(error)));
            let homeless: Vec<_> = homeless.collect();
            let answers = gather(shares, &ask).await.into_iter();
            let answers = answers.map(|(key, outcome)| (outcome.as_ref().is_err_and(may_pass), key, outcome));
            for (is_pending, key, outcome) in homeless.into_iter().chain(answers) {
                pending.extend(is_pending.then(|| key.clone()));
                outcomes.insert(key, outcome);
            }
            if !pending.is_empty() && !backoff.goes_on().await {
                break;
            }
        }
        Ok(outcomes)
    }

    /// One look at the metadata.
    pub(crate) async fn leaders(&self, partitions: &[TopicPartition]) -> Result<ByPartition<i32>> {
        let names: BTreeSet<_> = partitions.iter().map(|it| it.topic.clone()).collect();
        let topics = self.look_up(&Vec::from_iter(names), false).await?;
        let leader = |id: &TopicPartition| leader_in(topics[&id.topic].as_ref().map_err(Error::clone)?, id);
        Ok(partitions.iter().map(|id| (id.clone(), leader(id))).collect())
    }

    async fn find_coordinators(&self, keys: &[String]) -> Result<BTreeMap<String, Result<i32>>> {
        let mut found = self.find_some(keys).await?;
        for key in keys {
            if !found.contains_key(key) {
                found.extend(self.find_some(std::slice::from_ref(key)).await?);
            }
        }
        Ok(found)
    }

    /// An old broker answers for the first key alone.
    async fn find_some(&self, keys: &[String]) -> Result<BTreeMap<String, Result<i32>>> {
        let Some(first) = keys.first() else { return Ok(BTreeMap::new()) };
        let request = FindCoordinatorRequest::default();
        let request = |version| match version {
            BATCHED_FIND.. => request.with_coordinator_keys(keys.iter().map(|key| wire(key)).collect()),
            _ => request.with_key(wire(first)),
        };
        let response = self.send_with(None, request).await?;
        let entry = |key: &str, code, node| {
            (key.to_owned(), Error::check(code, None, Named("group", key)).map(|()| node))
        };
        Ok(match &response.coordinators[..] {
            [] => BTreeMap::from([entry(first, response.error_code, response.node_id.0)]),
            all => all.iter().map(|it| entry(&it.key, it.error_code, it.node_id.0)).collect(),
        })
    }
}

pub(crate) fn leader_in(topic: &Topic, id: &TopicPartition) -> Result<i32> {
    let partition = topic.partition(id.partition)?;
    partition
        .leader
        .ok_or_else(|| Error::refused(ResponseError::LeaderNotAvailable, format_args!("partition {id}")))
}

/// The outcome of a batched call for its one key.
pub(crate) fn only<T>(outcomes: BTreeMap<String, Result<T>>, key: &str) -> Result<T> {
    outcomes.into_values().next().unwrap_or_else(|| Err(Error::unanswered(format_args!("{key:?}"))))
}

type Shares<K> = BTreeMap<i32, Vec<K>>;

/// Each broker's keys, and the keys that have no broker.
fn by_node<K>(located: BTreeMap<K, Result<i32>>) -> (Shares<K>, Vec<(K, Error)>) {
    let (mut shares, mut homeless) = (Shares::new(), Vec::new());
    for (key, node) in located {
        match node {
            Ok(node) => shares.entry(node).or_default().push(key),
            Err(error) => homeless.push((key, error)),
        }
    }
    (shares, homeless)
}

/// One outcome for every key, also where a broker fails as a whole.
async fn gather<K: Ord + Clone + Display, T, F>(
    shares: Shares<K>,
    ask: &impl Fn(i32, Vec<K>) -> F,
) -> Vec<(K, Result<T>)>
where
    F: Future<Output = Result<Vec<(K, Result<T>)>>>,
{
    let calls: Vec<_> = shares.iter().map(|(&node, keys)| ask(node, keys.clone())).collect();
    let mut outcomes = Vec::new();
    for (answer, keys) in join_all(calls).await.into_iter().zip(shares.into_values()) {
        let mut answer = answer.map(BTreeMap::from_iter);
        outcomes.extend(keys.into_iter().map(|key| {
            let outcome = match &mut answer {
                Ok(answer) => answer.remove(&key).unwrap_or_else(|| Err(Error::unanswered(&key))),
                Err(error) => Err(error.clone()),
            };
            (key, outcome)
        }));
    }
    outcomes
}
