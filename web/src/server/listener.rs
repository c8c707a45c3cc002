//! Accepts connections, gives each a task, and keeps their number within the limit.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::activity::Activity;
use super::connection::{self, Host};

/// What makes `accept` fail, such as a lack of descriptors, does not pass at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// How long the requests in flight may hold up a stop.
const MAX_DRAIN: Duration = Duration::from_secs(2);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

pub(super) async fn serve(socket: TcpListener, host: Arc<Host>) {
    let max = host.handle.settings().http.max_connections.min(host.handle.room_for_connections());
    let mut all =
        Connections { host: host.clone(), max, tasks: JoinSet::new(), open: HashMap::new(), warned: None };
    loop {
        tokio::select! {
            biased;
            () = host.handle.closing() => break,
            Some(ended) = all.tasks.join_next_with_id() => {
                all.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            accepted = socket.accept() => match accepted {
                Ok((stream, address)) => {
                    all.take(stream, address);
                    // Lets a displaced connection close, so that a flood of them holds no descriptors.
                    tokio::task::yield_now().await;
                }
                Err(error) => {
                    all.warn(&format!("cannot accept a connection: {error}"));
                    sleep(ACCEPT_RETRY).await;
                }
            },
        }
    }
    drop(socket);
    _ = timeout(MAX_DRAIN, async { while all.tasks.join_next().await.is_some() {} }).await;
    all.tasks.shutdown().await;
}

struct Connections {
    host: Arc<Host>,
    max: usize,
    tasks: JoinSet<()>,
    open: HashMap<Id, (Arc<Activity>, AbortHandle)>,
    warned: Option<Instant>,
}

impl Connections {
    fn take(&mut self, stream: TcpStream, mut address: SocketAddr) {
        if self.open.len() >= self.max && !self.make_room() {
            return;
        }
        address.set_ip(address.ip().to_canonical());
        let activity = Arc::new(Activity::new());
        let task = self.tasks.spawn(connection::serve(self.host.clone(), stream, address, activity.clone()));
        self.open.insert(task.id(), (activity, task));
    }

    /// Closes the connection that has waited longest, so that silent ones cannot shut out a health check.
    fn make_room(&mut self) -> bool {
        let max = self.max;
        self.warn(&format!(
            "has as many connections as ottla.http.max.connections and the limit on open files allow ({max}). It closes \
             idle ones, or else new ones"
        ));
        let waiting =
            self.open.iter().filter_map(|(&id, (activity, _))| Some((activity.dispensable_since()?, id)));
        let longest = waiting.min_by_key(|&(since, _)| since).and_then(|(_, id)| self.open.remove(&id));
        longest.map(|(_, task)| task.abort()).is_some()
    }

    fn warn(&mut self, problem: &str) {
        if self.warned.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
            self.warned = Some(Instant::now());
            tracing::warn!("The listener {} {problem}", self.host.listener);
        }
    }
}
