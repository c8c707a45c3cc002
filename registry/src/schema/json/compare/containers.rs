//! Objects and arrays. What may be added or removed depends on the content model: on whether a schema
//! allows anything, nothing or something particular beyond the properties or items that it lists.

use std::collections::{BTreeMap, BTreeSet};

use super::Comparison;
use super::bounds::Limit;
use crate::schema::document::quote_text;
use crate::schema::json::fuel::Fuel;
use crate::schema::json::graph::{ANYTHING, Arrays, Graph, NOTHING, NodeId, Objects, Rule};

const ITEMS: [Limit; 2] = [
    ("minItems", "MIN_ITEMS_ADDED", "MIN_ITEMS_INCREASED"),
    ("maxItems", "MAX_ITEMS_ADDED", "MAX_ITEMS_DECREASED"),
];
const CONTAINS: [Limit; 2] = [
    ("minContains", "MIN_CONTAINS_ADDED", "MIN_CONTAINS_INCREASED"),
    ("maxContains", "MAX_CONTAINS_ADDED", "MAX_CONTAINS_DECREASED"),
];
const PROPERTIES: [Limit; 2] = [
    ("minProperties", "MIN_PROPERTIES_ADDED", "MIN_PROPERTIES_INCREASED"),
    ("maxProperties", "MAX_PROPERTIES_ADDED", "MAX_PROPERTIES_DECREASED"),
];

