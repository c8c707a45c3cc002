//! Dead letters: a record that is given up is first committed to the group's dead-letter topic.
//!
//! That it is doomed is saved before its letter is sent, and it is settled only afterwards. So a crash or a
//! failover may repeat a letter, but loses none. While letters cannot be sent, their records wait.

mod address;
mod letter;
mod post;

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_coordinator::queue::Doomed;

pub(crate) use self::address::Sponsor;
pub(crate) use self::post::Post;
use super::RETRY_PAUSE;
use super::group::Group;
use super::queue::Queue;
use crate::node::Node;
use crate::world::clock::{self, Timer};

const MAX_LETTERS_AT_ONCE: usize = 1000;
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(5);
/// A change of leader is over before the pauses are this long, and is not worth a warning.
const PAUSE_WORTH_A_WARNING: Duration = Duration::from_millis(400);

/// Why letters cannot be sent.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("its dead-letter topic cannot be used: {0}")]
    BadName(String),
    #[error("the topic {0:?} does not exist. Create it with errors.deadletterqueue.group.enable=true")]
    Missing(String),
    #[error("the topic {0:?} takes no dead letters. Set errors.deadletterqueue.group.enable=true on it")]
    NotEnabled(String),
    #[error(
        "whoever set up its dead letters ({set_by:?}) may not {deed} the topic {topic:?}. Allow that, or set \
         errors.deadletterqueue.topic.name again as someone who may"
    )]
    Forbidden { set_by: String, deed: &'static str, topic: String },
    #[error("the topic {0:?} did not take them: {1}")]
    Refused(String, String),
    #[error("they cannot be read or saved: {0}")]
    Unavailable(#[from] ResponseError),
}

/// A queue's task, for as long as it has doomed records.
pub(super) async fn mail(node: Arc<Node>, group: Arc<Group>, queue: Arc<Queue>) {
    let mut pause = RETRY_PAUSE;
    while let Some(doomed) = queue.to_mail(MAX_LETTERS_AT_ONCE).filter(|_| queue.is_live()) {
        match send(&node, &group, &queue, &doomed).await {
            Ok(sent) => {
                group.change(&queue, &group.rules(&node), |window| window.bury(&doomed[..sent]));
                pause = RETRY_PAUSE;
            }
            Err(obstacle) => {
                if pause >= PAUSE_WORTH_A_WARNING {
                    node.client_warnings.warn(format_args!(
                        "Share group {:?} has records of {} that wait for their dead letters, since {obstacle}",
                        group.id, queue.partition.name
                    ));
                }
                clock::sleep(pause).await;
                pause = (2 * pause).min(MAX_RETRY_PAUSE);
                // The group may be gone.
                group.save_soon([queue.partition.name.id]);
            }
        }
    }
    // The keeper drops a queue that is no longer live when it comes to save it.
    group.save_soon([queue.partition.name.id]);
}

/// Returns for how many of the first records nothing is left to do.
async fn send(
    node: &Arc<Node>,
    group: &Group,
    queue: &Arc<Queue>,
    doomed: &[Doomed],
) -> Result<usize, Obstacle> {
    let view = node.view_owned();
    queue.ticket().wait(&Timer::default(), clock::instant() + view.settings.queues.write_timeout).await?;
    let own = view.image.group_settings(&group.id);
    let settings = view.image.layers(&node.settings).dead_letter_settings(own);
    let Some(settings) = settings.filter(|settings| settings.covers(&queue.partition.name.topic)) else {
        return Ok(doomed.len());
    };
    let address = address::find(node, &settings, &queue.partition.name).await?;
    let letters = letter::write(node, group, queue, doomed, &address).await?;
    let count = letters.header().record_count as usize;
    post::send(node, address.partition, &letters)
        .await
        .map_err(|why| Obstacle::Refused(settings.topic, why))?;
    Ok(count)
}
