//! Groups: their members through the watch, and their offsets at both ends of it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use ottla_client::{Error, Group, GroupKind, ResponseError, Result};
use tokio::time::{Instant, sleep};

use super::Survey;
use crate::doctor::Options;
use crate::doctor::observation::{GroupWatch, Membership, Observation};

/// How many samples a watch aims at. A rebalance that falls between two, and changes no member, is not seen.
const SAMPLES: u32 = 50;
const GROUPS: &str = "Groups";

type Groups = BTreeMap<String, Group>;
type Memberships = BTreeMap<String, Vec<Membership>>;

impl Survey {
    pub(super) async fn groups(&mut self, options: &Options) -> Result<Groups> {
        if self.reachable.is_empty() {
            self.gaps.note(GROUPS, "no broker can be reached");
            return Ok(Groups::new());
        }
        let (listed, failures) = self.client.reachable_groups().await?;
        failures.iter().for_each(|failure| self.gaps.note(GROUPS, failure));
        // Only listed groups are asked for, since looking for a coordinator can create its topic.
        let unlisted = options.groups.iter().find(|name| listed.iter().all(|it| it.name != **name));
        if let Some(name) = unlisted.filter(|_| failures.is_empty()) {
            return Err(Error::Invalid(format!(
                "there is no group {name:?} that this user may describe. A group appears once a consumer joins or \
                 commits, so name its topic instead"
            )));
        }
        let wants_all = options.groups.is_empty() || !options.topics.is_empty();
        let wanted = listed.into_iter().filter(|it| wants_all || options.groups.contains(&it.name));
        // Others, such as Connect's workers, read no topics.
        let consumers =
            wanted.filter(|it| matches!(&*it.protocol_type, "" | "consumer" | "share" | "streams"));
        let described = self.client.describe_groups(&consumers.map(|it| it.name).collect::<Vec<_>>()).await;
        Ok(self.existing(described))
    }

    /// A group that was deleted meanwhile leaves nothing to examine.
    fn existing(&mut self, mut described: Result<BTreeMap<String, Result<Group>>>) -> Groups {
        if let Ok(groups) = &mut described {
            groups.retain(|_, group| !group.as_ref().is_err_and(|error| error.is_missing()));
        }
        self.gaps.take_each(GROUPS, described)
    }

    /// Takes all of `watch`.
    pub(super) async fn sample_members(&self, groups: &Groups, watch: Duration) -> Memberships {
        let began = Instant::now();
        let mut samples: Memberships =
            groups.iter().map(|(name, it)| (name.clone(), vec![membership(it)])).collect();
        let joinable =
            groups.values().filter(|it| it.kind != GroupKind::Share && !it.protocol_type.is_empty());
        let names: Vec<_> = joinable.map(|it| it.name.clone()).collect();
        while began.elapsed() < watch {
            let asked = Instant::now();
            for (name, group) in self.client.memberships(&names).await.into_iter().flatten() {
                if let (Some(samples), Ok(group)) = (samples.get_mut(&name), group) {
                    samples.push(membership(&group));
                }
            }
            // However many groups there are, the coordinators are left alone for most of the time.
            let pause = (watch / SAMPLES).max(asked.elapsed() * 2);
            sleep(pause.min(watch.saturating_sub(began.elapsed()))).await;
        }
        samples
    }

    pub(super) async fn groups_again(&mut self, before: Groups, mut samples: Memberships) -> Vec<GroupWatch> {
        let described = self.client.describe_groups(&Vec::from_iter(before.keys().cloned())).await;
        let mut after = self.existing(described);
        let watches = before.into_iter().filter_map(|(name, before)| {
            let (after, mut memberships) = (after.remove(&name)?, samples.remove(&name)?);
            memberships.push(membership(&after));
            Some(GroupWatch { before, after, memberships, waiting: BTreeMap::new() })
        });
        watches.collect()
    }

    /// A listing leaves out both what is missing and what is hidden. Asking by name tells them apart.
    pub(super) async fn find_missing_topics(&mut self, seen: &mut Observation) {
        let subscribed = seen.groups.iter().flat_map(GroupWatch::subscription);
        let wanted: BTreeSet<_> = subscribed.chain(seen.named_topics.iter().map(String::as_str)).collect();
        let unlisted: Vec<_> =
            wanted.into_iter().filter(|it| !seen.topic_names.contains(*it)).map(str::to_owned).collect();
        if unlisted.is_empty() {
            return;
        }
        for (name, answer) in
            self.gaps.take("Topics", self.client.topics_named(&unlisted).await).into_iter().flatten()
        {
            match answer {
                Err(error) if error.is_missing() || is_illegal(&error) => {
                    _ = seen.missing_topics.insert(name)
                }
                Err(error) => self.gaps.note("Topics", error),
                Ok(_) => {}
            }
        }
    }
}

/// Such as a name with a space at its end.
fn is_illegal(error: &Error) -> bool {
    error.code() == Some(ResponseError::InvalidTopicException)
}

fn membership(group: &Group) -> Membership {
    let digest = BuildHasherDefault::<DefaultHasher>::default();
    Membership {
        is_settled: matches!(&*group.state, "Stable" | "Empty"),
        epoch: group.epoch,
        members: group.members.iter().map(|member| digest.hash_one(&member.id)).collect(),
    }
}
