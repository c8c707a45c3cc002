//! A consume-transform-produce loop: each input gives one output, in a transaction with the input's offset.

use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{
    GroupId, OffsetCommitRequest, OffsetCommitResponse, OffsetFetchRequest, OffsetFetchResponse,
};

use super::routes::{Router, Target};
use super::session::Session;
use super::{Claim, reader};
use crate::checker::transactions::Reading;
use crate::clients::client::{Trouble, topic_name};
use crate::cluster::shape::{INPUT_TOPIC, OUTPUT_TOPIC};

/// Its name, its transactional id and its group.
pub(super) const ID: &str = "transformer";

pub(super) async fn transform(mut router: Router, claim: Claim) {
    loop {
        claim.wait_to_begin(&mut router.client).await;
        if router.may_have_lost() {
            // A transaction whose marker is lost rightly holds back its input, or its offsets.
            router.client.board.notes().progress.remove(&router.client.name);
            return;
        }
        let outcome = live(&mut router).await;
        router.client.conclude(outcome).await;
    }
}

async fn live(router: &mut Router) -> Result<(), Trouble> {
    let mut session = Session::open(router, ID).await?;
    let mut positions = committed_positions(session.router).await?;
    while session.can_go_on() && !session.router.may_have_lost() && session.router.client.rng.u8(..40) > 0 {
        let client = &mut session.router.client;
        client.pause(10..=400).await;
        client.wait_for_turn().await;
        let index = client.rng.usize(..positions.len());
        let polled = reader::poll(session.router, (INPUT_TOPIC, index as i32), positions[index]).await;
        match polled {
            Ok(input) if input.serials.is_empty() => positions[index] = input.offsets.end,
            Ok(input) if process(&mut session, &input).await? => positions[index] = input.offsets.end,
            Ok(_) => positions = committed_positions(session.router).await?,
            Err(trouble) => session.router.client.conclude(Err(trouble)).await,
        }
        if session.router.client.rng.u8(..10) == 0 {
            positions = committed_positions(session.router).await?;
        }
    }
    Ok(())
}

/// Tells whether the transaction is committed.
async fn process(session: &mut Session<'_>, input: &Reading) -> Result<bool, Trouble> {
    session.begin();
    let client = &mut session.router.client;
    let output = (OUTPUT_TOPIC, client.rng.i32(0..client.board.shape.partitions));
    let sources: Vec<_> = input.serials.iter().copied().map(Some).collect();
    let mut work = session.write(output, &sources).await;
    if work.is_ok() {
        work = session.commit_offset(ID, input.place.1, input.offsets.end).await;
    }
    let is_committed = session.finish(work).await?;
    let client = &session.router.client;
    if let Some(&last) = input.serials.last().filter(|_| is_committed) {
        let began = client.board.history().ledger.began(last);
        client.board.notes().note_progress(&client.name, began);
    }
    Ok(is_committed)
}

async fn committed_positions(router: &mut Router) -> Result<Vec<i64>, Trouble> {
    loop {
        match ask_for_positions(router).await {
            Err(trouble) if router.client.rng.u8(..8) > 0 => router.client.conclude(Err(trouble)).await,
            outcome => return outcome,
        }
    }
}

/// A deposed coordinator may answer with old offsets. One that has just taken a commit, of any partition, may not.
async fn ask_for_positions(router: &mut Router) -> Result<Vec<i64>, Trouble> {
    let (target, group) = (Target::Group(ID), GroupId(ID.into()));
    let unused = OffsetCommitRequestTopic::default()
        .with_name(topic_name(OUTPUT_TOPIC))
        .with_partitions(vec![OffsetCommitRequestPartition::default()]);
    let commit = OffsetCommitRequest::default().with_group_id(group.clone()).with_topics(vec![unused]);
    router.ask(&target, &[commit], |it: &OffsetCommitResponse| it.topics[0].partitions[0].error_code).await?;

    let indexes = (0..router.client.board.shape.partitions).collect();
    let topic =
        OffsetFetchRequestTopic::default().with_name(topic_name(INPUT_TOPIC)).with_partition_indexes(indexes);
    let fetch = OffsetFetchRequest::default().with_group_id(group).with_topics(Some(vec![topic]));
    let response = router.ask(&target, &[fetch.with_require_stable(true)], first_error).await?;
    Ok(response.topics[0].partitions.iter().map(|partition| partition.committed_offset.max(0)).collect())
}

fn first_error(response: &OffsetFetchResponse) -> i16 {
    let mut codes = response.topics.iter().flat_map(|topic| &topic.partitions).map(|it| it.error_code);
    codes.find(|&code| code != 0).unwrap_or(response.error_code)
}
