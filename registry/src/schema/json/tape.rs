//! A JSON value in one flat list that borrows its strings, which takes a fraction of the time of a tree of maps.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

/// The most names that are compared each with each.
const FEW_NAMES: usize = 16;

/// A container is followed by what it holds: its items, or a name and a value for each member.
pub(super) enum Token<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(Cow<'a, str>),
    Array(Extent),
    Object(Extent),
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// In items or members.
    len: usize,
    tokens: usize,
}

pub(super) struct Tape<'a>(Vec<Token<'a>>);

impl<'a> Tape<'a> {
    /// `None` for what is no JSON, and where an object has a name twice. A [`Value`] settles both.
    pub(super) fn parse(text: &'a [u8]) -> Option<Self> {
        let mut tape = Self(Vec::with_capacity(64));
        let mut reader = serde_json::Deserializer::from_str(str::from_utf8(text).ok()?);
        (&mut tape).deserialize(&mut reader).and_then(|()| reader.end()).ok().map(|()| tape)
    }

    pub(super) fn of(value: &'a Value) -> Self {
        let mut tape = Self(Vec::new());
        (&mut tape).deserialize(value).expect("a value is JSON, and has each name once");
        tape
    }

    pub(super) fn root(&self) -> Json<'_> {
        Json(&self.0)
    }

    fn push<E>(&mut self, token: Token<'a>) -> Result<(), E> {
        self.0.push(token);
        Ok(())
    }

    /// Takes in a container, whose `next` adds one item or member until there is none. Returns its place.
    fn nest<E>(
        &mut self,
        token: fn(Extent) -> Token<'a>,
        mut next: impl FnMut(&mut Self) -> Result<Option<()>, E>,
    ) -> Result<usize, E> {
        let (place, mut len) = (self.0.len(), 0);
        self.0.push(Token::Null);
        while next(self)?.is_some() {
            len += 1;
        }
        self.0[place] = token(Extent { len, tokens: self.0.len() - place });
        Ok(place)
    }
}

/// The value that these tokens begin with.
#[derive(Clone, Copy)]
pub(super) struct Json<'a>(&'a [Token<'a>]);

impl<'a> Json<'a> {
    pub(super) fn token(self) -> &'a Token<'a> {
        &self.0[0]
    }

    /// How many items or members it has.
    pub(super) fn len(self) -> usize {
        self.extent().len
    }

    /// None unless it is an array.
    pub(super) fn items(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = Self(&self.0[1..]);
        let len = if let Token::Array(extent) = self.token() { extent.len } else { 0 };
        (0..len).map(move |_| rest.step())
    }

    /// None unless it is an object.
    pub(super) fn members(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let mut rest = Self(&self.0[1..]);
        let len = if let Token::Object(extent) = self.token() { extent.len } else { 0 };
        (0..len).map(move |_| match rest.step().token() {
            Token::String(name) => (&**name, rest.step()),
            _ => unreachable!("a member begins with its name"),
        })
    }

    pub(super) fn names(self) -> Names<'a> {
        if self.len() <= FEW_NAMES {
            return Names::Few(self);
        }
        let mut names: Vec<_> = self.members().map(|(name, _)| name).collect();
        names.sort_unstable();
        Names::Sorted(names)
    }

    pub(super) fn to_value(self) -> Value {
        match self.token() {
            Token::Null => Value::Null,
            Token::Bool(value) => Value::Bool(*value),
            Token::Number(number) => Value::Number(number.clone()),
            Token::String(text) => Value::from(&**text),
            Token::Array(_) => self.items().map(Self::to_value).collect(),
            Token::Object(_) => self.members().map(|(name, value)| (name, value.to_value())).collect(),
        }
    }

    fn extent(self) -> Extent {
        match self.token() {
            Token::Array(extent) | Token::Object(extent) => *extent,
            _ => Extent { len: 0, tokens: 1 },
        }
    }

    /// Returns this value, and moves on to the one after it.
    fn step(&mut self) -> Self {
        std::mem::replace(self, Self(&self.0[self.extent().tokens..]))
    }
}

/// Those of an object's members.
pub(super) enum Names<'a> {
    Few(Json<'a>),
    Sorted(Vec<&'a str>),
}

impl Names<'_> {
    pub(super) fn contains(&self, wanted: &str) -> bool {
        match self {
            Self::Few(object) => object.members().any(|(name, _)| name == wanted),
            Self::Sorted(names) => names.binary_search(&wanted).is_ok(),
        }
    }

    fn has_twins(&self) -> bool {
        match self {
            Self::Few(object) => {
                let mut later = object.members();
                std::iter::from_fn(|| later.next().map(|(name, _)| later.clone().any(|(it, _)| it == name)))
                    .any(|is_twin| is_twin)
            }
            Self::Sorted(names) => names.windows(2).any(|pair| pair[0] == pair[1]),
        }
    }
}

impl<'a> DeserializeSeed<'a> for &mut Tape<'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Tape<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Token::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.push(Token::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.push(Token::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.push(Token::Number(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.push(Number::from_f64(value).map_or(Token::Null, Token::Number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.push(Token::String(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.push(Token::String(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        self.nest(Token::Array, |tape| items.next_element_seed(tape)).map(drop)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<(), A::Error> {
        let place = self.nest(Token::Object, |tape| {
            members.next_key_seed(&mut *tape)?.map(|()| members.next_value_seed(tape)).transpose()
        })?;
        if Json(&self.0[place..]).names().has_twins() {
            Err(Error::custom("a name comes twice"))
        } else {
            Ok(())
        }
    }
}
