//! Finds what a `$ref` names, among a schema's own text and its references. A URI is only ever a
//! name here: nothing is fetched.

use std::collections::BTreeMap;

use serde_json::Value;

use super::graph::ResourceId;
use crate::schema::SchemaError;
use crate::schema::document::quote_text;

/// Each resource repeats its base, so these two bound their memory.
const MAX_URI_BYTES: usize = 1000;
const MAX_RESOURCES: usize = 10_000;
/// Keywords that hold a schema or a list of them, and those that hold them by name.
const HOLDERS: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const MAPS: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    /// Draft 7, as for Confluent, but with the later keywords: generators write those and no `$schema`.
    Unstated,
    V2019,
    V2020,
}

impl Draft {
    fn of(uri: &str) -> Option<Self> {
        let name = uri.split_once("://json-schema.org/")?.1.trim_end_matches('#').strip_suffix("/schema")?;
        let known = [
            ("draft-04", Self::V4),
            ("draft-06", Self::V6),
            ("draft-07", Self::V7),
            ("draft/2019-09", Self::V2019),
            ("draft/2020-12", Self::V2020),
        ];
        known.into_iter().find_map(|(known, draft)| (known == name).then_some(draft))
    }

    pub(super) fn knows(self, keyword: &str) -> bool {
        let since = match keyword {
            "const" | "contains" | "propertyNames" => Self::V6,
            "if" => Self::V7,
            "$dynamicRef" | "prefixItems" => return matches!(self, Self::Unstated | Self::V2020),
            "$recursiveRef"
            | "dependentRequired"
            | "dependentSchemas"
            | "maxContains"
            | "minContains"
            | "unevaluatedItems"
            | "unevaluatedProperties" => Self::Unstated,
            _ => Self::V4,
        };
        self >= since
    }

    pub(super) fn ignores_siblings_of_ref(self) -> bool {
        self < Self::V2019
    }
}

/// A schema, and the resource that it lies in.
pub(super) type Located<'a> = (&'a Value, ResourceId);

