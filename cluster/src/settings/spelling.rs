//! Finds the setting that an unknown key was meant to be.

use super::setting::Setting;
use super::table;

/// Longer than any name, and a bound on the cost of comparing.
const MAX_KEY_BYTES: usize = 100;
/// The share of a key that must be right, below which a suggestion is only noise.
const MIN_SIMILARITY: f64 = 0.6;

pub(super) fn nearest_broker_setting(key: &str) -> Option<&'static str> {
    let for_every_topic = table::topic_setting(key).and_then(|setting| setting.fallback);
    for_every_topic.map(|setting| setting.name).or_else(|| nearest(key, table::broker_settings()))
}

pub(super) fn nearest_topic_setting(key: &str) -> Option<&'static str> {
    let for_one_topic = table::topic_settings().find(|own| own.synonyms().any(|setting| setting.name == key));
    for_one_topic.map(|setting| setting.name).or_else(|| nearest(key, table::topic_settings()))
}

pub(super) fn nearest_group_setting(key: &str) -> Option<&'static str> {
    nearest(key, table::group_settings())
}

fn nearest(key: &str, settings: impl Iterator<Item = &'static Setting>) -> Option<&'static str> {
    if key.len() > MAX_KEY_BYTES {
        return None;
    }
    // Keys get copied from a container's environment, as in KAFKA_NODE_ID.
    let key = key.to_lowercase().replace(['_', '-'], ".");
    let key = key.strip_prefix("kafka.").unwrap_or(&key);
    settings
        .map(|setting| (strsim::normalized_damerau_levenshtein(key, setting.name), setting.name))
        .filter(|&(similarity, _)| similarity >= MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// A sentence to follow the news that a key is unknown.
pub(super) fn suggestion(nearest: Option<&str>) -> String {
    nearest.map_or_else(|| "See docs/settings.md".to_owned(), |name| format!("Did you mean {name}?"))
}
