//! Compiles Avro's JSON into [`Types`]. It accepts what the Java library does, since that is what
//! Confluent's registry runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::types::{Enum, Field, Kind, Name, Named, Record, Type, TypeId, Types};
use crate::schema::SchemaError;
use crate::schema::document::{self, quote, quote_text};

/// Each type repeats its namespace, so a long one would multiply the schema's size.
const MAX_NAME_BYTES: usize = 1000;
const TYPE_KEYS: &[&str] =
    &["type", "name", "namespace", "doc", "aliases", "fields", "symbols", "items", "values", "size"];
const FIELD_KEYS: &[&str] = &["name", "type", "doc", "default", "order", "aliases"];

type Object = Map<String, Value>;
type Result<T> = std::result::Result<T, SchemaError>;

pub(super) struct Parser {
    pub(super) types: Types,
    names: BTreeMap<Name, TypeId>,
    /// The one entry that all plain uses of a primitive type share.
    primitives: BTreeMap<&'static str, TypeId>,
    max_depth: usize,
}

/// Where in a text a type stands.
#[derive(Clone, Default)]
struct Scope {
    space: Arc<str>,
    depth: usize,
}

impl Parser {
    pub(super) fn new(max_depth: usize) -> Self {
        Self { types: Types::default(), names: BTreeMap::new(), primitives: BTreeMap::new(), max_depth }
    }

    /// Adds a text's types. Later texts can use its names.
    pub(super) fn text(&mut self, text: &str) -> Result<TypeId> {
        self.any(&document::parse(&without_comments(text))?, &Scope::default())
    }

    fn any(&mut self, json: &Value, outer: &Scope) -> Result<TypeId> {
        let scope = Scope { depth: outer.depth + 1, ..outer.clone() };
        match json {
            Value::String(name) => self.by_name(name, &scope),
            _ if scope.depth > self.max_depth => Err(SchemaError::TooDeep { limit: self.max_depth }),
            Value::Array(branches) => self.union(branches, &scope),
            Value::Object(object) => self.definition(object, &scope),
            _ => Err(invalid(format!("{} is no type: write a name, an object or a union", quote(json)))),
        }
    }

    fn by_name(&mut self, written: &str, scope: &Scope) -> Result<TypeId> {
        if let Some(kind) = Kind::primitive(written) {
            return Ok(self.primitive(kind, Object::new()));
        }
        let find = |space: &Arc<str>| self.names.get(&Name::within(space, written)).copied();
        find(&scope.space).or_else(|| find(&Arc::default())).ok_or_else(|| {
            let name = quote_text(written);
            invalid(format!(
                "the type {name} is unknown: define it before this use, or add a reference to it"
            ))
        })
    }

    fn primitive(&mut self, kind: Kind, properties: Object) -> TypeId {
        let name = kind.name();
        if !properties.is_empty() {
            return self.add(kind, None, properties);
        }
        let id = self.primitives.get(name).copied().unwrap_or_else(|| self.add(kind, None, properties));
        *self.primitives.entry(name).or_insert(id)
    }

    fn union(&mut self, branches: &[Value], scope: &Scope) -> Result<TypeId> {
        let ids = branches.iter().map(|branch| self.any(branch, scope)).collect::<Result<Vec<_>>>()?;
        if ids.iter().any(|&id| matches!(self.types[id].kind, Kind::Union(_))) {
            return Err(invalid("a union holds another union: list all branches in one".to_owned()));
        }
        distinct(ids.iter().map(|&id| self.types[id].name()), "the union's branch")?;
        Ok(self.add(Kind::Union(ids), None, Object::new()))
    }

    fn definition(&mut self, object: &Object, scope: &Scope) -> Result<TypeId> {
        let mut properties = other_than(TYPE_KEYS, object);
        let kind = match text(object, "type")? {
            "record" => return self.record(object, scope, false),
            "error" => return self.record(object, scope, true),
            "enum" => {
                properties.shift_remove("default");
                return self.define(Kind::Enum(enumeration(object)?), object, scope, properties);
            }
            "fixed" => return self.define(Kind::Fixed(size(object)?), object, scope, properties),
            "array" => Kind::Array(self.any(required(object, "items")?, scope)?),
            "map" => Kind::Map(self.any(required(object, "values")?, scope)?),
            name => match Kind::primitive(name) {
                Some(kind) => return Ok(self.primitive(kind, properties)),
                None => return self.by_name(name, scope),
            },
        };
        Ok(self.add(kind, None, properties))
    }