#[derive(Default)]
pub(super) struct Resources<'a> {
    list: Vec<(String, Draft, &'a Value)>,
    by_uri: BTreeMap<String, ResourceId>,
    by_address: BTreeMap<*const Value, ResourceId>,
    anchors: BTreeMap<(ResourceId, &'a str), &'a Value>,
    pub(super) dynamic_anchors: BTreeMap<(ResourceId, &'a str), &'a Value>,
}

impl<'a> Resources<'a> {
    /// Adds a text under a name, which is empty for the schema itself.
    pub(super) fn add(
        &mut self,
        name: &str,
        root: &'a Value,
        draft: Draft,
        max_depth: usize,
    ) -> Result<ResourceId, SchemaError> {
        let name = name.trim_end_matches('#');
        let resource = self.open(join("", name), root, draft)?;
        let mut pending = vec![(root, resource, 1)];
        while let Some((schema, outer, depth)) = pending.pop() {
            if depth > max_depth {
                return Err(SchemaError::TooDeep { limit: max_depth });
            }
            let inner = self.note(schema, outer)?;
            pending.extend(subschemas(schema).map(|schema| (schema, inner, depth + 1)));
        }
        let resource = self.around(root, resource);
        self.by_uri.insert(join("", name), resource);
        Ok(resource)
    }

    pub(super) fn draft(&self, resource: ResourceId) -> Draft {
        self.list[resource].1
    }

    /// The resource of a schema that was reached from within `outer`.
    pub(super) fn around(&self, schema: &Value, outer: ResourceId) -> ResourceId {
        self.by_address.get(&std::ptr::from_ref(schema)).copied().unwrap_or(outer)
    }

    /// The drafts' own schemas are known by name, and stand for anything.
    pub(super) fn resolve(&self, reference: &str, from: ResourceId) -> Result<Located<'a>, SchemaError> {
        let (uri, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let by_uri = |base: &str| self.by_uri.get(&join(base, uri)).copied();
        let resource =
            if uri.is_empty() { Some(from) } else { by_uri(&self.list[from].0).or_else(|| by_uri("")) };
        let (reference, fragment) = (quote_text(reference), percent_decoded(fragment));
        match resource {
            Some(resource) => self.within(resource, &fragment).ok_or_else(|| format!("the $ref {reference} points to nothing")),
            None if Draft::of(uri).is_some() => Ok((&Value::Bool(true), from)),
            None => Err(format!("the $ref {reference} is not among the schema's references, and nothing is fetched; register that schema and add a reference of this name")),
        }
        .map_err(SchemaError::Invalid)
    }

    fn within(&self, resource: ResourceId, fragment: &str) -> Option<Located<'a>> {
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(&(resource, fragment)).map(|&schema| (schema, resource));
        }
        fragment.split('/').skip(1).try_fold((self.list[resource].2, resource), |(value, resource), step| {
            let next = match value {
                Value::Array(items) => items.get(step.parse::<usize>().ok()?)?,
                _ => value.get(step.replace("~1", "/").replace("~0", "~"))?,
            };
            Some((next, self.around(next, resource)))
        })
    }

    /// Records a schema's id and anchors, and gives the resource that it lies in.
    fn note(&mut self, schema: &'a Value, outer: ResourceId) -> Result<ResourceId, SchemaError> {
        let text = |key| schema.get(key).and_then(Value::as_str);
        let draft = self.draft(outer);
        let is_hidden = draft < Draft::Unstated && schema.get("$ref").is_some();
        let id =
            text(if draft == Draft::V4 { "id" } else { "$id" }).filter(|_| !is_hidden).unwrap_or_default();
        let (uri, fragment) = id.split_once('#').unwrap_or((id, ""));
        let resource =
            if uri.is_empty() { outer } else { self.open(join(&self.list[outer].0, uri), schema, draft)? };
        let recursive = (schema.get("$recursiveAnchor") == Some(&Value::Bool(true))).then_some("");
        for name in [Some(fragment), text("$anchor"), text("$dynamicAnchor")].into_iter().flatten() {
            self.anchors.insert((resource, name), schema);
        }
        for name in text("$dynamicAnchor").into_iter().chain(recursive) {
            self.dynamic_anchors.insert((resource, name), schema);
        }
        Ok(resource)
    }

    fn open(&mut self, uri: String, root: &'a Value, outer: Draft) -> Result<ResourceId, SchemaError> {
        let resource = self.list.len();
        if uri.len() > MAX_URI_BYTES || resource == MAX_RESOURCES {
            return Err(SchemaError::invalid(format_args!(
                "a schema has at most {MAX_RESOURCES} ids, of at most {MAX_URI_BYTES} bytes each"
            )));
        }
        self.by_uri.insert(uri.clone(), resource);
        self.by_address.insert(root, resource);
        self.list.push((
            uri,
            root.get("$schema").and_then(Value::as_str).and_then(Draft::of).unwrap_or(outer),
            root,
        ));
        Ok(resource)
    }
}

fn subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let members = schema.as_object().into_iter().flatten();
    let held = members.flat_map(|(keyword, value)| match value {
        Value::Object(named) if MAPS.contains(&keyword.as_str()) => named.values().collect(),
        _ if !HOLDERS.contains(&keyword.as_str()) => Vec::new(),
        Value::Array(list) => list.iter().collect(),
        _ => vec![value],
    });
    held.filter(|held| held.is_object())
}

/// RFC 3986's resolution, for names too that are no URIs: a reference may be called anything.
fn join(base: &str, uri: &str) -> String {
    let has_scheme = uri.split('/').next().is_some_and(|first| first.contains(':'));
    if has_scheme {
        return uri.to_owned();
    }
    let (scheme, rest) = base.split_at(base.find("://").map_or(0, |colon| colon + 1));
    if uri.starts_with("//") {
        return format!("{scheme}{uri}");
    }
    let (authority, path) = match rest.strip_prefix("//") {
        Some(host) => rest.split_at(host.find('/').map_or(rest.len(), |slash| slash + 2)),
        None => ("", rest),
    };
    let mut steps: Vec<_> = if uri.starts_with('/') { Vec::new() } else { path.split('/').collect() };
    steps.pop();
    for step in uri.split('/') {
        match step {
            "." => {}
            ".." if steps.last().is_some_and(|&last| last != "..") => {
                steps.pop_if(|last| !last.is_empty());
            }
            _ => steps.push(step),
        }
    }
    let slash = if authority.is_empty() || steps.first() == Some(&"") { "" } else { "/" };
    format!("{scheme}{authority}{slash}{}", steps.join("/"))
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let escape =
            piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', piece));
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
