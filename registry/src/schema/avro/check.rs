//! Walks a payload to see that it decodes. This runs for each record that a validating topic takes,
//! so it allocates only to report an error.
//!
//! Types that take no bytes are never entered. Every other step consumes a byte or goes one level
//! down, so the work is at most the payload's size times the depth limit.

use super::deeper;
use super::types::{Kind, Record, Type, TypeId, Types};
use super::wire::Input;
use crate::schema::PayloadError;

type Result = std::result::Result<(), PayloadError>;

pub(super) fn check(types: &Types, root: TypeId, payload: &[u8]) -> Result {
    let mut walk = Walk { types, input: Input::new(payload) };
    walk.value(root, 0)?;
    walk.input.finish()
}

struct Walk<'a> {
    types: &'a Types,
    input: Input<'a>,
}

impl Walk<'_> {
    /// Inlined into the loops below, so that a plain field costs no call.
    #[inline(always)]
    fn value(&mut self, id: TypeId, depth: usize) -> Result {
        let mut kind = &self.types[id].kind;
        loop {
            return match kind {
                Kind::Null => Ok(()),
                Kind::Boolean => self.input.boolean().map(drop),
                Kind::Int => self.input.int().map(drop),
                Kind::Long => self.input.long().map(drop),
                Kind::Float => self.input.take(4).map(drop),
                Kind::Double => self.input.take(8).map(drop),
                Kind::Bytes => self.input.bytes().map(drop),
                Kind::String => self.input.skip_string(),
                Kind::Fixed(size) => self.input.take(*size).map(drop),
                Kind::Enum(enumeration) => self.input.choice(&enumeration.symbols, "symbol").map(drop),
                Kind::Array(items) => self.array(*items, depth),
                Kind::Map(values) => self.map(*values, depth),
                Kind::Record(record) => self.record(record, depth),
                Kind::Union(branches) => {
                    kind = &self.types[*self.input.choice(branches, "branch")?].kind;
                    continue;
                }
            };
        }
    }

    fn record(&mut self, record: &Record, depth: usize) -> Result {
        let depth = deeper(depth)?;
        for &(position, id) in &record.written {
            self.value(id, depth).map_err(|error| error.in_field(&record.fields[position].name))?;
        }
        Ok(())
    }

    fn array(&mut self, items: TypeId, depth: usize) -> Result {
        let (depth, mut index) = (deeper(depth)?, 0);
        let Type { is_empty, .. } = self.types[items];
        while let Some(block) = self.input.block(is_empty)? {
            for _ in 0..if is_empty { 0 } else { block.count } {
                self.value(items, depth).map_err(|error| error.at_index(index))?;
                index += 1;
            }
            self.input.end_block(&block)?;
        }
        Ok(())
    }

    fn map(&mut self, values: TypeId, depth: usize) -> Result {
        let depth = deeper(depth)?;
        while let Some(block) = self.input.block(false)? {
            for _ in 0..block.count {
                let key = self.input.string()?;
                self.value(values, depth).map_err(|error| error.in_field(key))?;
            }
            self.input.end_block(&block)?;
        }
        Ok(())
    }
}
