//! A topic's settings for de-duplication, and those that do not go with them.

use ottla_storage::{DedupConfig, IdSource};

use super::AlterError;
use super::layers::{Layers, Overrides, View};
use super::setting::items;
use super::table::topic::{CLEANUP_POLICY, DEDUP_ID, DEDUP_WINDOW_MS, RETENTION_MS, TAKES_DEAD_LETTERS};
use crate::image::is_internal;

impl Layers<'_> {
    /// Refuses settings under which a topic could not keep the promise of `ottla.dedup.id`.
    pub(crate) fn check_dedup(&self, topic: &str, own: &Overrides) -> Result<(), AlterError> {
        let conflict =
            own.get(DEDUP_ID.name).filter(|id| !id.is_empty()).and_then(|_| self.conflict(topic, own));
        conflict.map_or(Ok(()), |problem| Err(AlterError::unusable(&DEDUP_ID, problem)))
    }

    fn conflict(&self, topic: &str, own: &Overrides) -> Option<String> {
        let view = self.of_topic(own);
        let window = view.duration(&DEDUP_WINDOW_MS);
        if is_internal(topic, own) {
            return Some(format!("{topic} is an internal topic. Leave the setting out"));
        }
        if items(view.text(&CLEANUP_POLICY)).any(|policy| policy == "compact") {
            return Some(format!(
                "{topic} would be compacted, which keeps the last record of a key where de-duplication keeps the \
                 first. Give the topic cleanup.policy=delete"
            ));
        }
        if view.flag(&TAKES_DEAD_LETTERS) {
            return Some(format!(
                "{topic} would take dead letters, of which none may be dropped. Turn {} off",
                TAKES_DEAD_LETTERS.name
            ));
        }
        let deletes = items(view.text(&CLEANUP_POLICY)).any(|policy| policy == "delete");
        let retention = view.time_limit(&RETENTION_MS).filter(|retention| deletes && *retention < window)?;
        Some(format!(
            "{topic} would be retained for {} ms, less than its window of {} ms. Raise the topic's retention.ms, or \
             lower its ottla.dedup.window.ms",
            retention.as_millis(),
            window.as_millis()
        ))
    }
}

pub(super) fn config(view: View<'_>) -> Option<DedupConfig> {
    Some(DedupConfig { id: id_source(view.text(&DEDUP_ID))?, window: view.duration(&DEDUP_WINDOW_MS) })
}

pub(super) fn id_source(text: &str) -> Option<IdSource> {
    let name = text.strip_prefix("header:").filter(|name| !name.is_empty() && name.trim() == *name);
    name.map(|name| IdSource::Header(name.into())).or((text == "key").then_some(IdSource::Key))
}
