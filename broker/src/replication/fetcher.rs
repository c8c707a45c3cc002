//! Copies the partitions that one leader has for this node: ask, append, and ask again from the new ends.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchResponse;
use kafka_protocol::messages::fetch_response::PartitionData;
use ottla_cluster::replica::EpochEnd;
use ottla_cluster::settings::ReplicationSettings;
use ottla_protocol::{LeaderEpoch, Offset, PartitionId, TopicId};
use ottla_storage::FlushDepth;

use super::Worklist;
use super::fields::{cleaned_by_all_in, window_start_in};
use super::roster::{Asked, Backoff, Roster};
use super::upstream::{Upstream, UpstreamError};
use crate::node::Node;
use crate::partition::{Fetched, FollowError, Partition, Source, Stance, Watermarks, flush_together};
use crate::world::{clock, tasks};

pub(super) struct Fetcher {
    node: Arc<Node>,
    source: Source,
    inbox: Arc<Worklist<PartitionId>>,
    settings: ReplicationSettings,
    roster: Roster,
    upstream: Option<Upstream>,
    reconnecting: Backoff,
    has_warned: bool,
}

impl Fetcher {
    pub(super) fn new(node: Arc<Node>, source: Source) -> Self {
        let (inbox, settings) = (node.replication.inbox(source), node.view().settings.replication);
        let (roster, reconnecting) = Default::default();
        Self { node, source, inbox, settings, roster, upstream: None, reconnecting, has_warned: false }
    }

    pub(super) async fn run(mut self) {
        loop {
            self.settings = self.node.view().settings.replication;
            self.prepare().await;
            if self.roster.is_idle() {
                self.disconnect();
                self.has_warned = false;
                more_to_ask(&self.inbox, &self.roster).await;
                continue;
            }
            match self.fetch().await {
                Ok(response) => self.take(response).await,
                Err(error) => self.wait_to_reconnect(&error).await,
            }
        }
    }

    /// Finds out where the partitions that changed now stand.
    async fn prepare(&mut self) {
        let mut stale = self.roster.take_stale(clock::instant());
        for id in self.inbox.take() {
            // What failed under earlier metadata says nothing of how long to wait now.
            self.roster.clear_setback(id);
            stale.insert(id);
        }
        let unsynced = self.ask_for(stale);
        if unsynced.is_empty() {
            return;
        }
        let ids = unsynced.iter().map(|partition| partition.name.id).collect();
        _ = tasks::uninterrupted(async move { flush_together(&unsynced, FlushDepth::Records).await }).await;
        for partition in self.ask_for(ids) {
            self.fail(&partition, "its log cannot be synced");
        }
    }

    /// Returns the partitions that have to be synced first.
    fn ask_for(&mut self, ids: BTreeSet<PartitionId>) -> Vec<Arc<Partition>> {
        let (view, mut unsynced) = (self.node.view(), Vec::new());
        for id in ids {
            match view
                .hosted(id)
                .and_then(|partition| Ok((partition.clone(), partition.stance(self.source)?)))
            {
                Ok((partition, stance)) if stance.must_sync => unsynced.push(partition),
                Ok((partition, stance)) => self.ask(partition, &stance),
                Err(_) => {
                    self.roster.forget(id);
                    self.roster.clear_setback(id);
                }
            }
        }
        unsynced
    }

    fn ask(&mut self, partition: Arc<Partition>, stance: &Stance) {
        let (id, replication) = (partition.name.id, &self.node.replication);
        if stance.has_unsaved_start {
            replication.unsaved_starts.add(id);
        }
        if stance.is_throttled {
            let now = clock::instant();
            if let Some(wait) =
                replication.follower_throttle.lock().wait(self.settings.follower_bytes_per_second, now)
            {
                // The rate may be raised meanwhile.
                return self.roster.pause(id, now + wait.min(self.settings.max_backoff));
            }
        }
        self.roster.ask(partition, stance, self.settings.max_partition_bytes);
    }

    async fn fetch(&mut self) -> Result<FetchResponse, UpstreamError> {
        let upstream = match &mut self.upstream {
            Some(upstream) => upstream,
            closed => closed.insert(Upstream::open(&self.node, self.source).await?),
        };
        let changes = self.roster.take_changes();
        let response =
            upstream.fetch(changes, &self.settings, more_to_ask(&self.inbox, &self.roster)).await?;
        self.reconnecting = Backoff::default();
        if std::mem::take(&mut self.has_warned) {
            tracing::info!("Fetching from broker {} again", self.source.leader);
        }
        Ok(response)
    }

