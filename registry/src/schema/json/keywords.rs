//! Reads a schema's keywords as the types that the drafts give them.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::{Map, Number, Value};

use super::graph::{Bound, Count, Numbers, ResourceId};
use super::resources::Draft;
use super::value::{self, Types};
use crate::schema::SchemaError;
use crate::schema::document::quote;

type Result<T> = std::result::Result<T, SchemaError>;

#[derive(Clone, Copy)]
pub(super) struct Keywords<'a> {
    pub(super) members: &'a Map<String, Value>,
    pub(super) draft: Draft,
    pub(super) resource: ResourceId,
}

impl<'a> Keywords<'a> {
    pub(super) fn get(self, keyword: &str) -> Option<&'a Value> {
        self.members.get(keyword).filter(|_| self.draft.knows(keyword))
    }

    pub(super) fn has_any(self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.get(keyword).is_some())
    }

    /// The keyword's value, if it is there. `read` fails for one that is not `what` it should be.
    pub(super) fn read<T>(
        self,
        keyword: &str,
        what: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(keyword) else { return Ok(None) };
        let wrong = || SchemaError::invalid(format_args!("{keyword} must be {what}, not {}", quote(value)));
        read(value).map(Some).ok_or_else(wrong)
    }

    pub(super) fn text(self, keyword: &str) -> Result<Option<&'a str>> {
        self.read(keyword, "a string", Value::as_str)
    }

    pub(super) fn members(
        self,
        keyword: &str,
    ) -> Result<impl Iterator<Item = (&'a String, &'a Value)> + use<'a>> {
        Ok(self.read(keyword, "an object", Value::as_object)?.into_iter().flatten())
    }

    pub(super) fn types(self) -> Result<Types> {
        let what = "null, boolean, string, array, object, number, integer or a list of them";
        let types = self.read("type", what, |value| {
            let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let all =
                names.iter().try_fold(Types::NONE, |all, name| Some(all.or(Types::named(name.as_str()?)?)));
            all.filter(|&all| all != Types::NONE)
        })?;
        Ok(types.unwrap_or_default())
    }

    pub(super) fn count(self, min: &str, max: &str, least: usize) -> Result<Count> {
        let count = |value: &Value| {
            let count = value::integer(value.as_number()?).filter(|&count| count >= 0)?;
            Some(usize::try_from(count).unwrap_or(usize::MAX))
        };
        let min = self.read(min, "a count", count)?.unwrap_or(least);
        Ok(Count { min, max: self.read(max, "a count", count)? })
    }

    pub(super) fn numbers(self) -> Result<Option<Box<Numbers>>> {
        let positive = |value: &Value| value.as_number().filter(|n| n.as_f64() > Some(0.0)).cloned();
        let numbers = Numbers {
            minimum: self.bound("minimum", "exclusiveMinimum", Ordering::Less)?,
            maximum: self.bound("maximum", "exclusiveMaximum", Ordering::Greater)?,
            multiple_of: self.read("multipleOf", "a number above zero", positive)?,
        };
        let has_any = numbers.minimum.is_some() || numbers.maximum.is_some() || numbers.multiple_of.is_some();
        Ok(has_any.then(|| numbers.into()))
    }

    /// The tighter of the two. In draft 4, the second keyword is a flag on the first.
    fn bound(self, inclusive: &str, exclusive: &str, outward: Ordering) -> Result<Option<Bound>> {
        let bound = |keyword, is_exclusive| {
            let limit = self.read(keyword, "a number", Value::as_number)?;
            Ok(limit.map(|limit: &Number| Bound { limit: limit.clone(), is_exclusive }))
        };
        if let Some(&Value::Bool(is_exclusive)) = self.get(exclusive) {
            return bound(inclusive, is_exclusive);
        }
        Ok(match (bound(inclusive, false)?, bound(exclusive, true)?) {
            (Some(first), Some(second)) if first.covers(&second.limit, true, outward) => Some(second),
            (first, second) => first.or(second),
        })
    }
}

pub(super) fn names(list: &Value) -> Option<BTreeSet<String>> {
    list.as_array()?.iter().map(|name| name.as_str().map(str::to_owned)).collect()
}
