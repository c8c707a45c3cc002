//! Trying a pattern on every topic.
//!
//! A client chooses the pattern, and with it how long that takes. So no step does it: a heartbeat that needs a
//! search is handed back, and comes again with the result.

use kafka_protocol::ResponseError;
use ottla_cluster::image::Image;
use ottla_protocol::TopicId;

use super::Refusal;
use crate::expression::Expression;

/// A pattern that is new to its group, or has not been tried on the topics that there are now.
#[derive(Debug)]
pub struct SearchDue(pub(crate) String);

#[derive(Debug)]
pub struct Search {
    pub(crate) pattern: String,
    pub(crate) found: Result<Found, Refusal>,
}

/// All that a pattern matches in one image, whoever asks.
#[derive(Debug)]
pub(crate) struct Found {
    pub topics: Vec<TopicId>,
    pub image_index: u64,
    topics_fingerprint: u128,
}

impl SearchDue {
    /// May compute for long.
    pub fn run(self, image: &Image) -> Search {
        Search { found: find(&self.0, image), pattern: self.0 }
    }
}

impl Found {
    pub(super) fn is_current(&self, image: &Image) -> bool {
        self.topics_fingerprint == image.topics_fingerprint()
    }
}

fn find(pattern: &str, image: &Image) -> Result<Found, Refusal> {
    let expression = Expression::compile(pattern).map_err(|error| {
        Refusal::new(ResponseError::InvalidRegularExpression, format!("The subscription's pattern {error}"))
    })?;
    Ok(Found {
        topics: image
            .topics()
            .filter(|topic| expression.matches(&topic.name))
            .map(|topic| topic.id)
            .collect(),
        image_index: image.index(),
        topics_fingerprint: image.topics_fingerprint(),
    })
}
