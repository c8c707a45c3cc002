//! The list of what other brokers may ask of this one.

use bytes::Bytes;
use prost::Message;

use super::{AnswerPeer, Call};
use crate::calls::{BrokerCall, Envelope, Receipt};
use crate::metrics::FindBacklogs;
use crate::network::Hangup;
use crate::queues;
use crate::quorum::PATIENCE;
use crate::schemas;
use crate::transactions::{Admit, WriteMarkers};
use crate::world::clock;

/// `None` for a kind that this build does not know.
async fn dispatch(call: &Call<'_>, kind: u32, body: Bytes) -> Option<Vec<u8>> {
    match kind {
        Admit::KIND => answer::<Admit>(call, body).await,
        WriteMarkers::KIND => answer::<WriteMarkers>(call, body).await,
        queues::Act::KIND => answer::<queues::Act>(call, body).await,
        queues::CheckGroup::KIND => answer::<queues::CheckGroup>(call, body).await,
        queues::FindEnds::KIND => answer::<queues::FindEnds>(call, body).await,
        queues::Post::KIND => answer::<queues::Post>(call, body).await,
        schemas::Ask::KIND => answer::<schemas::Ask>(call, body).await,
        schemas::Find::KIND => answer::<schemas::Find>(call, body).await,
        FindBacklogs::KIND => answer::<FindBacklogs>(call, body).await,
        _ => None,
    }
}

async fn answer<C: BrokerCall>(call: &Call<'_>, body: Bytes) -> Option<Vec<u8>> {
    Some(C::decode(body).ok()?.answer(call.node).await.encode_to_vec())
}

impl AnswerPeer for Envelope {
    async fn answer(self, call: &Call<'_>) -> Result<Receipt, Hangup> {
        let from = self.from.verify(&call.node.view().image).filter(|_| call.is_for_brokers());
        let Some(from) = from else { return Ok(Receipt::default()) };
        let caught_up = call.node.view_where(|view| view.image.index() >= self.image_index);
        if clock::before(clock::instant() + PATIENCE, caught_up).await.is_none()
            || !call.node.callers.admit(from, &self)
        {
            return Ok(Receipt::default());
        }
        Ok(Receipt { response: call.link.unless_closed(dispatch(call, self.kind, self.body)).await? })
    }
}
