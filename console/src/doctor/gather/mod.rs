//! Watches a cluster: one look, samples of the groups' members, a second look, and then the details of
//! whatever stood still. Each look takes a few requests a broker, however many partitions there are.

mod brokers;
mod gaps;
mod groups;
mod records;
mod topics;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ottla_client::{Client, Group, Result, Topic};
use tokio::time::Instant;

use self::gaps::Gaps;
use super::Options;
use super::observation::{Observation, topics_of};
use super::rules::is_slip;

/// How long a call is retried. The cluster may well be ill, and then what fails is reported, not waited for.
const RETRYING: Duration = Duration::from_secs(3);

struct Survey {
    client: Client,
    /// The brokers that the caller can connect to.
    reachable: BTreeSet<i32>,
    gaps: Gaps,
}

/// Also returns what could not be examined.
pub(super) async fn observe(client: &Client, options: &Options) -> Result<(Observation, Vec<String>)> {
    let (brokers, mut topics) = (client.cluster().await?.brokers, client.topics().await?);
    let unreachable = brokers::unreachable(client, &brokers).await;
    let reachable = brokers.iter().map(|it| it.id).filter(|id| !unreachable.contains_key(id)).collect();
    let mut survey = Survey { client: client.with_patience(RETRYING), reachable, gaps: Gaps::default() };
    let mut seen = Observation {
        brokers,
        unreachable,
        named_topics: options.topics.iter().cloned().collect(),
        ..Observation::default()
    };

    let mut groups = survey.groups(options).await?;
    narrow(options, &mut topics, &mut groups);
    let (ends, dirs) = (survey.first_ends(&topics).await, survey.log_dirs().await);

    let began = Instant::now();
    seen.began = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |it| it.as_millis() as i64);
    let memberships = survey.sample_members(&groups, options.watch).await;
    seen.watched = began.elapsed();

    seen.groups = survey.groups_again(groups, memberships).await;
    let listed = client.topics().await?;
    seen.topic_names = listed.iter().map(|it| it.name.clone()).collect();
    seen.topics = survey.topics_again(topics, listed, ends).await;
    seen.disks = survey.disks(&dirs).await;
    if options.is_about_everything() {
        survey.note_hidden_topics(&seen, &dirs);
    }
    survey.look_closer(&mut seen).await;
    Ok((seen, survey.gaps.into_sentences()))
}

impl Survey {
    async fn look_closer(&mut self, seen: &mut Observation) {
        seen.transactions = self.open_transactions(seen).await;
        self.date_logs(seen).await;
        self.read_settings(seen).await;
        self.find_missing_topics(seen).await;
        self.read_waiting_records(seen).await;
        self.read_last_records(seen).await;
    }
}

/// Keeps what the caller named, and what has to do with that.
fn narrow(options: &Options, topics: &mut Vec<Topic>, groups: &mut BTreeMap<String, Group>) {
    if options.is_about_everything() {
        return;
    }
    let named_groups = options.groups.iter().filter_map(|name| groups.get(name));
    let wanted: BTreeSet<_> =
        named_groups.flat_map(topics_of).chain(options.topics.iter().map(String::as_str)).collect();
    let is_like_one = |name: &str| wanted.iter().any(|it| is_slip(it, name));
    topics.retain(|topic| wanted.contains(&*topic.name) || is_like_one(&topic.name));
    let is_asked_about = |topic: &str| options.topics.iter().any(|it| is_slip(it, topic));
    groups.retain(|name, group| {
        options.groups.contains(name) || topics_of(group).into_iter().any(is_asked_about)
    });
}
