//! Finds the node that a request is for, and asks again after trouble that passes.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::FindCoordinatorRequest;

use crate::checker::transactions::{self, Place};
use crate::clients::client::{Client, Trouble, accepted, topic_name};
use crate::clients::connection::Spoken;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Group(&'static str),
    Transaction(String),
    Leader(Place),
}

pub(super) struct Router {
    pub client: Client,
    nodes: BTreeMap<Target, i32>,
}

impl Router {
    pub(super) fn new(client: Client) -> Self {
        Self { client, nodes: BTreeMap::new() }
    }

    pub(super) fn may_have_lost(&self) -> bool {
        transactions::may_have_lost(&self.client.board.shape, &self.client.board.history())
    }

    /// Pipelines the requests until all are accepted, and returns the last response. It gives up by chance.
    pub(super) async fn insist<R: Spoken>(
        &mut self,
        target: &Target,
        requests: &[R],
        error_code: fn(&R::Response) -> i16,
    ) -> Result<R::Response, Trouble> {
        loop {
            match self.ask(target, requests, error_code).await {
                Err(trouble) if passes(&trouble) && self.client.rng.u8(..8) > 0 => {
                    self.client.conclude(Err(trouble)).await;
                }
                outcome => return outcome,
            }
        }
    }

    pub(super) async fn ask<R: Spoken>(
        &mut self,
        target: &Target,
        requests: &[R],
        error_code: fn(&R::Response) -> i16,
    ) -> Result<R::Response, Trouble> {
        let node = self.find(target).await?;
        self.forget(target);
        let mut responses = Vec::new();
        self.client.pipeline(node, requests, |response| responses.push(response)).await?;
        responses.iter().try_for_each(|response| accepted(node, error_code(response)))?;
        self.nodes.insert(target.clone(), node);
        Ok(responses.pop().expect("there is a request"))
    }

    pub(super) async fn find(&mut self, target: &Target) -> Result<i32, Trouble> {
        let node = match (self.nodes.get(target), target) {
            (Some(&node), _) => node,
            (None, Target::Group(id)) => self.find_coordinator(0, id).await?,
            (None, Target::Transaction(id)) => self.find_coordinator(1, id).await?,
            (None, Target::Leader(place)) => self.find_leader(*place).await?,
        };
        self.redirect(target.clone(), node);
        Ok(node)
    }

    /// Holds until there is trouble.
    pub(super) fn redirect(&mut self, target: Target, node: i32) {
        self.nodes.insert(target, node);
    }

    pub(super) fn forget(&mut self, target: &Target) {
        self.nodes.remove(target);
    }

    async fn find_coordinator(&mut self, key_type: i8, key: &str) -> Result<i32, Trouble> {
        let request =
            FindCoordinatorRequest::default().with_key_type(key_type).with_key(key.to_owned().into());
        let node = self.client.any_broker();
        let response = self.client.call(node, request).await?;
        accepted(node, response.error_code).map(|()| response.node_id.0)
    }

    async fn find_leader(&mut self, (topic, index): Place) -> Result<i32, Trouble> {
        let node = self.client.any_broker();
        let topics = self.client.metadata(node).await?.topics.into_iter();
        let mut partitions =
            topics.filter(|it| it.name == Some(topic_name(topic))).flat_map(|it| it.partitions);
        let found = partitions.find(|it| it.partition_index == index && it.leader_id.0 >= 0);
        found.map(|partition| partition.leader_id.0).ok_or(Trouble::NoLeader)
    }
}

fn passes(trouble: &Trouble) -> bool {
    match trouble {
        Trouble::Refused(_, error) => error.is_retriable() || *error == ResponseError::ConcurrentTransactions,
        Trouble::Unanswered(..) | Trouble::NoLeader => true,
    }
}