    async fn take(&mut self, response: FetchResponse) {
        for topic in response.responses {
            for data in topic.partitions {
                let id = PartitionId { topic: TopicId(topic.topic_id), index: data.partition_index };
                let Some(asked) = self.roster.asked(id).cloned() else { continue };
                match ResponseError::try_from_code(data.error_code) {
                    Some(error) => self.fail(&asked.partition, format_args!("it answers {error:?}")),
                    None => self.follow(asked, data).await,
                }
                // One answer may hold thousands of partitions.
                tokio::task::coop::consume_budget().await;
            }
        }
    }

    async fn follow(&mut self, Asked { partition, position, is_throttled }: Asked, mut data: PartitionData) {
        let (id, bytes) = (partition.name.id, data.records.as_ref().map_or(0, Bytes::len));
        if is_throttled {
            self.node.replication.follower_throttle.lock().spend(bytes);
        }
        let has_room = bytes == 0 || self.has_room(&partition, bytes);
        if !has_room {
            // The watermarks still count, since a deletion may be what makes room.
            data.records = None;
        }
        self.node.room_for_open_files().await;
        match partition.follow(self.source, position, fetched(data), clock::wall()).await {
            Ok(_) if !has_room => self.roster.pause(id, clock::instant() + self.settings.max_backoff),
            Ok(false) if bytes > 0 => {
                self.fail(&partition, "it sends records that do not go on from this log's end")
            }
            Ok(has_moved) => {
                self.roster.clear_setback(id);
                if has_moved {
                    self.roster.mark_stale(id);
                }
            }
            Err(FollowError::Outdated) => {
                self.roster.forget(id);
                self.roster.mark_stale(id);
            }
            Err(FollowError::Storage(error)) => {
                partition.directory().note_failure(&error);
                self.fail(&partition, error);
            }
        }
    }

    /// Internal topics may use the space that is kept back from producers.
    fn has_room(&self, partition: &Partition, bytes: usize) -> bool {
        let view = self.node.view();
        let (directory, min_free_bytes) = (partition.directory(), view.settings.min_free_bytes);
        directory.take_room(bytes, min_free_bytes)
            || view.topic(&partition.name.topic).is_ok_and(|topic| topic.is_internal)
                && directory.check_reserve(min_free_bytes).is_ok()
    }

    fn fail(&mut self, partition: &Partition, cause: impl Display) {
        if self.roster.back_off(partition.name.id, self.settings.max_backoff, clock::instant()) {
            let (name, leader) = (&partition.name, self.source.leader);
            partition
                .directory()
                .warnings
                .warn(format_args!("Cannot copy {name} from broker {leader}: {cause}"));
        }
    }

    fn disconnect(&mut self) {
        self.upstream = None;
        self.roster.lose_session();
    }

    async fn wait_to_reconnect(&mut self, error: &UpstreamError) {
        self.disconnect();
        let (pause, is_lasting) = self.reconnecting.next(self.settings.max_backoff);
        if is_lasting {
            self.has_warned = true;
            tracing::warn!("Cannot fetch from broker {}: {error}", self.source.leader);
        }
        if clock::before(clock::instant() + pause, self.inbox.filled()).await.is_some() {
            self.reconnecting = Backoff::default();
        }
    }
}

async fn more_to_ask(inbox: &Worklist<PartitionId>, roster: &Roster) {
    tokio::select! {
        biased;
        () = inbox.filled() => {}
        () = clock::sleep_until(roster.next_resumption()) => {}
    }
}

fn fetched(data: PartitionData) -> Fetched {
    let (epoch, end) = (LeaderEpoch(data.diverging_epoch.epoch), Offset(data.diverging_epoch.end_offset));
    if end >= Offset(0) {
        return Fetched::Diverged(EpochEnd { epoch, end });
    }
    let watermarks = Watermarks {
        start: Offset(data.log_start_offset),
        stable: Offset(data.last_stable_offset),
        high: Offset(data.high_watermark),
        cleaned_by_all: cleaned_by_all_in(&data),
        window_start: window_start_in(&data),
    };
    Fetched::Agreed(watermarks, data.records.unwrap_or_default())
}
