//! Answers a request on the leader of `_schemas`.
//!
//! A request is decided on a snapshot and on another thread, so that a slow schema holds up neither the shard
//! nor the network. Only a decision that changes something takes the one turn to write.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::acl::{Asker, Operation, Principal, Resource};
use ottla_cluster::image::SCHEMAS_TOPIC;
use ottla_registry::subjects::{Action, Capacity, Context, Decision, Error, Permission, Registry};
use serde_json::Value;

use super::route::Question;
use super::{foreign, limits};
use crate::api::Access;
use crate::coordinators::{SchemaShard, Shard};
use crate::metadata::topics;
use crate::node::Node;
use crate::world::tasks;

/// A node that may have missed a change must not say that something is absent or the latest: clients take that as final.
pub(super) async fn serve(node: &Arc<Node>, question: &Arc<Question>) -> Result<Value, Error> {
    if is_current(node).await {
        return serve_as_known(node, question).await;
    }
    let in_doubt = Error::Unavailable(format!("node {} cannot reach a controller", node.id()));
    if !question.request.pairs_schema_and_id() || node.view().image.topic(SCHEMAS_TOPIC).is_none() {
        return Err(in_doubt);
    }
    let answer = serve_as_known(node, question).await;
    answer.map_err(|error| if matches!(error, Error::Unanswered(_)) { error } else { in_doubt })
}

/// Whether no other node can have taken a change unknown to this one: by creating the topic, or as its next leader.
async fn is_current(node: &Node) -> bool {
    let replicas =
        node.view().image.topic(SCHEMAS_TOPIC).and_then(|it| Some(it.partition(0)?.replicas.len()));
    match replicas {
        None => node.lease.holds(node).await && topics::catch_up(node).await.is_some(),
        Some(1) => true,
        Some(_) => node.lease.holds(node).await,
    }
}

async fn serve_as_known(node: &Arc<Node>, question: &Arc<Question>) -> Result<Value, Error> {
    let view = node.view_owned();
    match view.topic(SCHEMAS_TOPIC) {
        Ok(topic) if topic.is_internal => {
            node.schemas.foreign.try_lock().into_iter().for_each(|mut copy| *copy = None);
            serve_ours(node, &view.schemas.at(0).map_err(unavailable)?, question).await
        }
        Ok(topic) => {
            let registry = foreign::read(node, topic.partition(0).map_err(unavailable)?).await?;
            Ok(decide(node, registry, question, Owner::Other).await?.answer)
        }
        Err(_) => serve_empty(node, question).await,
    }
}

/// Only a change that would succeed creates the topic. Until then its name is free for another registry.
async fn serve_empty(node: &Arc<Node>, question: &Arc<Question>) -> Result<Value, Error> {
    let decision = decide(node, Arc::default(), question, Owner::Ottla).await?;
    if decision.records.is_empty() {
        return Ok(decision.answer);
    }
    Err(Error::Unavailable(match topics::create_schema_store(node).await {
        Ok(()) => format!("{SCHEMAS_TOPIC} has only just been created"),
        Err(cause) => format!(
            "{SCHEMAS_TOPIC} cannot be created (see ottla.schema.registry.replication.factor): {cause}"
        ),
    }))
}

async fn serve_ours(
    node: &Arc<Node>,
    shard: &Arc<Shard<SchemaShard>>,
    question: &Arc<Question>,
) -> Result<Value, Error> {
    let snapshot = async || shard.ask(node, |shard, _| shard.registry.clone()).await.map_err(unavailable);
    let mut base = snapshot().await?;
    let mut decision = decide(node, base.clone(), question, Owner::Ottla).await?;
    if decision.records.is_empty() {
        return Ok(decision.answer);
    }
    let _turn = node.schemas.write_turn.lock().await;
    let current = snapshot().await?;
    if !Arc::ptr_eq(&base, &current) {
        base = current;
        decision = decide(node, base.clone(), question, Owner::Ottla).await?;
    }
    commit(node, shard, &base, decision).await
}

async fn commit(
    node: &Arc<Node>,
    shard: &Arc<Shard<SchemaShard>>,
    base: &Arc<Registry>,
    Decision { answer, records, next }: Decision,
) -> Result<Value, Error> {
    let disk_full =
        |_| Error::Store("The broker's disk is nearly full (see ottla.log.min.free.bytes).".to_owned());
    shard.check_room(node).map_err(disk_full)?;
    let mut is_appended = false;
    let written =
        shard.write(node, |shard, step| is_appended = shard.advance(step, base, records, next)).await;
    match (written, is_appended) {
        (Ok(()), true) => Ok(answer),
        (Ok(()), false) => Err(unavailable(ResponseError::CoordinatorLoadInProgress)),
        (Err(error), true) => Err(Error::Unanswered(cause(error))),
        (Err(error), false) => Err(unavailable(error)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Ottla,
    Other,
}

async fn decide(
    node: &Arc<Node>,
    registry: Arc<Registry>,
    question: &Arc<Question>,
    owner: Owner,
) -> Result<Decision, Error> {
    let turn = match question.request.parses() {
        true => node.schemas.parsing.clone().acquire_owned().await.ok(),
        false => None,
    };
    let access = question.caller.as_ref().map(|(user, address)| {
        Access::of(node, Asker { principal: &Principal::user(user), address: *address })
    });
    let (view, question) = (node.view_owned(), question.clone());
    tasks::blocking(move || {
        let _turn = turn;
        let may = |permission: &Permission| {
            let (operation, resource) = as_acl(permission);
            access.as_ref().is_none_or(|access| access.allows(operation, resource))
        };
        let capacity = Capacity {
            max_versions: view.settings.schemas.max_versions,
            max_bytes: view.settings.schemas.max_registry_bytes,
            max_record_bytes: view
                .topic(SCHEMAS_TOPIC)
                .map_or(usize::MAX, |it| it.settings.produce.max_batch_bytes),
        };
        let context = Context {
            may: &may,
            is_foreign: owner == Owner::Other,
            limits: limits(&view.settings),
            capacity,
        };
        registry.decide(&question.request, &context)
    })
    .await
}

pub(super) fn as_acl(Permission { action, topic }: &Permission) -> (Operation, Resource<'_>) {
    let operation = match action {
        Action::Describe => Operation::Describe,
        Action::Write => Operation::Write,
        Action::Delete => Operation::Delete,
        Action::AlterConfigs => Operation::AlterConfigs,
    };
    (operation, topic.as_deref().map_or(Resource::Cluster, Resource::Topic))
}

pub(super) fn unavailable(error: ResponseError) -> Error {
    Error::Unavailable(cause(error))
}

fn cause(error: ResponseError) -> String {
    let state = match error {
        ResponseError::CoordinatorLoadInProgress => "is being loaded",
        ResponseError::CoordinatorNotAvailable | ResponseError::NotEnoughReplicasAfterAppend => {
            "has too few replicas in sync"
        }
        ResponseError::KafkaStorageError => "is on a failed disk",
        _ => "is changing its leader",
    };
    format!("{SCHEMAS_TOPIC} {state}")
}
