//! Writes a schema as Avro's Java library does, which is the text that Confluent's registry keeps.
//!
//! Avro's own Parsing Canonical Form would not do: it drops defaults, docs and logical types.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Avro;
use super::types::{Field, Kind, Name, Named, Type, TypeId};
use crate::schema::document::sorted;

type Object = Map<String, Value>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Canonical,
    /// Also sorts properties and aliases.
    Normalized,
}

pub(super) fn print(schema: &Avro, form: Form) -> String {
    Printer { schema, form, defined: BTreeSet::new() }.any(schema.root, "").to_string()
}

struct Printer<'a> {
    schema: &'a Avro,
    form: Form,
    defined: BTreeSet<TypeId>,
}

impl Printer<'_> {
    /// A type is defined at its first use, as in the text, so this nests no deeper than that did.
    fn any(&mut self, id: TypeId, space: &str) -> Value {
        let this = &self.schema.types[id];
        let mut object = Object::from_iter([("type".to_owned(), this.kind.name().into())]);
        match (&this.named, &this.kind) {
            (Some(named), _) if id < self.schema.first_own || !self.defined.insert(id) => {
                return relative(&named.name, space).into();
            }
            (Some(named), _) => self.definition(this, named, space, &mut object),
            (_, Kind::Union(branches)) => return branches.iter().map(|&id| self.any(id, space)).collect(),
            (_, Kind::Array(items)) => put(&mut object, "items", Some(self.any(*items, space))),
            (_, Kind::Map(values)) => put(&mut object, "values", Some(self.any(*values, space))),
            _ if this.properties.is_empty() => return this.kind.name().into(),
            _ => {}
        }
        self.logical_type(this, &mut object);
        self.properties(&this.properties, &mut object);
        if let Some(Named { name, aliases, .. }) = this.named.as_deref() {
            self.aliases(aliases.iter().map(|alias| alias_within(alias, &name.space)).collect(), &mut object);
        }
        object.into()
    }

    fn definition(&mut self, this: &Type, named: &Named, outer_space: &str, object: &mut Object) {
        let Name { space, simple } = &named.name;
        put(object, "name", Some(simple.as_str()));
        put(object, "namespace", Some(&**space).filter(|&space| space != outer_space));
        put(
            object,
            "doc",
            named.doc.as_deref().filter(|doc| self.form == Form::Canonical || !doc.is_empty()),
        );
        match &this.kind {
            Kind::Record(record) => {
                let fields: Value = record.fields.iter().map(|field| self.field(field, space)).collect();
                put(object, "fields", Some(fields));
            }
            Kind::Enum(enumeration) => {
                put(object, "symbols", Some(enumeration.symbols.clone()));
                put(object, "default", enumeration.default.as_deref());
            }
            Kind::Fixed(size) => put(object, "size", Some(*size)),
            _ => {}
        }
    }

    fn field(&mut self, field: &Field, space: &str) -> Value {
        let mut object = Object::new();
        put(&mut object, "name", Some(field.name.as_str()));
        put(&mut object, "type", Some(self.any(field.type_id, space)));
        put(&mut object, "doc", field.doc.as_deref());
        put(&mut object, "default", field.default.as_ref().map(|default| self.value(default)));
        put(&mut object, "order", field.order.as_deref());
        self.aliases(field.aliases.clone(), &mut object);
        self.properties(&field.properties, &mut object);
        object.into()
    }

    /// In the normalized form, a logical type leads the other properties.
    fn logical_type(&self, this: &Type, object: &mut Object) {
        if self.form == Form::Normalized {
            put(object, "logicalType", this.properties.get("logicalType").cloned());
            put(object, "precision", this.decimal().map(|decimal| decimal.precision));
            put(object, "scale", this.decimal().map(|decimal| decimal.scale).filter(|&scale| scale > 0));
        }
    }

    fn properties(&self, properties: &Object, object: &mut Object) {
        let mut properties: Object = properties.iter().map(|(k, v)| (k.clone(), self.value(v))).collect();
        if self.form == Form::Normalized {
            properties.sort_keys();
        }
        object.extend(properties);
    }

    fn aliases(&self, mut aliases: Vec<String>, object: &mut Object) {
        if self.form == Form::Normalized {
            aliases.sort();
        }
        put(object, "aliases", Some(aliases).filter(|aliases| !aliases.is_empty()));
    }

    fn value(&self, value: &Value) -> Value {
        if self.form == Form::Normalized { sorted(value) } else { value.clone() }
    }
}

fn put(object: &mut Object, key: &str, value: Option<impl Into<Value>>) {
    object.extend(value.map(|value| (key.to_owned(), value.into())));
}

/// The shortest way to write a name within `space`.
fn relative(name: &Name, space: &str) -> String {
    let is_keyword = Kind::primitive(&name.simple).is_some();
    if *name.space == *space && !is_keyword { name.simple.clone() } else { name.to_string() }
}

/// An alias is not looked up, so one in the null namespace needs its dot to stay there.
fn alias_within(alias: &Name, space: &str) -> String {
    if alias.space.is_empty() && !space.is_empty() { format!(".{alias}") } else { relative(alias, space) }
}
