//! The compiled form of an Avro schema: a table of types that refer to each other by position.

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};

/// A position in [`Types`].
pub(super) type TypeId = usize;

#[derive(Debug, Default)]
pub(super) struct Types(pub(super) Vec<Type>);

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.0[id]
    }
}

#[derive(Debug)]
pub(super) struct Type {
    pub(super) kind: Kind,
    /// Whether its only value takes no bytes, as null does, or a record of nulls.
    pub(super) is_empty: bool,
    pub(super) named: Option<Box<Named>>,
    /// Attributes that the specification leaves open, `logicalType` among them.
    pub(super) properties: Map<String, Value>,
}

#[derive(Debug)]
pub(super) enum Kind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum(Enum),
    Array(TypeId),
    Map(TypeId),
    Union(Vec<TypeId>),
    Record(Record),
}

#[derive(Debug)]
pub(super) struct Enum {
    pub(super) symbols: Vec<String>,
    pub(super) default: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Record {
    pub(super) fields: Vec<Field>,
    /// The position and type of each field that takes bytes. A check walks only these, so that its
    /// work follows the payload's size and not the schema's.
    pub(super) written: Vec<(usize, TypeId)>,
    /// Declared as a protocol's `error`.
    pub(super) is_error: bool,
}

#[derive(Debug)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) type_id: TypeId,
    pub(super) doc: Option<String>,
    pub(super) default: Option<Value>,
    /// Absent for the default, which is ascending.
    pub(super) order: Option<String>,
    pub(super) aliases: Vec<String>,
    pub(super) properties: Map<String, Value>,
}

/// What records, enums and fixed types have in common.
#[derive(Debug)]
pub(super) struct Named {
    pub(super) name: Name,
    /// Kept for those who borrow it.
    pub(super) full_name: String,
    pub(super) doc: Option<String>,
    pub(super) aliases: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name {
    /// Empty for the null namespace.
    pub(super) space: Arc<str>,
    pub(super) simple: String,
}

impl Name {
    /// A name as it is written within the namespace `space`.
    pub(super) fn within(space: &Arc<str>, written: &str) -> Self {
        match written.rsplit_once('.') {
            Some((space, simple)) => Self { space: space.into(), simple: simple.to_owned() },
            None => Self { space: Arc::clone(space), simple: written.to_owned() },
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.space.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}", self.space, self.simple)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Decimal {
    pub(super) precision: u64,
    pub(super) scale: u64,
}

impl Kind {
    pub(super) fn primitive(name: &str) -> Option<Self> {
        use Kind::*;
        [Null, Boolean, Int, Long, Float, Double, Bytes, String].into_iter().find(|kind| kind.name() == name)
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Int => "int",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::Bytes => "bytes",
            Self::String => "string",
            Self::Fixed(_) => "fixed",
            Self::Enum(_) => "enum",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::Record(Record { is_error: true, .. }) => "error",
            Self::Record(_) => "record",
        }
    }
}

impl Type {
    /// What tells it from the other branches of a union.
    pub(super) fn name(&self) -> &str {
        self.named.as_ref().map_or(self.kind.name(), |named| &named.full_name)
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// A logical type with wrong attributes counts as none, as the specification asks.
    pub(super) fn decimal(&self) -> Option<Decimal> {
        let attribute = |name| self.properties.get(name);
        if !matches!(self.kind, Kind::Bytes | Kind::Fixed(_)) || attribute("logicalType")? != "decimal" {
            return None;
        }
        let precision = attribute("precision")?.as_u64()?;
        let scale = attribute("scale").map_or(Some(0), Value::as_u64)?;
        (precision > 0 && scale <= precision).then_some(Decimal { precision, scale })
    }
}

impl Types {
    /// The one branch beside null, if the union has no other.
    pub(super) fn sole_branch(&self, branches: &[TypeId]) -> Option<usize> {
        let mut others = (0..branches.len()).filter(|&index| !self[branches[index]].is_null());
        others.next().filter(|_| others.next().is_none())
    }
}
