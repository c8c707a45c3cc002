//! Limits on numbers, lengths and counts: the reader may drop or loosen them, and no more.

use std::cmp::Ordering;

use super::Comparison;
use crate::schema::document::quote_text;
use crate::schema::json::graph::{Bound, Count, Numbers, Strings};
use crate::schema::json::value::is_multiple;

/// A keyword, and Confluent's names for adding it and for tightening it.
pub(super) type Limit = (&'static str, &'static str, &'static str);

const LENGTH: [Limit; 2] = [
    ("minLength", "MIN_LENGTH_ADDED", "MIN_LENGTH_INCREASED"),
    ("maxLength", "MAX_LENGTH_ADDED", "MAX_LENGTH_DECREASED"),
];
const MINIMUM: [Limit; 2] = [
    ("minimum", "MINIMUM_ADDED", "MINIMUM_INCREASED"),
    ("exclusiveMinimum", "EXCLUSIVE_MINIMUM_ADDED", "EXCLUSIVE_MINIMUM_INCREASED"),
];
const MAXIMUM: [Limit; 2] = [
    ("maximum", "MAXIMUM_ADDED", "MAXIMUM_DECREASED"),
    ("exclusiveMaximum", "EXCLUSIVE_MAXIMUM_ADDED", "EXCLUSIVE_MAXIMUM_DECREASED"),
];

impl Comparison<'_> {
    pub(super) fn numbers(&mut self, ours: &Numbers, theirs: &Numbers) {
        self.bound(ours.minimum.as_ref(), theirs.minimum.as_ref(), Ordering::Less, MINIMUM);
        self.bound(ours.maximum.as_ref(), theirs.maximum.as_ref(), Ordering::Greater, MAXIMUM);
        let (Some(ours), theirs) = (&ours.multiple_of, theirs.multiple_of.as_ref()) else { return };
        if !theirs.is_some_and(|theirs| is_multiple(theirs, ours)) {
            let is_expanded = theirs.is_some_and(|theirs| is_multiple(ours, theirs));
            let changed = if is_expanded { "MULTIPLE_OF_EXPANDED" } else { "MULTIPLE_OF_CHANGED" };
            self.tightened(("multipleOf", "MULTIPLE_OF_ADDED", changed), ours, theirs);
        }
    }

    pub(super) fn strings(&mut self, ours: &Strings, theirs: &Strings) {
        self.count(ours.length, theirs.length, LENGTH);
        let (Some(ours), theirs) = (&ours.pattern, theirs.pattern.as_ref().map(|pattern| &pattern.text))
        else {
            return;
        };
        if self.needs.afford(ours.text.len() / 64) && theirs != Some(&ours.text) {
            let limit = ("pattern", "PATTERN_ADDED", "PATTERN_CHANGED");
            self.tightened(limit, quote_text(&ours.text), theirs.map(|text| quote_text(text)));
        }
    }

    pub(super) fn count(&mut self, ours: Count, theirs: Count, [min, max]: [Limit; 2]) {
        if ours.min > theirs.min {
            self.tightened(min, ours.min, Some(theirs.min).filter(|&min| min > 0));
        }
        if let Some(limit) = ours.max.filter(|&ours| theirs.max.is_none_or(|theirs| ours < theirs)) {
            self.tightened(max, limit, theirs.max);
        }
    }

    fn bound(&mut self, ours: Option<&Bound>, theirs: Option<&Bound>, outward: Ordering, limits: [Limit; 2]) {
        let Some(ours) = ours else { return };
        if !theirs.is_some_and(|theirs| ours.covers(&theirs.limit, theirs.is_exclusive, outward)) {
            let same_keyword = theirs.filter(|theirs| theirs.is_exclusive == ours.is_exclusive);
            self.tightened(
                limits[usize::from(ours.is_exclusive)],
                &ours.limit,
                same_keyword.map(|theirs| &theirs.limit),
            );
        }
    }

    fn tightened<T: std::fmt::Display>(
        &mut self,
        (keyword, added, changed): Limit,
        ours: T,
        theirs: Option<T>,
    ) {
        let (kind, theirs) =
            theirs.map_or((added, "none".to_owned()), |theirs| (changed, theirs.to_string()));
        self.needs.fail(
            format!("/{keyword}"),
            kind,
            format!("the reader's {keyword} is {ours}, and the writer's {theirs}"),
        );
    }
}
