//! Whether a reader's schema allows all that a writer's does, by Confluent's rules and with its names
//! for what is wrong. What cannot be shown counts as incompatible.

mod bounds;
mod containers;

use std::collections::BTreeMap;

use serde_json::Value;

use super::check::check;
use super::fuel::Fuel;
use super::graph::{ANYTHING, Graph, NodeId, Rule, Shape};
use super::tape::Tape;
use super::value::Types;
use crate::schema::document::quote;
use crate::schema::{Incompatibility, proof};

pub(super) fn can_read(reader: &Graph, writer: &Graph) -> Vec<Incompatibility> {
    let root = Pair { reader: reader.root, writer: writer.root, types: Types::ALL, is_swapped: false };
    proof::refute(root, "#", &|pair, needs| {
        let (reader, writer) = if pair.is_swapped { (writer, reader) } else { (reader, writer) };
        Comparison { reader, writer, pair, needs }.compare();
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    reader: NodeId,
    writer: NodeId,
    /// Only the writer's values of these types count. A union may take each type in another branch.
    types: Types,
    /// Under `not`, the two schemas change roles.
    is_swapped: bool,
}

struct Comparison<'a> {
    reader: &'a Graph,
    writer: &'a Graph,
    pair: Pair,
    needs: &'a mut proof::Needs<Pair>,
}

impl Comparison<'_> {
    fn compare(&mut self) {
        use Rule::*;
        let Pair { reader, writer, .. } = self.pair;
        match (&self.reader[reader], &self.writer[writer]) {
            (Anything, _) | (_, Nothing) => {}
            (Ref(id) | DynamicRef(id, _), _) => self.needs.pair("", self.same_value(*id, writer)),
            (_, Ref(id) | DynamicRef(id, _)) => self.needs.pair("", self.same_value(reader, *id)),
            (_, Values(values)) => self.values(values),
            (One(ours), Any(theirs)) if ours.len() > 1 && theirs.len() > 1 => {
                let reason =
                    "the reader has oneOf, which refuses a value that fits several of the writer's anyOf";
                self.needs.fail("", "COMBINED_TYPE_CHANGED", reason.to_owned());
            }
            (All(ids), _) => ids.iter().for_each(|&id| self.needs.pair("", self.same_value(id, writer))),
            (_, Any(ids) | One(ids)) => self.writers_union(ids),
            (_, All(ids)) => self.writers_parts(ids),
            (Unevaluated { inner, properties, items }, _) => self.unevaluated(*inner, *properties, *items),
            (_, Unevaluated { inner, .. }) => self.needs.pair("", self.same_value(reader, *inner)),
            (Any(ids) | One(ids), _) => self.readers_union(ids),
            (Not(ours), Not(theirs)) => {
                let reason = "the reader's not excludes more than the writer's".to_owned();
                self.needs.any("/not", vec![self.swapped(*ours, *theirs)], "NOT_TYPE_EXTENDED", reason);
            }
            (If { condition, then, otherwise }, _) => self.conditional(*condition, *then, *otherwise),
            (Shape(ours), Shape(theirs)) => self.shapes(ours, theirs),
            (Shape(ours), Anything) => self.shapes(ours, &Default::default()),
            (Nothing, _) => self.type_changed("the reader allows nothing here".to_owned()),
            (Values(_), _) => self.type_changed("only the reader limits this to a list of values".to_owned()),
            (Not(_), _) => self.type_changed("only the reader has not".to_owned()),
            (Shape(_), Not(_) | If { .. }) => self.needs.pair("", self.same_value(reader, ANYTHING)),
        }
    }

    /// Two other rules for the value at hand.
    fn same_value(&self, reader: NodeId, writer: NodeId) -> Pair {
        Pair { reader, writer, ..self.pair }
    }

    /// Two rules for a member or an item.
    fn inside(&self, reader: NodeId, writer: NodeId) -> Pair {
        Pair { reader, writer, types: Types::ALL, ..self.pair }
    }

    /// That the writer's rule allows all that the reader's does.
    fn swapped(&self, reader: NodeId, writer: NodeId) -> Pair {
        Pair { reader: writer, writer: reader, types: Types::ALL, is_swapped: !self.pair.is_swapped }
    }

    fn type_changed(&mut self, reason: String) {
        self.needs.fail("", "TYPE_CHANGED", reason);
    }

    /// A list of values is simply tried.
    fn values(&mut self, values: &BTreeMap<String, Value>) {
        for (fingerprint, value) in values {
            let mut fuel = Fuel::for_payload(fingerprint.len());
            let before = fuel.left();
            let outcome = check(self.reader, self.pair.reader, Tape::of(value).root(), &mut fuel);
            if let Err(error) = outcome {
                let reason = format!("the reader refuses the writer's value {}: {error}", quote(value));
                self.needs.afford(before - fuel.left());
                return self.needs.fail("/enum", "ENUM_ARRAY_NARROWED", reason);
            }
            if !self.needs.afford(before - fuel.left()) {
                return;
            }
        }
    }

    /// Branches mostly keep their place, so each is first tried with the reader's in the same place.
    fn writers_union(&mut self, theirs: &[NodeId]) {
        for (index, &branch) in theirs.iter().enumerate() {
            let whole = self.same_value(self.pair.reader, branch);
            match &self.reader[self.pair.reader] {
                Rule::Any(ours) | Rule::One(ours)
                    if ours.get(index).is_some_and(|&id| self.may_fit(id, branch)) =>
                {
                    let reason =
                        format!("none of the reader's alternatives allows the writer's alternative {index}");
                    let ways = vec![self.same_value(ours[index], branch), whole];
                    self.needs.any("", ways, "COMBINED_TYPE_SUBSCHEMAS_CHANGED", reason);
                }
                _ => self.needs.pair("", whole),
            }
        }
    }

    fn readers_union(&mut self, ours: &[NodeId]) {
        let writer = self.pair.writer;
        let types = match &self.writer[writer] {
            Rule::Shape(shape) => shape.intended_types().and(self.pair.types),
            _ => self.pair.types,
        };
        self.needs.afford(ours.len());
        for (name, types) in types.parts() {
            let fitting = ours.iter().filter(|&&id| self.reader.types(id).overlaps(types));
            let ways = fitting.map(|&reader| Pair { reader, types, ..self.pair }).collect();
            let reason = format!("none of the reader's alternatives allows the writer's {name}");
            self.needs.any("", ways, "SUM_TYPE_NARROWED", reason);
        }
    }

    fn may_fit(&self, reader: NodeId, writer: NodeId) -> bool {
        self.reader.types(reader).overlaps(self.writer.types(writer))
    }

    /// A value fits all of the writer's parts, so any one of them can vouch for it.
    fn writers_parts(&mut self, theirs: &[NodeId]) {
        let rule = &self.reader[self.pair.reader];
        let mut ways: Vec<_> = theirs.iter().map(|&id| self.same_value(self.pair.reader, id)).collect();
        ways.sort_by_key(|way| {
            std::mem::discriminant(&self.writer[way.writer]) != std::mem::discriminant(rule)
        });
        if let Rule::Any(ids) | Rule::One(ids) = rule {
            ways.extend(ids.iter().map(|&id| self.same_value(id, self.pair.writer)));
        }
        if theirs.is_empty() {
            ways.push(self.same_value(self.pair.reader, ANYTHING));
        }
        let reason = "the reader asks for something that no part of the writer's schema ensures".to_owned();
        self.needs.any("", ways, "COMBINED_TYPE_SUBSCHEMAS_CHANGED", reason);
    }

    fn conditional(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) {
        let writer = self.pair.writer;
        let (their_then, their_otherwise) = match self.writer[writer] {
            Rule::If { condition: theirs, then, otherwise } => {
                for way in [self.inside(condition, theirs), self.swapped(condition, theirs)] {
                    self.needs.any(
                        "/if",
                        vec![way],
                        "CONDITION_CHANGED",
                        "the two conditions differ".to_owned(),
                    );
                }
                (then, otherwise)
            }
            _ => (writer, writer),
        };
        self.needs.pair("/then", self.same_value(then, their_then));
        self.needs.pair("/else", self.same_value(otherwise, their_otherwise));
    }

    fn shapes(&mut self, ours: &Shape, theirs: &Shape) {
        let (intended, common) =
            (theirs.intended_types().and(self.pair.types), ours.types.and(theirs.types).and(self.pair.types));
        let lost = intended.without(ours.types);
        if lost != Types::NONE {
            let is_narrowed =
                lost.without(Types::NUMBER) == Types::NONE && ours.types.overlaps(Types::INTEGER);
            let reason = format!("the reader has {}, and the writer {intended}", ours.types);
            return self.needs.fail("", if is_narrowed { "TYPE_NARROWED" } else { "TYPE_CHANGED" }, reason);
        }
        if let Some(ours) = ours.numbers.as_ref().filter(|_| common.overlaps(Types::NUMBER)) {
            self.numbers(ours, theirs.numbers.as_deref().unwrap_or(&Default::default()));
        }
        if let Some(ours) = ours.strings.as_ref().filter(|_| common.overlaps(Types::STRING)) {
            self.strings(ours, theirs.strings.as_deref().unwrap_or(&Default::default()));
        }
        if let Some(ours) = ours.arrays.as_ref().filter(|_| common.overlaps(Types::ARRAY)) {
            self.arrays(ours, theirs.arrays.as_deref().unwrap_or(&Default::default()));
        }
        if let Some(ours) = ours.objects.as_ref().filter(|_| common.overlaps(Types::OBJECT)) {
            self.objects(ours, theirs.objects.as_deref().unwrap_or(&Default::default()));
        }
    }
}