    /// The name is defined before the fields are read, since they may use it.
    fn record(&mut self, object: &Object, outer: &Scope, is_error: bool) -> Result<TypeId> {
        let id =
            self.define(Kind::Record(Record::default()), object, outer, other_than(TYPE_KEYS, object))?;
        let scope = Scope { space: name_of(object, outer)?.space, depth: outer.depth };
        let fields: Vec<_> =
            list(object, "fields")?.iter().map(|field| self.field(field, &scope)).collect::<Result<_>>()?;
        distinct(fields.iter().map(|field| field.name.as_str()), "the field")?;
        let all = fields.iter().map(|field| field.type_id).enumerate();
        let written: Vec<_> = all.filter(|&(_, id)| !self.types[id].is_empty).collect();
        let record = &mut self.types.0[id];
        record.is_empty = written.is_empty();
        record.kind = Kind::Record(Record { fields, written, is_error });
        Ok(id)
    }

    fn field(&mut self, json: &Value, scope: &Scope) -> Result<Field> {
        let object = json.as_object().ok_or_else(|| invalid(format!("{} is no field", quote(json))))?;
        let name = identifier(text(object, "name")?)?;
        let mut read = || {
            Ok(Field {
                name: name.to_owned(),
                type_id: self.any(required(object, "type")?, scope)?,
                doc: optional_text(object, "doc").map(str::to_owned),
                default: object.get("default").cloned(),
                order: order(object)?,
                aliases: aliases(object)?.into_iter().map(str::to_owned).collect(),
                properties: other_than(FIELD_KEYS, object),
            })
        };
        read().map_err(|error: SchemaError| error.at(format_args!("in the field {}", quote_text(name))))
    }

    fn define(&mut self, kind: Kind, object: &Object, scope: &Scope, properties: Object) -> Result<TypeId> {
        let name = name_of(object, scope)?;
        if self.names.insert(name.clone(), self.types.0.len()).is_some() {
            return Err(invalid(format!("the type {name} is defined twice: use its name the second time")));
        }
        let named = Named {
            full_name: name.to_string(),
            doc: optional_text(object, "doc").map(str::to_owned),
            aliases: aliases(object)?.into_iter().map(|alias| Name::within(&name.space, alias)).collect(),
            name,
        };
        Ok(self.add(kind, Some(Box::new(named)), properties))
    }

    fn add(&mut self, kind: Kind, named: Option<Box<Named>>, properties: Object) -> TypeId {
        let is_empty = matches!(kind, Kind::Null | Kind::Fixed(0));
        self.types.0.push(Type { kind, is_empty, named, properties });
        self.types.0.len() - 1
    }
}

/// Namespaces are not held to the rule for names: connectors fill them with host and table names.
fn name_of(object: &Object, scope: &Scope) -> Result<Name> {
    let space = optional_text(object, "namespace").map_or_else(|| Arc::clone(&scope.space), Arc::from);
    let name = Name::within(&space, text(object, "name")?);
    identifier(&name.simple)?;
    if name.space.len() > MAX_NAME_BYTES {
        return Err(invalid(format!("a namespace is longer than {MAX_NAME_BYTES} bytes")));
    }
    if name.space.is_empty() && Kind::primitive(&name.simple).is_some() {
        return Err(invalid(format!("{name} is the name of a primitive type")));
    }
    Ok(name)
}

fn identifier(name: &str) -> Result<&str> {
    let begins_well = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
    if begins_well && name.len() <= MAX_NAME_BYTES && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return Ok(name);
    }
    let name = quote_text(name);
    Err(invalid(format!(
        "{name} is no name: use up to {MAX_NAME_BYTES} letters, digits and _, no digit first"
    )))
}

