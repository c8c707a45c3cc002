//! Checks and applies the changes that clients ask for.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;

use super::error::{Excerpt, ValueError};
use super::layers::{Overrides, View};
use super::queues::DeadLetterSettings;
use super::setting::{Kind, Setting, items};
use super::table::topic::{MAX_COMPACTION_LAG_MS, MIN_COMPACTION_LAG_MS};
use super::{given, security, spelling, table};

/// Whose settings change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Topic,
    Group,
    Broker,
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Set,
    Delete,
    Append,
    Subtract,
}

/// A refused change.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{refusal}")]
pub struct AlterError {
    refusal: Refusal,
    is_for_broker: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum Refusal {
    #[error("Unknown topic config name: {key}. {suggestion}")]
    UnknownForTopic { key: Excerpt, suggestion: String },
    #[error("Unknown group config name: {key}. {suggestion}")]
    UnknownForGroup { key: Excerpt, suggestion: String },
    #[error("Unknown broker config name: {key}. {suggestion}")]
    UnknownForBroker { key: Excerpt, suggestion: String },
    #[error("{0} is changed twice in one request. Give it once")]
    Repeated(Excerpt),
    #[error("{0} cannot be updated dynamically. Set it in the node's properties file and restart the node")]
    ReadOnly(&'static str),
    #[error(
        "{0} is updated for one listener of one broker. Name the broker, and listener.name.<listener>.{0}"
    )]
    PerListener(&'static str),
    #[error("{0} has a null value. Give it one, or delete it")]
    Null(&'static str),
    #[error("{0} is not a list, so nothing can be appended or subtracted. Set it instead")]
    NotAList(&'static str),
    #[error("Invalid value for {0}: {1}")]
    Value(&'static str, ValueError),
}

impl AlterError {
    /// A topic's or a group's value that is well-formed, but does not go with other settings.
    pub(super) fn unusable(setting: &Setting, problem: String) -> Self {
        Self { refusal: Refusal::Value(setting.name, ValueError::Unusable(problem)), is_for_broker: false }
    }

    pub fn code(&self) -> ResponseError {
        match self.refusal {
            Refusal::Repeated(_) | Refusal::ReadOnly(_) | Refusal::PerListener(_) => {
                ResponseError::InvalidRequest
            }
            Refusal::Null(_) | Refusal::Value(..) if self.is_for_broker => ResponseError::InvalidRequest,
            _ => ResponseError::InvalidConfig,
        }
    }
}

/// The overrides after all of the changes, each value in its one spelling. To replace the overrides, as
/// CreateTopics and AlterConfigs do, start from none.
pub fn alter<'a>(
    scope: Scope,
    current: &Overrides,
    changes: impl IntoIterator<Item = (&'a str, Operation, Option<&'a str>)>,
) -> Result<Overrides, AlterError> {
    let is_for_broker = matches!(scope, Scope::Broker | Scope::Cluster);
    let refuse = |refusal| AlterError { refusal, is_for_broker };
    let mut overrides = current.clone();
    let mut seen = BTreeSet::new();
    for (key, operation, value) in changes {
        if !seen.insert(key) {
            return Err(refuse(Refusal::Repeated(Excerpt::of(key))));
        }
        apply(scope, &mut overrides, key, operation, value).map_err(refuse)?;
    }
    if scope == Scope::Group && !overrides.contains_key(DeadLetterSettings::TOPIC) {
        overrides.remove(DeadLetterSettings::SET_BY);
    }
    if scope == Scope::Topic {
        check_compaction_lags(&overrides).map_err(refuse)?;
    }
    Ok(overrides)
}

fn apply(
    scope: Scope,
    overrides: &mut Overrides,
    key: &str,
    operation: Operation,
    operand: Option<&str>,
) -> Result<(), Refusal> {
    if operation == Operation::Delete {
        overrides.remove(key);
        return Ok(());
    }
    if let Some(setting) = security::store_of_one_listener(key).filter(|_| scope == Scope::Broker) {
        overrides.insert(key.to_owned(), store_value(setting, operation, operand)?);
        return Ok(());
    }
    let setting = alterable(scope, key)?;
    let operand = operand.ok_or(Refusal::Null(setting.name))?;
    let text = match operation {
        Operation::Append | Operation::Subtract => edit_list(setting, overrides, operation, operand)?,
        Operation::Set | Operation::Delete => operand.to_owned(),
    };
    let value = setting.accept(&text);
    overrides.insert(key.to_owned(), value.map_err(|error| Refusal::Value(setting.name, error))?);
    Ok(())
}

/// It is kept as it was given, since only the broker can tell whether it opens a store.
fn store_value(setting: &Setting, operation: Operation, operand: Option<&str>) -> Result<String, Refusal> {
    let operand = operand.ok_or(Refusal::Null(setting.name))?;
    if operation != Operation::Set {
        return Err(Refusal::NotAList(setting.name));
    }
    setting.accept(operand).map(|_| operand.to_owned()).map_err(|error| Refusal::Value(setting.name, error))
}

fn alterable(scope: Scope, key: &str) -> Result<&'static Setting, Refusal> {
    if scope == Scope::Topic {
        return table::topic_setting(key).ok_or_else(|| Refusal::UnknownForTopic {
            key: Excerpt::of(key),
            suggestion: spelling::suggestion(spelling::nearest_topic_setting(key)),
        });
    }
    if scope == Scope::Group {
        let setting = table::group_settings().find(|setting| setting.name == key);
        return setting.ok_or_else(|| Refusal::UnknownForGroup {
            key: Excerpt::of(key),
            suggestion: spelling::suggestion(spelling::nearest_group_setting(key)),
        });
    }
    match table::broker_setting(key).or_else(|| given::for_one_listener(key)) {
        Some(setting) if table::security::is_of_a_store(setting) => {
            return Err(Refusal::PerListener(setting.name));
        }
        Some(setting) if setting.name != key => return Err(Refusal::ReadOnly(setting.name)),
        _ => {}
    }
    let setting = table::broker_setting(key).ok_or_else(|| Refusal::UnknownForBroker {
        key: Excerpt::of(key),
        suggestion: spelling::suggestion(spelling::nearest_broker_setting(key)),
    })?;
    if setting.is_dynamic { Ok(setting) } else { Err(Refusal::ReadOnly(setting.name)) }
}

/// As in Kafka, a list that is not overridden starts from the table's default, not from the broker's value.
fn edit_list(
    setting: &'static Setting,
    overrides: &Overrides,
    operation: Operation,
    operand: &str,
) -> Result<String, Refusal> {
    if setting.kind != Kind::List {
        return Err(Refusal::NotAList(setting.name));
    }
    let operand = setting.parse(operand).map_err(|error| Refusal::Value(setting.name, error))?;
    let list = View::of_topic_alone(overrides).text(setting);
    if operation == Operation::Append {
        return Ok(format!("{list},{operand}"));
    }
    let unwanted: BTreeSet<_> = items(&operand).collect();
    Ok(items(list).filter(|item| !unwanted.contains(item)).collect::<Vec<_>>().join(","))
}

fn check_compaction_lags(own: &Overrides) -> Result<(), Refusal> {
    let view = View::of_topic_alone(own);
    let (min, max): (i64, i64) = (view.number(&MIN_COMPACTION_LAG_MS), view.number(&MAX_COMPACTION_LAG_MS));
    if min <= max {
        return Ok(());
    }
    let problem =
        format!("{min} is above {}, {max}. Lower the one or raise the other", MAX_COMPACTION_LAG_MS.name);
    Err(Refusal::Value(MIN_COMPACTION_LAG_MS.name, ValueError::Unusable(problem)))
}
