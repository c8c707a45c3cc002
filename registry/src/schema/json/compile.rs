//! Compiles all that a schema's root leads to into a [`Graph`]. It works off a list, so a long
//! chain of `$ref`s takes no stack.

use std::collections::BTreeMap;

use serde_json::Value;

use super::graph::{
    ANYTHING, Arrays, Graph, NOTHING, NodeId, Objects, Property, ResourceId, Rule, Shape, Strings,
};
use super::keywords::{Keywords, names};
use super::pattern::Patterns;
use super::resources::{Located, Resources};
use super::value::{Types, fingerprint, weight};
use crate::schema::SchemaError;
use crate::schema::document::{quote, quote_text};

type Result<T> = std::result::Result<T, SchemaError>;

const ARRAY_KEYWORDS: &[&str] =
    &["items", "prefixItems", "additionalItems", "contains", "minItems", "maxItems", "uniqueItems"];
const OBJECT_KEYWORDS: &[&str] = &[
    "properties",
    "patternProperties",
    "additionalProperties",
    "propertyNames",
    "required",
    "minProperties",
    "maxProperties",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
];

/// `text_bytes` is the size of all the texts together.
pub(super) fn compile<'a>(resources: &Resources<'a>, root: Located<'a>, text_bytes: usize) -> Result<Graph> {
    let nodes = vec![(Rule::Anything, root.1), (Rule::Nothing, root.1)];
    let mut compiler = Compiler {
        resources,
        nodes,
        known: BTreeMap::new(),
        pending: Vec::new(),
        patterns: Patterns::default(),
        property: None,
        room_for_values: 2 * text_bytes,
    };
    let root = compiler.node(root)?;
    let mut dynamic_anchors = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (&(resource, name), &schema) in &resources.dynamic_anchors {
        dynamic_anchors
            .entry(name.to_owned())
            .or_default()
            .insert(resource, compiler.node((schema, resource))?);
    }
    while let Some((id, keywords, property)) = compiler.pending.pop() {
        compiler.property = property;
        compiler.nodes[id].0 = compiler.rule(keywords).map_err(|error| match compiler.property {
            Some(name) => error.at(format_args!("in the property {}", quote_text(name))),
            None => error,
        })?;
    }
    let graph = Graph { nodes: compiler.nodes, dynamic_anchors, root };
    if graph.has_loop() {
        return Err(SchemaError::invalid(
            "a $ref leads back to itself without passing a property or an item",
        ));
    }
    Ok(graph)
}

struct Compiler<'a, 'r> {
    resources: &'r Resources<'a>,
    nodes: Vec<(Rule, ResourceId)>,
    known: BTreeMap<*const Value, NodeId>,
    /// Nodes that have a place and no rule yet.
    pending: Vec<(NodeId, Keywords<'a>, Option<&'a str>)>,
    patterns: Patterns,
    /// The nearest property around the schema at hand, for errors.
    property: Option<&'a str>,
    /// The values of `enum` and `const` are copied, and a `$ref` into one would have it copied again at each level.
    room_for_values: usize,
}

