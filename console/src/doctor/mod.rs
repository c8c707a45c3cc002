//! Answers "why is my pipeline producing nothing?"
//!
//! `gather` watches a cluster through Kafka's protocol and changes nothing in it. The `rules` are pure
//! functions over what it saw.

mod gather;
mod observation;
mod report;
mod rules;
mod wording;

use std::time::Duration;

use ottla_client::Client;

pub use self::report::{Examined, Finding, Kind, Report, Severity, Subject};

#[derive(Clone, Debug)]
pub struct Options {
    /// The time between the first look at the cluster and the last.
    pub watch: Duration,
    /// How long a healthy group or transaction may stand still.
    pub patience: Duration,
    /// If either list has a name: only these topics, and the groups that read them.
    pub topics: Vec<String>,
    /// If either list has a name: only these groups, and the topics that they read.
    pub groups: Vec<String>,
}

impl Default for Options {
    /// The watch spans two of a consumer's automatic commits, and the patience one of a Connect sink's.
    fn default() -> Self {
        Self {
            watch: Duration::from_secs(10),
            patience: Duration::from_secs(60),
            topics: Vec::new(),
            groups: Vec::new(),
        }
    }
}

impl Options {
    fn is_about_everything(&self) -> bool {
        self.topics.is_empty() && self.groups.is_empty()
    }
}

/// Fails if the cluster does not say what brokers and topics it has, or lacks a group that `options` names.
/// Whatever else cannot be seen is in the report, as not examined.
pub async fn examine(client: &Client, options: Options) -> Result<Report, ottla_client::Error> {
    let (observation, not_examined) = gather::observe(client, &options).await?;
    let mut report = rules::judge(&observation, options.patience);
    report.not_examined.extend(not_examined);
    Ok(report)
}
