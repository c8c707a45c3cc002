//! The layout of a request: as much of its definition as the guard needs to walk it.

use std::ops::RangeInclusive;

use bytes::Bytes;
use kafka_protocol::protocol::StrBytes;

pub(super) trait Shaped {
    const SHAPE: Shape;
}

pub(super) struct Shape {
    /// From this version on lengths are varints, and every struct ends in tagged fields.
    pub(super) flexible_since: Option<i16>,
    pub(super) fields: &'static [Field],
}

impl Shape {
    pub(super) fn is_flexible(&self, version: i16) -> bool {
        self.flexible_since.is_some_and(|since| version >= since)
    }
}

pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) versions: RangeInclusive<i16>,
    pub(super) tag: Option<u32>,
    pub(super) kind: Kind,
}

pub(super) const fn field(name: &'static str, versions: RangeInclusive<i16>, kind: Kind) -> Field {
    Field { name, versions, tag: None, kind }
}

impl Field {
    pub(super) const fn tagged(self, tag: u32) -> Self {
        Self { tag: Some(tag), ..self }
    }
}

/// Whether a string, data or an array may be null is left to the codec: null costs no memory.
pub(super) enum Kind {
    /// A number, boolean or id of this many bytes.
    Fixed(usize),
    Text,
    Data,
    Array(&'static Kind),
    /// A struct that lies within its parent.
    Struct(&'static [Field]),
    NullableStruct(&'static [Field]),
    /// A struct in an array, which takes `decoded_size` bytes there.
    Element {
        decoded_size: usize,
        fields: &'static [Field],
    },
}

/// The elements of an array that the codec decodes as `T`.
pub(super) const fn structs<T>(fields: &'static [Field]) -> Kind {
    Kind::Element { decoded_size: size_of::<T>(), fields }
}

impl Kind {
    /// The memory that the codec allocates for one of these in an array. Strings and data point into the
    /// frame, so their length does not count.
    pub(super) fn decoded_size(&self) -> usize {
        match *self {
            Self::Fixed(size) | Self::Element { decoded_size: size, .. } => size,
            Self::Text => size_of::<StrBytes>(),
            Self::Data => size_of::<Bytes>(),
            Self::Array(_) | Self::Struct(_) | Self::NullableStruct(_) => {
                unreachable!("the table has none of these in an array")
            }
        }
    }
}