/// Confluent's names for what goes wrong with a property or an item: first where the other schema
/// is open or closed, then where it is partly open.
struct Changes {
    added: [&'static str; 2],
    removed: [&'static str; 2],
}

const PROPERTY: Changes = Changes {
    added: [
        "PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL",
        "PROPERTY_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL",
    ],
    removed: [
        "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL",
        "PROPERTY_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL",
    ],
};
const ITEM: Changes = Changes {
    added: ["ITEM_ADDED_TO_OPEN_CONTENT_MODEL", "ITEM_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL"],
    removed: [
        "ITEM_REMOVED_FROM_CLOSED_CONTENT_MODEL",
        "ITEM_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL",
    ],
};

impl Comparison<'_> {
    pub(super) fn objects(&mut self, ours: &Objects, theirs: &Objects) {
        if !self.needs.afford(weight(ours) + weight(theirs)) {
            return;
        }
        self.required(ours, theirs);
        for (name, property) in &ours.properties {
            let step = format!("/properties/{name}");
            match theirs.properties.get(name) {
                Some(written) => self.needs.pair(step, self.inside(property.node, written.node)),
                None => {
                    let rest = self.rule_for(theirs, name);
                    self.added(step, property.node, rest, &PROPERTY);
                }
            }
        }
        for (name, written) in
            theirs.properties.iter().filter(|(name, _)| !ours.properties.contains_key(*name))
        {
            let rest = self.rule_for(ours, name);
            self.removed(format!("/properties/{name}"), rest, written.node, &PROPERTY);
        }
        self.patterns(ours, theirs);
        let kinds = ["ADDITIONAL_PROPERTIES_REMOVED", "ADDITIONAL_PROPERTIES_NARROWED"];
        self.rest("additionalProperties", ours.rest, theirs.rest, kinds);
        self.rest("propertyNames", ours.names, theirs.names, ["PROPERTY_NAMES_NARROWED"; 2]);
        self.dependencies(ours, theirs);
        self.count(ours.size, theirs.size, PROPERTIES);
    }

    pub(super) fn arrays(&mut self, ours: &Arrays, theirs: &Arrays) {
        let listed = ours.prefix.len().max(theirs.prefix.len());
        for index in 0..if self.needs.afford(listed) { listed } else { 0 } {
            let step = format!("/items/{index}");
            match (ours.prefix.get(index), theirs.prefix.get(index)) {
                (Some(&reader), Some(&writer)) => self.needs.pair(step, self.inside(reader, writer)),
                (Some(&reader), None) => self.added(step, reader, theirs.rest.unwrap_or(ANYTHING), &ITEM),
                (None, writer) => {
                    self.removed(step, ours.rest.unwrap_or(ANYTHING), *writer.unwrap_or(&NOTHING), &ITEM)
                }
            }
        }
        let keyword = if listed == 0 { "items" } else { "additionalItems" };
        let kinds = ["ADDITIONAL_ITEMS_REMOVED", "ADDITIONAL_ITEMS_NARROWED"];
        self.rest(keyword, ours.rest, theirs.rest, kinds);
        self.rest("additionalItems", ours.idle_rest, theirs.idle_rest, kinds);
        match (ours.contains, theirs.contains) {
            (Some((reader, allowed)), Some((writer, written))) => {
                self.needs.pair("/contains", self.inside(reader, writer));
                self.count(allowed, written, CONTAINS);
            }
            (Some(_), None) => self.only_reader_has("/contains".to_owned(), "CONTAINS_ADDED"),
            (None, _) => {}
        }
        if ours.is_unique && !theirs.is_unique {
            self.only_reader_has("/uniqueItems".to_owned(), "UNIQUE_ITEMS_ADDED");
        }
        self.count(ours.length, theirs.length, ITEMS);
    }

    /// Beside the rules themselves, what only the writer lists falls to the reader's rule for the rest.
    pub(super) fn unevaluated(&mut self, inner: NodeId, properties: Option<NodeId>, items: Option<NodeId>) {
        let (their_inner, their_properties, their_items) = match self.writer[self.pair.writer] {
            Rule::Unevaluated { inner, properties, items } => (inner, properties, items),
            _ => (self.pair.writer, None, None),
        };
        self.needs.pair("", self.same_value(inner, their_inner));
        let kinds = ["UNEVALUATED_PROPERTIES_REMOVED", "UNEVALUATED_PROPERTIES_NARROWED"];
        self.rest("unevaluatedProperties", properties, their_properties, kinds);
        self.rest(
            "unevaluatedItems",
            items,
            their_items,
            ["UNEVALUATED_ITEMS_REMOVED", "UNEVALUATED_ITEMS_NARROWED"],
        );
        let Some(rest) = properties else { return };
        let known = self.listed(self.reader, inner);
        for (name, written) in
            self.listed(self.writer, their_inner).into_iter().filter(|(name, _)| !known.contains_key(name))
        {
            self.removed(format!("/properties/{name}"), rest, written, &PROPERTY);
        }
    }

    /// The properties that a rule lists, itself or through those that it combines.
    fn listed<'g>(&mut self, graph: &'g Graph, id: NodeId) -> BTreeMap<&'g str, NodeId> {
        let (mut listed, mut seen, mut pending) = (BTreeMap::new(), BTreeSet::new(), vec![id]);
        while let Some(id) = pending.pop().filter(|_| self.needs.afford(1)) {
            if !seen.insert(id) {
                continue;
            }
            if let Rule::Shape(shape) = &graph[id]
                && let Some(objects) = &shape.objects
            {
                self.needs.afford(weight(objects));
                listed
                    .extend(objects.properties.iter().map(|(name, property)| (name.as_str(), property.node)));
            }
            pending.extend(graph[id].in_place());
        }
        listed
    }

    /// A default excuses a missing property, as it does for Confluent.
    fn required(&mut self, ours: &Objects, theirs: &Objects) {
        for name in ours.required.difference(&theirs.required) {
            let kind = match ours.properties.get(name) {
                Some(property) if property.has_default => continue,
                Some(_)
                    if !theirs.properties.contains_key(name)
                        && theirs.rest.is_some_and(|id| id != ANYTHING) =>
                {
                    "REQUIRED_PROPERTY_ADDED_TO_UNOPEN_CONTENT_MODEL"
                }
                _ => "REQUIRED_ATTRIBUTE_ADDED",
            };
            let reason = format!("only the reader requires {}, and gives it no default", quote_text(name));
            self.needs.fail(format!("/required/{name}"), kind, reason);
        }
    }

    fn patterns(&mut self, ours: &Objects, theirs: &Objects) {
        let [readers, writers] = [ours, theirs].map(|objects| {
            objects.patterns.iter().map(|(pattern, id)| (&pattern.text, *id)).collect::<BTreeMap<_, _>>()
        });
        for (text, &reader) in &readers {
            let step = format!("/patternProperties/{text}");
            match writers.get(text) {
                Some(&writer) => self.needs.pair(step, self.inside(reader, writer)),
                None => self.added(step, reader, theirs.rest.unwrap_or(ANYTHING), &PROPERTY),
            }
        }
        for (text, &writer) in writers.iter().filter(|(text, _)| !readers.contains_key(*text)) {
            self.removed(
                format!("/patternProperties/{text}"),
                ours.rest.unwrap_or(ANYTHING),
                writer,
                &PROPERTY,
            );
        }
    }

    fn dependencies(&mut self, ours: &Objects, theirs: &Objects) {
        for (name, needed) in &ours.dependent_required {
            let written = theirs.dependent_required.get(name);
            if let Some(new) =
                needed.iter().find(|&needed| written.is_none_or(|names| !names.contains(needed)))
            {
                let kind =
                    if written.is_some() { "DEPENDENCY_ARRAY_EXTENDED" } else { "DEPENDENCY_ARRAY_ADDED" };
                let reason =
                    format!("only the reader requires {} beside {}", quote_text(new), quote_text(name));
                self.needs.fail(format!("/dependencies/{name}"), kind, reason);
            }
        }
        for (name, &reader) in &ours.dependent_schemas {
            let step = format!("/dependencies/{name}");
            match theirs.dependent_schemas.get(name) {
                Some(&writer) => self.needs.pair(step, self.same_value(reader, writer)),
                None => self.only_reader_has(step, "DEPENDENCY_SCHEMA_ADDED"),
            }
        }
    }

    /// The rule for a property that a schema does not list.
    fn rule_for(&mut self, objects: &Objects, name: &str) -> NodeId {
        let mut fuel = Fuel::for_payload(name.len());
        let before = fuel.left();
        let patterns = if self.needs.afford(objects.patterns.len()) { &objects.patterns[..] } else { &[] };
        let matching = patterns.iter().find(|(pattern, _)| pattern.is_match(name, &mut fuel) == Ok(true));
        self.needs.afford(before - fuel.left());
        matching.map(|&(_, id)| id).or(objects.rest).unwrap_or(ANYTHING)
    }

    /// Only the reader lists it, so it must allow whatever the writer allows among the rest.
    fn added(&mut self, step: String, reader: NodeId, rest: NodeId, changes: &Changes) {
        if rest != ANYTHING {
            let reason =
                "only the reader lists this, and refuses some of what the writer allows in its place";
            self.needs.any(step, vec![self.inside(reader, rest)], changes.added[1], reason.to_owned());
        } else if !matches!(self.reader[reader], Rule::Anything) {
            let reason =
                "only the reader lists this, and the writer is open: it allows any value in its place";
            self.needs.fail(step, changes.added[0], reason.to_owned());
        }
    }

    fn removed(&mut self, step: String, rest: NodeId, writer: NodeId, changes: &Changes) {
        if rest != NOTHING {
            let reason = "only the writer lists this, and the reader's rule for the rest refuses some of it";
            self.needs.any(step, vec![self.inside(rest, writer)], changes.removed[1], reason.to_owned());
        } else if writer != NOTHING {
            let reason = "only the writer lists this, and the reader is closed: it allows nothing else";
            self.needs.fail(step, changes.removed[0], reason.to_owned());
        }
    }

    fn rest(
        &mut self,
        keyword: &str,
        ours: Option<NodeId>,
        theirs: Option<NodeId>,
        [removed, narrowed]: [&'static str; 2],
    ) {
        let step = format!("/{keyword}");
        match (ours.unwrap_or(ANYTHING), theirs.unwrap_or(ANYTHING)) {
            (ANYTHING, _) | (_, NOTHING) => {}
            (NOTHING, _) => self.needs.fail(step, removed, format!("only the reader's {keyword} is false")),
            (reader, ANYTHING) if !matches!(self.reader[reader], Rule::Anything) => {
                self.only_reader_has(step, narrowed)
            }
            (reader, writer) => self.needs.pair(step, self.inside(reader, writer)),
        }
    }

    fn only_reader_has(&mut self, step: String, kind: &'static str) {
        self.needs.fail(step, kind, "only the reader has this rule".to_owned());
    }
}

/// The work of one pass over an object's rules.
fn weight(objects: &Objects) -> usize {
    let names = objects.properties.keys().chain(&objects.required).chain(objects.dependent_schemas.keys());
    let dependent = objects.dependent_required.iter().flat_map(|(name, needed)| needed.iter().chain([name]));
    let patterns = objects.patterns.iter().map(|(pattern, _)| &pattern.text);
    names.chain(dependent).chain(patterns).map(|name| 1 + name.len() / 64).sum()
}
