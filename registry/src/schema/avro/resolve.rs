//! The specification's rules of schema resolution: what a reader's type needs of a writer's.

use std::collections::{BTreeMap, BTreeSet};

use super::Avro;
use super::types::{Enum, Kind, Record, Type, TypeId, Types};
use crate::schema::Incompatibility;
use crate::schema::proof;

pub(super) fn can_read(reader: &Avro, writer: &Avro) -> Vec<Incompatibility> {
    let root = &reader.types[reader.root];
    let path = root.named.as_ref().map_or(root.kind.name(), |named| &named.name.simple);
    let schemas = Schemas { reader: &reader.types, writer: &writer.types };
    proof::refute((reader.root, writer.root), path, &|pair, needs| schemas.resolve(pair, needs))
}

/// The reader's type and the writer's.
type Pair = (TypeId, TypeId);
type Needs = proof::Needs<Pair>;

struct Schemas<'a> {
    reader: &'a Types,
    writer: &'a Types,
}

impl Schemas<'_> {
    fn resolve(&self, (reader_id, writer_id): Pair, needs: &mut Needs) {
        let (reader, writer) = (&self.reader[reader_id], &self.writer[writer_id]);
        match (&reader.kind, &writer.kind) {
            (_, Kind::Union(branches)) => branches.iter().for_each(|&id| needs.pair("", (reader_id, id))),
            (Kind::Union(branches), _) => self.union(branches, writer_id, needs),
            _ if !kinds_match(&reader.kind, &writer.kind) => {
                let (ours, theirs) = (reader.name(), writer.name());
                needs.fail(
                    "",
                    "TYPE_MISMATCH",
                    format!("the reader's {ours} cannot read the writer's {theirs}"),
                );
            }
            _ if !names_match(reader, writer, needs) => {
                let (ours, theirs) = (reader.name(), writer.name());
                let reason =
                    format!("the reader's {ours} is the writer's {theirs}; give it that name as an alias");
                needs.fail("", "NAME_MISMATCH", reason);
            }
            (Kind::Array(ours), Kind::Array(theirs)) => needs.pair("[]", (*ours, *theirs)),
            (Kind::Map(ours), Kind::Map(theirs)) => needs.pair("{}", (*ours, *theirs)),
            (Kind::Record(ours), Kind::Record(theirs)) => fields(ours, theirs, needs),
            (Kind::Enum(ours), Kind::Enum(theirs)) => symbols(ours, theirs, needs),
            (Kind::Fixed(ours), Kind::Fixed(theirs)) if ours != theirs => {
                let reason = format!("the reader has {ours} bytes and the writer {theirs}");
                needs.fail("", "FIXED_SIZE_MISMATCH", reason);
            }
            _ => decimals(reader, writer, needs),
        }
    }

    fn union(&self, branches: &[TypeId], writer_id: TypeId, needs: &mut Needs) {
        needs.afford(branches.len());
        let writer = &self.writer[writer_id];
        let mut ways: Vec<_> = branches.iter().map(|&id| (id, writer_id)).collect();
        ways.retain(|&(id, _)| {
            kinds_match(&self.reader[id].kind, &writer.kind) && names_match(&self.reader[id], writer, needs)
        });
        // Readers prefer the branch with the writer's full name to its namesakes.
        let name = writer.name();
        match ways.iter().find(|&&(id, _)| self.reader[id].name() == name) {
            Some(&way) => needs.pair("", way),
            None => {
                let reason = format!("the reader's union has no branch that reads the writer's {name}");
                needs.any("", ways, "MISSING_UNION_BRANCH", reason);
            }
        }
    }
}

fn fields(reader: &Record, writer: &Record, needs: &mut Needs) {
    let aliases: usize = reader.fields.iter().map(|field| field.aliases.len()).sum();
    needs.afford(reader.fields.len() + aliases + writer.fields.len());
    let written: BTreeMap<_, _> = writer.fields.iter().map(|field| (&field.name, field.type_id)).collect();
    for field in &reader.fields {
        let step = format!(".{}", field.name);
        match std::iter::once(&field.name).chain(&field.aliases).find_map(|name| written.get(name)) {
            Some(&id) => needs.pair(step, (field.type_id, id)),
            None if field.default.is_some() => {}
            None => {
                let reason =
                    format!("the writer lacks the field {:?}, and the reader has no default", field.name);
                needs.fail(step, "READER_FIELD_MISSING_DEFAULT_VALUE", reason);
            }
        }
    }
}

/// Whether the kinds are the same, or the writer's may be promoted to the reader's.
fn kinds_match(reader: &Kind, writer: &Kind) -> bool {
    use Kind::{Bytes, Double, Float, Int, Long, String};
    let is_promotion = matches!(
        (writer, reader),
        (Int, Long | Float | Double)
            | (Long, Float | Double)
            | (Float, Double)
            | (String, Bytes)
            | (Bytes, String)
    );
    is_promotion || std::mem::discriminant(reader) == std::mem::discriminant(writer)
}

fn names_match(reader: &Type, writer: &Type, needs: &mut Needs) -> bool {
    let (Some(reader), Some(writer)) = (&reader.named, &writer.named) else { return true };
    reader.name.simple == writer.name.simple
        || needs.afford(reader.aliases.len()) && reader.aliases.contains(&writer.name)
}

fn symbols(reader: &Enum, writer: &Enum, needs: &mut Needs) {
    needs.afford(reader.symbols.len() + writer.symbols.len());
    let known: BTreeSet<_> = reader.symbols.iter().collect();
    let missing: Vec<_> = writer.symbols.iter().filter(|symbol| !known.contains(symbol)).cloned().collect();
    if !missing.is_empty() && reader.default.is_none() {
        let reason = format!("the reader has no default, and lacks the symbols {}", missing.join(", "));
        needs.fail("", "MISSING_ENUM_SYMBOLS", reason);
    }
}

/// Another scale would silently move the point. More precision is harmless, and columns do widen.
fn decimals(reader: &Type, writer: &Type, needs: &mut Needs) {
    let (Some(ours), Some(theirs)) = (reader.decimal(), writer.decimal()) else { return };
    if ours.scale != theirs.scale || ours.precision < theirs.precision {
        let reason = format!(
            "the reader's decimal({}, {}) cannot read the writer's decimal({}, {})",
            ours.precision, ours.scale, theirs.precision, theirs.scale
        );
        needs.fail("", "TYPE_MISMATCH", reason);
    }
}
