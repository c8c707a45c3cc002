//! What a topic asks of its records' schemas.

use super::layers::{Source, View};
use super::setting::Setting;
use super::table::topic::*;

/// At least one of the two is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Validation {
    pub key: Option<PartRule>,
    pub value: Option<PartRule>,
}

/// A key or a value must name a schema that is registered under the strategy's subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartRule {
    /// Whether it must also decode against that schema.
    pub checks_payload: bool,
    pub strategy: SubjectStrategy,
}

/// What a subject is named after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubjectStrategy {
    Topic,
    Record,
    TopicRecord,
}

impl Validation {
    pub(super) fn of(view: View<'_>) -> Option<Self> {
        let key = rule(
            view,
            [&KEY_VALIDATION, &CONFLUENT_KEY_VALIDATION],
            [&KEY_STRATEGY, &CONFLUENT_KEY_STRATEGY],
        );
        let value = rule(
            view,
            [&VALUE_VALIDATION, &CONFLUENT_VALUE_VALIDATION],
            [&VALUE_STRATEGY, &CONFLUENT_VALUE_STRATEGY],
        );
        key.or(value).map(|_| Self { key, value })
    }
}

/// Ottla's name for a setting, and Confluent's.
type Twins = [&'static Setting; 2];

fn rule(view: View<'_>, level: Twins, strategy: Twins) -> Option<PartRule> {
    let checks_payload = match set_value(view, level)? {
        "full" => true,
        "id" | "true" => false,
        _ => return None,
    };
    let strategy = match set_value(view, strategy).and_then(|class| class.rsplit('.').next()) {
        Some("RecordNameStrategy") => SubjectStrategy::Record,
        Some("TopicRecordNameStrategy") => SubjectStrategy::TopicRecord,
        _ => SubjectStrategy::Topic,
    };
    Some(PartRule { checks_payload, strategy })
}

/// Where a topic sets both, Ottla's counts.
fn set_value(view: View<'_>, twins: Twins) -> Option<&str> {
    let mut values = twins.into_iter().flat_map(|setting| view.candidates(setting));
    values.find(|candidate| candidate.source == Source::Topic).map(|candidate| candidate.value)
}
