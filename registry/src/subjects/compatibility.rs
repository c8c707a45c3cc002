//! Which earlier versions a new schema must agree with, and in which direction.

use serde_json::{Value, json};

use super::content::Content;
use super::register::Candidate;
use super::state::Version;
use super::{Draft, Error, Level, Shown, Step, Which};
use crate::schema::Schema;

/// More would hide the first, which is usually the cause of the rest.
const MAX_REASONS: usize = 20;

impl Level {
    /// Whether the new schema must read what the old ones wrote.
    fn is_backward(self) -> bool {
        matches!(self, Self::Backward | Self::BackwardTransitive | Self::Full | Self::FullTransitive)
    }

    /// Whether the old schemas must read what the new one writes.
    fn is_forward(self) -> bool {
        matches!(self, Self::Forward | Self::ForwardTransitive | Self::Full | Self::FullTransitive)
    }

    fn is_transitive(self) -> bool {
        matches!(self, Self::BackwardTransitive | Self::ForwardTransitive | Self::FullTransitive)
    }
}

impl Step<'_> {
    /// Anything is compatible with a subject that has no versions.
    pub(super) fn check(
        &self,
        subject: &str,
        against: Option<Which>,
        draft: &Draft,
        verbose: bool,
    ) -> Result<Value, Error> {
        let mut earlier = self.registry.versions_of(subject, Shown::Live);
        match against {
            None => {}
            Some(Which::Latest) => earlier = earlier.pop().into_iter().collect(),
            Some(Which::Number(number)) => {
                earlier.retain(|version| version.place.version == number);
                earlier.first().ok_or(Error::NoVersion(number))?;
            }
        }
        let reasons =
            match self.candidate(subject, draft, false, Shown::Live).and_then(Candidate::checked_as_new) {
                Ok(Candidate { content, schema, .. }) => {
                    self.incompatibilities(subject, &self.inheriting(subject, content), &schema, &earlier)
                }
                Err(invalid @ Error::InvalidSchema(_)) if verbose => vec![invalid.to_string()],
                Err(error) => return Err(error),
            };
        let mut answer = json!({"is_compatible": reasons.is_empty()});
        if verbose {
            answer["messages"] = reasons.into();
        }
        Ok(answer)
    }

    /// The reasons against the latest of the `earlier` versions that the schema is incompatible with.
    pub(super) fn incompatibilities(
        &self,
        subject: &str,
        content: &Content,
        schema: &Schema,
        earlier: &[&Version],
    ) -> Vec<String> {
        let config = self.config_in_force(Some(subject));
        let (level, group) = (config.level.unwrap_or_default(), config.group.as_deref());
        if level == Level::None {
            return Vec::new();
        }
        let in_group =
            |old: &&&Version| group.is_none_or(|by| old.content.property(by) == content.property(by));
        let count = if level.is_transitive() { usize::MAX } else { 1 };
        let mut verdicts =
            earlier.iter().rev().filter(in_group).take(count).map(|old| self.compare(level, schema, old));
        verdicts.find(|reasons| !reasons.is_empty()).unwrap_or_default()
    }

    fn compare(&self, level: Level, new: &Schema, old: &Version) -> Vec<String> {
        let number = old.place.version;
        let old = match self.parse_stored(old) {
            Ok(old) => old,
            Err(error) => {
                return vec![format!(
                    "Version {number} cannot be compared; delete it, or set the level to NONE. {error}"
                )];
            }
        };
        let mut reasons = Vec::new();
        if level.is_backward() {
            let roles = format!("{level}: the reader is the new schema, the writer is version {number}");
            reasons.extend(new.can_read(&old).iter().map(|reason| format!("{reason} ({roles})")));
        }
        if level.is_forward() {
            let roles = format!("{level}: the reader is version {number}, the writer is the new schema");
            reasons.extend(old.can_read(new).iter().map(|reason| format!("{reason} ({roles})")));
        }
        reasons.truncate(MAX_REASONS);
        reasons
    }
}
