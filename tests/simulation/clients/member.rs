//! A member of a consumer group. It takes its time to give partitions up, and now and then leaves and joins anew.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError::{FencedMemberEpoch, GroupIdNotFound, UnknownMemberId};
use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse, GroupId};

use super::client::{Client, Trouble, accepted, topic_name};
use crate::checker::{Life, Tenure};
use crate::cluster::shape::TOPIC;
use crate::world;

const GROUP: &str = "members";
const REBALANCE_TIMEOUT_MS: i32 = 4000;
const LEAVING: i32 = -1;

/// From joining until it leaves or is dropped. Each has an id of its own.
struct Member {
    /// Its place in the history.
    life: usize,
    epoch: i32,
    assigned: TopicPartitions,
    /// Each with its tenure's place in the history, if that is judged.
    held: BTreeMap<i32, Option<usize>>,
    /// A heartbeat from this epoch may be on its way still. It lacks what was assigned after it was sent, and so
    /// would pass for giving that up. The protocol has no defence against this.
    unanswered_epoch: Option<i32>,
}

pub(super) async fn take_part(mut client: Client) {
    let mut coordinator = None;
    loop {
        let mut member = Member::new(&client);
        while member.goes_on(&mut client, &mut coordinator).await {}
        member.give_up(&client, |_| true);
        if let Some(node) = coordinator {
            _ = client.call(node, member.heartbeat().with_member_epoch(LEAVING)).await;
        }
    }
}

impl Member {
    fn new(client: &Client) -> Self {
        let lives = &mut client.board.history().members.lives;
        lives.push(Life { name: client.name.clone(), began: world::now(), last_epoch: 0 });
        let (assigned, held) = Default::default();
        Self { life: lives.len() - 1, epoch: 0, assigned, held, unanswered_epoch: None }
    }

    async fn goes_on(&mut self, client: &mut Client, coordinator: &mut Option<i32>) -> bool {
        client.pause(50..=700).await;
        client.wait_for_turn().await;
        if client.rng.u8(0..3) == 0 {
            let kept: BTreeSet<_> = self.assigned.partitions.iter().copied().collect();
            self.give_up(client, |index| !kept.contains(index));
        }
        let outcome = self.beat(client, coordinator).await;
        let goes_on = match outcome {
            Ok(()) => client.rng.u8(0..30) > 0,
            Err(Trouble::Refused(_, UnknownMemberId | FencedMemberEpoch | GroupIdNotFound)) => false,
            // A first heartbeat that arrives late would say that the member holds nothing.
            Err(Trouble::Unanswered(..)) => self.unanswered_epoch != Some(0),
            Err(_) => true,
        };
        client.conclude(outcome).await;
        goes_on
    }

    async fn beat(&mut self, client: &mut Client, coordinator: &mut Option<i32>) -> Result<(), Trouble> {
        let node = match coordinator.take() {
            Some(node) => node,
            None => client.group_coordinator(GROUP).await?,
        };
        let began = world::now();
        let response = client.call(node, self.heartbeat()).await;
        let response = response.inspect_err(|_| self.unanswered_epoch = Some(self.epoch))?;
        accepted(node, response.error_code)?;
        *coordinator = Some(node);
        self.learn(client, response);
        if !self.assigned.partitions.is_empty() {
            client.board.notes().note_progress(&client.name, began);
        }
        Ok(())
    }

    fn heartbeat(&self) -> ConsumerGroupHeartbeatRequest {
        let held = self.assigned.clone().with_partitions(self.held.keys().copied().collect());
        ConsumerGroupHeartbeatRequest::default()
            .with_group_id(GroupId(GROUP.into()))
            .with_member_id(self.life.to_string().into())
            .with_member_epoch(self.epoch)
            .with_rebalance_timeout_ms(REBALANCE_TIMEOUT_MS)
            .with_subscribed_topic_names(Some(vec![topic_name(TOPIC)]))
            .with_topic_partitions(Some(if self.held.is_empty() { Vec::new() } else { vec![held] }))
    }

    fn learn(&mut self, client: &Client, response: ConsumerGroupHeartbeatResponse) {
        let facts = &mut client.board.history().members;
        self.epoch = response.member_epoch;
        facts.lives[self.life].last_epoch = self.epoch;
        let assignment =
            response.assignment.expect("a heartbeat that names everything is told its assignment");
        self.assigned.partitions.clear();
        if let Some(topic) = assignment.topic_partitions.into_iter().next() {
            (self.assigned.topic_id, self.assigned.partitions) = (topic.topic_id, topic.partitions);
        }
        for &partition in &self.assigned.partitions {
            self.held.entry(partition).or_insert_with(|| {
                let tenure =
                    Tenure { life: self.life, partition, epoch: self.epoch, from: world::now(), until: None };
                facts.tenures.extend((self.unanswered_epoch != Some(self.epoch)).then_some(tenure));
                (self.unanswered_epoch != Some(self.epoch)).then(|| facts.tenures.len() - 1)
            });
        }
    }

    fn give_up(&mut self, client: &Client, goes: impl Fn(&i32) -> bool) {
        for tenure in self.held.extract_if(.., |index, _| goes(index)).filter_map(|(_, tenure)| tenure) {
            client.board.history().members.tenures[tenure].until = Some(world::now());
        }
    }
}