fn enumeration(object: &Object) -> Result<Enum> {
    let symbols = texts(object, "symbols")?;
    symbols.iter().try_for_each(|symbol| identifier(symbol).map(drop))?;
    distinct(symbols.iter().copied(), "the symbol")?;
    let default = optional_text(object, "default");
    if let Some(default) = default.filter(|default| !symbols.contains(default)) {
        return Err(invalid(format!("the default {} is not among the enum's symbols", quote_text(default))));
    }
    Ok(Enum {
        symbols: symbols.into_iter().map(str::to_owned).collect(),
        default: default.map(str::to_owned),
    })
}

fn size(object: &Object) -> Result<usize> {
    let size = required(object, "size")?;
    let bytes = size.as_i64().and_then(|size| usize::try_from(i32::try_from(size).ok()?).ok());
    bytes.ok_or_else(|| invalid(format!("the size {} is no number of bytes", quote(size))))
}

fn order(object: &Object) -> Result<Option<String>> {
    match optional_text(object, "order").map(str::to_ascii_lowercase).as_deref() {
        None | Some("ascending") => Ok(None),
        Some(order @ ("descending" | "ignore")) => Ok(Some(order.to_owned())),
        Some(_) => Err(invalid("the order must be ascending, descending or ignore".to_owned())),
    }
}

fn aliases(object: &Object) -> Result<Vec<&str>> {
    let mut aliases = if object.contains_key("aliases") { texts(object, "aliases")? } else { Vec::new() };
    let mut seen = BTreeSet::new();
    aliases.retain(|alias| seen.insert(*alias));
    Ok(aliases)
}

fn distinct<'a>(mut names: impl Iterator<Item = &'a str>, what: &str) -> Result<()> {
    let mut seen = BTreeSet::new();
    let repeated = names.find(|name| !seen.insert(*name));
    repeated.map_or(Ok(()), |name| Err(invalid(format!("{what} {} appears twice", quote_text(name)))))
}

fn required<'a>(object: &'a Object, key: &str) -> Result<&'a Value> {
    object.get(key).ok_or_else(|| invalid(format!("{key:?} is missing")))
}

fn text<'a>(object: &'a Object, key: &str) -> Result<&'a str> {
    let value = required(object, key)?;
    value.as_str().ok_or_else(|| invalid(format!("{key:?} must be a string, not {}", quote(value))))
}

fn optional_text<'a>(object: &'a Object, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

fn list<'a>(object: &'a Object, key: &str) -> Result<&'a Vec<Value>> {
    let value = required(object, key)?;
    value.as_array().ok_or_else(|| invalid(format!("{key:?} must be an array, not {}", quote(value))))
}

fn texts<'a>(object: &'a Object, key: &str) -> Result<Vec<&'a str>> {
    let texts: Option<_> = list(object, key)?.iter().map(Value::as_str).collect();
    texts.ok_or_else(|| invalid(format!("{key:?} must hold only strings")))
}

fn other_than(keys: &[&str], object: &Object) -> Object {
    let others = object.iter().filter(|(key, _)| !keys.contains(&key.as_str()));
    others.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn invalid(reason: String) -> SchemaError {
    SchemaError::Invalid(reason)
}

/// Blanks out comments, which Java allows and `.avsc` files often begin with. Lines keep their numbers.
fn without_comments(text: &str) -> String {
    let (mut kept, mut rest, mut in_string) = (String::with_capacity(text.len()), text, false);
    while let Some(first) = rest.chars().next() {
        let comment = match rest.as_bytes() {
            [b'/', b'/', ..] if !in_string => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] if !in_string => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            _ => 0,
        };
        let is_escape = first == '\\' && rest[1..].starts_with(['"', '\\']);
        let (token, after) = rest.split_at(comment.max(first.len_utf8() + usize::from(is_escape)));
        kept.extend(token.chars().map(|c| if comment > 0 && c != '\n' { ' ' } else { c }));
        in_string ^= first == '"';
        rest = after;
    }
    kept
}
