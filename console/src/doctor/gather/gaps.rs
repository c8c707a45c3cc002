//! What could not be examined, so that it does not pass for healthy.

use std::collections::BTreeMap;
use std::fmt::Display;

use ottla_client::Result;

/// For each thing that was asked for, the first reason why it was not had, and how many others there were.
#[derive(Default)]
pub(super) struct Gaps(BTreeMap<&'static str, (String, usize)>);

impl Gaps {
    pub(super) fn note(&mut self, what: &'static str, why: impl Display) {
        self.0.entry(what).and_modify(|(_, more)| *more += 1).or_insert_with(|| (why.to_string(), 0));
    }

    pub(super) fn take<T>(&mut self, what: &'static str, answer: Result<T>) -> Option<T> {
        answer.inspect_err(|error| self.note(what, error)).ok()
    }

    /// Of a batch of questions, those that were answered.
    pub(super) fn take_each<K: Ord, T>(
        &mut self,
        what: &'static str,
        answers: Result<BTreeMap<K, Result<T>>>,
    ) -> BTreeMap<K, T> {
        let answers = self.take(what, answers).into_iter().flatten();
        answers.filter_map(|(key, answer)| Some((key, self.take(what, answer)?))).collect()
    }

    pub(super) fn into_sentences(self) -> Vec<String> {
        let sentence = |(what, (why, more)): (_, (String, _))| match more {
            0 => format!("{what}: {}.", why.trim_end_matches('.')),
            _ => format!("{what}: {} (and {more} more).", why.trim_end_matches('.')),
        };
        self.0.into_iter().map(sentence).collect()
    }
}
