//! A producer of transactions over several partitions, which commits most, aborts some and abandons a few.

use super::Claim;
use super::routes::Router;
use super::session::Session;
use crate::clients::client::Trouble;
use crate::cluster::shape::INPUT_TOPIC;
use crate::world;

pub(super) async fn write(mut router: Router, id: String, claim: Claim) {
    for life in 0_u64.. {
        claim.wait_to_begin(&mut router.client).await;
        // Only a time-out ends what is abandoned under an id that is never used again. After a loss, the partitions
        // may know later epochs of an id than its coordinator does.
        let is_passing = router.client.rng.u8(..6) == 0 || router.may_have_lost();
        let id = if is_passing { format!("{} in life {life}", router.client.name) } else { id.clone() };
        let outcome = live(&mut router, &id).await;
        router.client.conclude(outcome).await;
    }
}

async fn live(router: &mut Router, id: &str) -> Result<(), Trouble> {
    let mut session = Session::open(router, id).await?;
    while session.can_go_on() {
        session.router.client.wait_for_turn().await;
        let began = world::now();
        session.begin();
        let work = fill(&mut session).await;
        if session.router.client.rng.u8(..10) == 0 {
            return work;
        }
        let is_committed = session.finish(work).await?;
        let client = &mut session.router.client;
        if is_committed {
            client.board.notes().note_progress(&client.name, began);
        }
        // Otherwise the next begins while the markers are on their way.
        if client.rng.bool() {
            client.pause(200..=3000).await;
        }
    }
    Ok(())
}

async fn fill(session: &mut Session<'_>) -> Result<(), Trouble> {
    for _ in 0..session.router.client.rng.u8(1..=3) {
        let client = &mut session.router.client;
        let (index, count) = (client.rng.i32(0..client.board.shape.partitions), client.rng.usize(1..=3));
        session.write((INPUT_TOPIC, index), &vec![None; count]).await?;
        session.update_table().await?;
        session.router.client.pause(0..=200).await;
    }
    Ok(())
}
