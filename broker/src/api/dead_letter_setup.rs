//! Notes who sets up a share group's dead letters, since they are written with that principal's rights.

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::settings::DeadLetterSettings;

use super::Call;
use crate::queues::Sponsor;

/// Refuses at once a topic whose letters would only be held back.
pub(super) fn authorize(call: &Call<'_>, name: &str, value: Option<&str>) -> Result<(), ResponseError> {
    match value.map(str::trim).filter(|topic| name == DeadLetterSettings::TOPIC && !topic.is_empty()) {
        Some(topic) => call.authorize(Operation::Write, Resource::Topic(topic)),
        None => Ok(()),
    }
}

/// Whether changing this setting of a group makes the caller the sponsor.
pub(super) fn needs_sponsor(name: &str) -> bool {
    use DeadLetterSettings as Settings;
    [Settings::TOPIC, Settings::COPY_RECORD, Settings::SOURCES, Settings::SET_BY].contains(&name)
}

/// The value of [`DeadLetterSettings::SET_BY`], which replaces any that the caller gave.
pub(super) fn sponsor(call: &Call<'_>) -> StrBytes {
    Sponsor { principal: call.peer.principal().clone(), address: call.peer.asker().address }
        .to_string()
        .into()
}
