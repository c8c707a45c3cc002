//! The feature levels that this build understands, in Kafka's numbering.

use std::ops::RangeInclusive;

use crate::records::FeatureRange;

pub const GROUP_VERSION: &str = "group.version";
const METADATA_VERSION: &str = "metadata.version";
pub const SHARE_VERSION: &str = "share.version";
pub const TRANSACTION_VERSION: &str = "transaction.version";

/// Kafka's tools show this level as [`RELEASE`].
const METADATA_LEVEL: i16 = 30;

/// The Kafka release whose behaviour Ottla follows.
const RELEASE: &str = "4.3-IV0";

/// Each feature that a cluster may finalize, with the levels that this build can run.
pub const SUPPORTED: &[(&str, RangeInclusive<i16>)] = &[
    ("eligible.leader.replicas.version", 1..=1),
    (GROUP_VERSION, 0..=1),
    (METADATA_VERSION, METADATA_LEVEL..=METADATA_LEVEL),
    (SHARE_VERSION, 0..=1),
    (TRANSACTION_VERSION, 0..=2),
];

/// Kafka's other features, at the levels that describe Ottla as it is. Asking for one changes nothing.
const IMPLIED: &[(&str, RangeInclusive<i16>)] = &[("kraft.version", 0..=1), ("streams.version", 0..=0)];

/// A new cluster was asked for something that this build does not have.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FeatureError {
    #[error("release version {0:?} is not supported; leave out --release-version, or give {RELEASE}")]
    Release(String),
    #[error("feature {0:?} is not supported at level {1}; leave out that --feature")]
    Level(String, i16),
}

/// [`SUPPORTED`], as a broker tells it to the controller.
pub fn supported_ranges() -> Vec<FeatureRange> {
    let range = |(name, levels): &(&str, RangeInclusive<i16>)| FeatureRange {
        name: (*name).to_owned(),
        min: (*levels.start()).into(),
        max: (*levels.end()).into(),
    };
    SUPPORTED.iter().map(range).collect()
}

/// Whether a build with these ranges can run a level. One that does not know a feature can only do without it.
pub(crate) fn can_run(ranges: &[FeatureRange], name: &str, level: i16) -> bool {
    let range = ranges.iter().find(|range| range.name == name);
    range.map_or(level == 0, |range| (range.min..=range.max).contains(&level.into()))
}

pub(crate) fn is_supported(name: &str, level: i16) -> bool {
    lists(SUPPORTED, name, level)
}

/// The levels that a new cluster starts with, if they are what `--release-version` and `--feature` ask for.
pub(crate) fn initial_levels(
    release: Option<&str>,
    wanted: &[(String, i16)],
) -> Result<Vec<(&'static str, i16)>, FeatureError> {
    if let Some(other) = release.filter(|release| !names_our_release(release)) {
        return Err(FeatureError::Release(other.to_owned()));
    }
    match wanted.iter().find(|(name, level)| !is_supported(name, *level) && !lists(IMPLIED, name, *level)) {
        Some((name, level)) => Err(FeatureError::Level(name.clone(), *level)),
        None => {
            let asked = |name| wanted.iter().rfind(|(wanted, _)| wanted == name).map(|(_, level)| *level);
            let levels = SUPPORTED.iter().map(|(name, levels)| (*name, asked(name).unwrap_or(*levels.end())));
            // At level 0 a feature is off, and not finalized.
            Ok(levels.filter(|(_, level)| *level > 0).collect())
        }
    }
}

fn lists(features: &[(&str, RangeInclusive<i16>)], name: &str, level: i16) -> bool {
    features.iter().any(|(listed, levels)| *listed == name && levels.contains(&level))
}

/// As in Kafka, `4.3` and `4.3.1` also mean `4.3-IV0`.
fn names_our_release(release: &str) -> bool {
    release == RELEASE || release.split('.').take(2).eq(RELEASE.split(['.', '-']).take(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_may_be_spelled_in_each_of_kafkas_ways() {
        for release in ["4.3", "4.3.0", "4.3-IV0"] {
            assert_eq!(initial_levels(Some(release), &[]), initial_levels(None, &[]));
        }
        for release in ["", "4", "4.2", "4.30", "4.3-IV1"] {
            assert_eq!(initial_levels(Some(release), &[]), Err(FeatureError::Release(release.into())));
        }
    }

    #[test]
    fn a_feature_that_is_missing_may_be_switched_off_but_not_on() {
        let ask = |name: &str, level| initial_levels(None, &[(name.to_owned(), level)]);
        assert_eq!(ask("streams.version", 0), initial_levels(None, &[]));
        assert_eq!(ask("streams.version", 1), Err(FeatureError::Level("streams.version".into(), 1)));
        assert_eq!(ask("shear.version", 0), Err(FeatureError::Level("shear.version".into(), 0)));
    }
}