impl<'a> Compiler<'a, '_> {
    fn node(&mut self, (schema, outer): Located<'a>) -> Result<NodeId> {
        let members = match schema {
            Value::Object(members) if !members.is_empty() => members,
            Value::Object(_) | Value::Bool(true) => return Ok(ANYTHING),
            Value::Bool(false) => return Ok(NOTHING),
            _ => {
                return Err(SchemaError::invalid(format_args!(
                    "{} is no schema: write an object or a boolean",
                    quote(schema)
                )));
            }
        };
        Ok(*self.known.entry(schema).or_insert_with(|| {
            let (id, resource) = (self.nodes.len(), self.resources.around(schema, outer));
            self.nodes.push((Rule::Anything, resource));
            self.pending.push((
                id,
                Keywords { members, draft: self.resources.draft(resource), resource },
                self.property,
            ));
            id
        }))
    }

    fn add(&mut self, rule: Rule, resource: ResourceId) -> NodeId {
        self.nodes.push((rule, resource));
        self.nodes.len() - 1
    }

    fn child(&mut self, of: Keywords<'a>, keyword: &str) -> Result<Option<NodeId>> {
        of.get(keyword).map(|schema| self.node((schema, of.resource))).transpose()
    }

    fn children(&mut self, of: Keywords<'a>, keyword: &str) -> Result<Option<Vec<NodeId>>> {
        let list = of.read(keyword, "an array", Value::as_array)?;
        list.map(|list| list.iter().map(|schema| self.node((schema, of.resource))).collect()).transpose()
    }

    fn rule(&mut self, of: Keywords<'a>) -> Result<Rule> {
        let mut parts = self.references(of)?;
        if of.get("$ref").is_some() && of.draft.ignores_siblings_of_ref() {
            return Ok(parts.swap_remove(0));
        }
        parts.extend(self.shape(of)?.map(Rule::Shape));
        let allowed = [
            of.read("enum", "an array", Value::as_array)?.map(Vec::as_slice),
            of.get("const").map(std::slice::from_ref),
        ];
        for values in allowed.into_iter().flatten() {
            parts.push(self.values(values)?);
        }
        parts.extend(self.combinations(of)?);
        let rule = match parts.len() {
            0 | 1 => parts.pop().unwrap_or(Rule::Anything),
            _ => Rule::All(parts.into_iter().map(|part| self.add(part, of.resource)).collect()),
        };
        self.unevaluated(rule, of)
    }

    fn values(&mut self, values: &[Value]) -> Result<Rule> {
        self.room_for_values = (self.room_for_values.checked_sub(values.iter().map(weight).sum()))
            .ok_or_else(|| {
                SchemaError::invalid("too many $refs lead into an enum or a const; point them at $defs")
            })?;
        Ok(Rule::Values(values.iter().map(|value| (fingerprint(value), value.clone())).collect()))
    }

    fn references(&mut self, of: Keywords<'a>) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = of.text(keyword)? else { continue };
            let (target, resource) = self.resources.resolve(reference, of.resource)?;
            let anchor = reference.split_once('#').map_or("", |(_, fragment)| fragment);
            let is_dynamic =
                keyword != "$ref" && self.resources.dynamic_anchors.contains_key(&(resource, anchor));
            let id = self.node((target, resource))?;
            rules.push(if is_dynamic { Rule::DynamicRef(id, anchor.to_owned()) } else { Rule::Ref(id) });
        }
        Ok(rules)
    }

    fn combinations(&mut self, of: Keywords<'a>) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        rules.extend(self.children(of, "allOf")?.map(Rule::All));
        rules.extend(self.children(of, "anyOf")?.map(Rule::Any));
        rules.extend(self.children(of, "oneOf")?.map(Rule::One));
        rules.extend(self.child(of, "not")?.map(Rule::Not));
        if let Some(condition) = self.child(of, "if")? {
            let then = self.child(of, "then")?.unwrap_or(ANYTHING);
            rules.push(Rule::If { condition, then, otherwise: self.child(of, "else")?.unwrap_or(ANYTHING) });
        }
        Ok(rules)
    }

    /// With no other rule beside it, `unevaluatedProperties` is `additionalProperties`, and is compared as that.
    fn unevaluated(&mut self, mut rule: Rule, of: Keywords<'a>) -> Result<Rule> {
        let (mut properties, mut items) =
            (self.child(of, "unevaluatedProperties")?, self.child(of, "unevaluatedItems")?);
        if let Rule::Shape(shape) = &mut rule {
            if let Some(objects) =
                shape.objects.as_mut().filter(|objects| objects.dependent_schemas.is_empty())
            {
                objects.rest = objects.rest.or(properties.take());
            }
            if let Some(arrays) = shape.arrays.as_mut().filter(|arrays| arrays.contains.is_none()) {
                arrays.rest = arrays.rest.or(items.take());
            }
        }
        Ok(match properties.or(items) {
            Some(_) => Rule::Unevaluated { inner: self.add(rule, of.resource), properties, items },
            None => rule,
        })
    }

    fn shape(&mut self, of: Keywords<'a>) -> Result<Option<Box<Shape>>> {
        let shape = Shape {
            types: of.types()?,
            numbers: of.numbers()?,
            strings: of
                .has_any(&["minLength", "maxLength", "pattern"])
                .then(|| self.strings(of))
                .transpose()?,
            arrays: of.has_any(ARRAY_KEYWORDS).then(|| self.arrays(of)).transpose()?,
            objects: of.has_any(OBJECT_KEYWORDS).then(|| self.objects(of)).transpose()?,
        };
        Ok((shape.intended_types() != Types::ALL).then(|| shape.into()))
    }

    fn strings(&mut self, of: Keywords<'a>) -> Result<Box<Strings>> {
        let pattern = of.text("pattern")?.map(|text| self.patterns.compile(text)).transpose()?;
        Ok(Box::new(Strings { length: of.count("minLength", "maxLength", 0)?, pattern }))
    }

    fn arrays(&mut self, of: Keywords<'a>) -> Result<Box<Arrays>> {
        let is_old_tuple = of.get("items").is_some_and(Value::is_array);
        let (prefix, rest) =
            if is_old_tuple { ("items", "additionalItems") } else { ("prefixItems", "items") };
        let matches = of.count("minContains", "maxContains", 1)?;
        Ok(Box::new(Arrays {
            length: of.count("minItems", "maxItems", 0)?,
            prefix: self.children(of, prefix)?.unwrap_or_default(),
            rest: self.child(of, rest)?,
            idle_rest: self.child(of, "additionalItems")?.filter(|_| !is_old_tuple),
            contains: self.child(of, "contains")?.map(|id| (id, matches)),
            is_unique: of.read("uniqueItems", "a boolean", Value::as_bool)?.unwrap_or_default(),
        }))
    }

    fn objects(&mut self, of: Keywords<'a>) -> Result<Box<Objects>> {
        let mut objects = Box::new(Objects {
            size: of.count("minProperties", "maxProperties", 0)?,
            rest: self.child(of, "additionalProperties")?,
            names: self.child(of, "propertyNames")?,
            required: of.read("required", "a list of names", names)?.unwrap_or_default(),
            ..Objects::default()
        });
        for (text, schema) in of.members("patternProperties")? {
            objects.patterns.push((self.patterns.compile(text)?, self.node((schema, of.resource))?));
        }
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, needed) in of.members(keyword)? {
                match names(needed) {
                    Some(names) => objects.dependent_required.entry(name.clone()).or_default().extend(names),
                    None => drop(
                        objects.dependent_schemas.insert(name.clone(), self.node((needed, of.resource))?),
                    ),
                }
            }
        }
        for (name, schema) in of.members("properties")? {
            let outer = self.property.replace(name);
            let property = Property {
                node: self.node((schema, of.resource))?,
                has_default: schema.get("default").is_some(),
            };
            objects.properties.insert(name.clone(), property);
            self.property = outer;
        }
        Ok(objects)
    }
}
