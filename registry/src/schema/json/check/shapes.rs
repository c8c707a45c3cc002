//! The keywords that apply to numbers, strings, arrays and objects.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::Number;

use super::{Checker, Marks, Outcome};
use crate::schema::document::{quote, quote_text};
use crate::schema::json::graph::{Arrays, Count, Numbers, Objects, Shape, Strings};
use crate::schema::json::tape::{Json, Names, Tape, Token};
use crate::schema::json::value::{Types, is_multiple};

impl Checker<'_> {
    pub(super) fn shape(&mut self, shape: &Shape, value: Json<'_>, marks: &mut Marks) -> Outcome {
        if !shape.types.overlaps(Types::of(value.token())) {
            return self.refuse(|| format!("expected {}, not {}", shape.types, quote(&value.to_value())));
        }
        match (value.token(), shape) {
            (Token::Number(number), Shape { numbers: Some(rules), .. }) => self.number(rules, number),
            (Token::String(text), Shape { strings: Some(rules), .. }) => self.string(rules, text),
            (Token::Array(_), Shape { arrays: Some(rules), .. }) => self.array(rules, value, marks),
            (Token::Object(_), Shape { objects: Some(rules), .. }) => {
                self.fuel.spend(value.len())?;
                let names = value.names();
                self.names(rules, value, &names)?;
                self.members(rules, value, marks)?;
                let mut dependents = rules.dependent_schemas.iter().filter(|(name, _)| names.contains(name));
                dependents.try_for_each(|(_, &id)| self.visit(id, value, marks))
            }
            _ => Ok(()),
        }
    }

    fn number(&mut self, rules: &Numbers, number: &Number) -> Outcome {
        let bounds = [
            (&rules.minimum, Ordering::Less, "at least", "above"),
            (&rules.maximum, Ordering::Greater, "at most", "below"),
        ];
        for (bound, outward, inclusive, exclusive) in bounds {
            if let Some(bound) = bound.as_ref().filter(|bound| !bound.covers(number, false, outward)) {
                let relation = if bound.is_exclusive { exclusive } else { inclusive };
                return self.refuse(|| format!("{number} is not {relation} {}", bound.limit));
            }
        }
        let Some(divisor) = &rules.multiple_of else { return Ok(()) };
        self.fuel.spend(16)?;
        if is_multiple(number, divisor) {
            Ok(())
        } else {
            self.refuse(|| format!("{number} is no multiple of {divisor}"))
        }
    }

    fn string(&mut self, rules: &Strings, text: &str) -> Outcome {
        self.fuel.spend_bytes(text.len())?;
        self.count(rules.length, text.chars().count(), "characters")?;
        match &rules.pattern {
            Some(pattern) if !pattern.is_match(text, self.fuel)? => {
                self.refuse(|| format!("{} does not match {}", quote_text(text), quote_text(&pattern.text)))
            }
            _ => Ok(()),
        }
    }

    fn array(&mut self, rules: &Arrays, array: Json<'_>, marks: &mut Marks) -> Outcome {
        self.count(rules.length, array.len(), "items")?;
        let ids = rules.prefix.iter().copied().chain(rules.rest.into_iter().cycle());
        for (index, (item, id)) in array.items().zip(ids).enumerate() {
            self.item(id, index, item)?;
            mark(marks, index);
        }
        if let Some((id, count)) = rules.contains {
            let mut found = 0;
            for (index, item) in array.items().enumerate() {
                if self.fits(id, item, &mut [])? {
                    found += 1;
                    mark(marks, index);
                }
            }
            self.count(count, found, "items that fit contains")?;
        }
        if rules.is_unique { self.unique(array) } else { Ok(()) }
    }

    fn unique(&mut self, array: Json<'_>) -> Outcome {
        let mut seen = BTreeSet::new();
        for (index, item) in array.items().enumerate() {
            self.fuel.spend(4)?;
            if !seen.insert(self.fingerprint(item)?) {
                return self
                    .refuse(|| format!("item {index} repeats an earlier one, and items must be unique"));
            }
        }
        Ok(())
    }

    /// The rules on which properties there are.
    fn names(&mut self, rules: &Objects, object: Json<'_>, names: &Names<'_>) -> Outcome {
        self.count(rules.size, object.len(), "properties")?;
        for name in rules.dependent_required.keys().chain(rules.dependent_schemas.keys()) {
            self.fuel.spend_bytes(name.len())?;
        }
        let dependent = rules.dependent_required.iter().filter(|(name, _)| names.contains(name));
        for name in rules.required.iter().chain(dependent.flat_map(|(_, names)| names)) {
            self.fuel.spend_bytes(name.len())?;
            if !names.contains(name) {
                return self.refuse(|| format!("the required property {} is missing", quote_text(name)));
            }
        }
        let Some(id) = rules.names else { return Ok(()) };
        object.members().try_for_each(|(name, _)| {
            self.fuel.spend_bytes(name.len())?;
            self.member(id, name, Tape::of(&name.into()).root())
        })
    }

    fn members(&mut self, rules: &Objects, object: Json<'_>, marks: &mut Marks) -> Outcome {
        for (index, (name, value)) in object.members().enumerate() {
            self.fuel.spend_bytes(name.len())?;
            let mut last = rules.properties.get(name).map(|property| property.node);
            for (pattern, id) in &rules.patterns {
                if pattern.is_match(name, self.fuel)?
                    && let Some(earlier) = last.replace(*id)
                {
                    self.member(earlier, name, value)?;
                }
            }
            if let Some(id) = last.or(rules.rest) {
                self.member(id, name, value)?;
                mark(marks, index);
            }
        }
        Ok(())
    }

    fn count(&self, allowed: Count, found: usize, what: &str) -> Outcome {
        match allowed.max {
            Some(max) if found > max => self.refuse(|| format!("expected at most {max} {what}, not {found}")),
            _ if found < allowed.min => {
                self.refuse(|| format!("expected at least {} {what}, not {found}", allowed.min))
            }
            _ => Ok(()),
        }
    }
}

fn mark(marks: &mut Marks, index: usize) {
    if let Some(mark) = marks.get_mut(index) {
        *mark = true;
    }
}
