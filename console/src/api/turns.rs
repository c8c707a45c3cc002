//! Lets only so many costly requests run at once. The others wait.

use std::sync::Arc;

use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(super) fn at_once(most: usize, routes: Router) -> Router {
    let turns = Arc::new(Semaphore::new(most));
    routes.route_layer(from_fn(move |request: Request, next: Next| in_turn(turns.clone(), next.run(request))))
}

/// The turn lasts until the answer has been sent, since that may be a record of many megabytes.
async fn in_turn(turns: Arc<Semaphore>, work: impl Future<Output = Response>) -> Response {
    let turn = turns.acquire_owned().await.ok();
    let (head, body) = work.await.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
    Response::from_parts(head, Bytes::from_owner(Unsent { bytes, _turn: turn }).into())
}

struct Unsent {
    bytes: Bytes,
    _turn: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_request_waits_until_the_answer_before_it_has_gone() {
        let turns = Arc::new(Semaphore::new(1));
        let ask = || in_turn(turns.clone(), async { "a record".into_response() }).now_or_never();

        let unsent = ask().unwrap();
        assert!(ask().is_none());

        drop(unsent);
        assert!(ask().is_some());
    }
}
