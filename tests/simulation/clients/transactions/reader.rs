//! A `read_committed` consumer, which drops aborted batches as Kafka's does, and reads from a follower when it is
//! sent to one.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use ottla_protocol::batch::{self, Outcome};

use super::routes::{Router, Target};
use crate::checker::transactions::{Place, Reading};
use crate::checker::{Serial, serial_of};
use crate::clients::client::{Trouble, topic_name};
use crate::cluster::shape::rack;
use crate::world::{self, Time, pick};

const READ_COMMITTED: i8 = 1;

/// Goes round the topic's partitions, and now and then back in one.
pub(super) async fn read(mut router: Router, topic: &'static str) {
    let board = router.client.board.clone();
    let count = board.shape.partitions as usize;
    let (mut positions, mut newest) = (vec![0_i64; count], vec![Time::default(); count]);
    for index in (0..count).cycle() {
        if router.client.rng.u8(..30) == 0 {
            positions[index] = (positions[index] - router.client.rng.i64(1..60)).max(0);
        }
        let outcome = poll(&mut router, (topic, index as i32), positions[index]).await.map(|reading| {
            let history = board.history();
            positions[index] = reading.offsets.end;
            newest[index] =
                reading.serials.iter().map(|&it| history.ledger.began(it)).fold(newest[index], Ord::max);
        });
        // A transaction whose marker is lost rightly holds readers back.
        let reached = if router.may_have_lost() {
            world::now()
        } else {
            newest.iter().copied().fold(world::now(), Ord::min)
        };
        board.notes().note_progress(&router.client.name, reached);
        router.client.conclude(outcome).await;
        router.client.pause(20..=400).await;
    }
}

/// Fetches once, and writes down what that shows.
pub(super) async fn poll(router: &mut Router, place: Place, from: i64) -> Result<Reading, Trouble> {
    let partition = FetchPartition::default()
        .with_partition(place.1)
        .with_fetch_offset(from)
        .with_partition_max_bytes(pick(&mut router.client.rng, &[300, 1 << 20, 1 << 20]));
    let topic = FetchTopic::default().with_topic(topic_name(place.0)).with_partitions(vec![partition]);
    let request = FetchRequest::default()
        .with_isolation_level(READ_COMMITTED)
        .with_max_wait_ms(200)
        .with_min_bytes(1)
        .with_rack_id(rack(router.client.any_broker()).into())
        .with_topics(vec![topic]);
    let target = Target::Leader(place);
    let node = router.find(&target).await?;
    let response = router
        .ask(&target, &[request], |it: &FetchResponse| it.responses[0].partitions[0].error_code)
        .await?;
    let data = &response.responses[0].partitions[0];
    if data.preferred_read_replica.0 >= 0 {
        router.redirect(target, data.preferred_read_replica.0);
    } else if router.client.rng.u8(..20) == 0 {
        // A deposed leader, or one of its followers, may go on answering with nothing.
        router.forget(&target);
    }
    let (serials, end) = committed_in(data, from);
    let reading = Reading { place, offsets: from..end, serials, node, at: world::now() };
    router.client.board.history().ledger.readings.extend((end > from).then(|| reading.clone()));
    Ok(reading)
}

/// The records from an offset on that are not aborted, and the offset after the last batch.
fn committed_in(data: &PartitionData, from: i64) -> (Vec<Serial>, i64) {
    let mut aborted = data.aborted_transactions.clone().unwrap_or_default();
    let (mut serials, mut end, mut dropping) = (Vec::new(), from, BTreeSet::new());
    for batch in batch::batches(data.records.as_deref().unwrap_or_default()).map_while(Result::ok) {
        let (id, last) = (batch.header().producer_id.0, batch.header().last_offset().0);
        assert!(last < data.last_stable_offset, "offset {last} is served before it is stable");
        dropping.extend(aborted.extract_if(.., |it| it.first_offset <= last).map(|it| it.producer_id.0));
        end = last + 1;
        if batch.marker().is_some_and(|marker| marker.outcome == Outcome::Abort) {
            dropping.remove(&id);
        } else if !batch.header().is_control() && !dropping.contains(&id) {
            let walked = batch.for_each_record(usize::MAX, |record| {
                serials.extend(record.value.and_then(serial_of).filter(|_| record.offset.0 >= from));
                ControlFlow::<()>::Continue(())
            });
            walked.expect("the node serves sound batches");
        }
    }
    (serials, end)
}
