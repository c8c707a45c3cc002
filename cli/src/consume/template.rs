//! The layout of a printed record, as `--format` gives it.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Template(pub Vec<Piece>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Literal(char),
    Topic,
    Partition,
    Offset,
    Time,
    Millis,
    Key,
    Value,
    Headers,
}

impl Template {
    /// A line with the value last.
    pub(super) fn columns(with_headers: bool, with_key: bool) -> Self {
        let before = [(with_headers, Piece::Headers), (with_key, Piece::Key)].into_iter();
        let before =
            before.filter(|(is_wanted, _)| *is_wanted).flat_map(|(_, piece)| [piece, Piece::Literal('\t')]);
        Self(before.chain([Piece::Value, Piece::Literal('\n')]).collect())
    }
}

impl FromStr for Template {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut chars = text.chars();
        let pieces = std::iter::from_fn(|| {
            Some(match chars.next()? {
                '%' => field(chars.next()).ok_or("% must be followed by t, p, o, d, m, k, v, h or %"),
                '\\' => {
                    escaped(chars.next()).map(Piece::Literal).ok_or(r"\ must be followed by n, t, r, 0 or \")
                }
                other => Ok(Piece::Literal(other)),
            })
        });
        pieces.collect::<Result<_, _>>().map(Self)
    }
}

fn field(letter: Option<char>) -> Option<Piece> {
    Some(match letter? {
        't' => Piece::Topic,
        'p' => Piece::Partition,
        'o' => Piece::Offset,
        'd' => Piece::Time,
        'm' => Piece::Millis,
        'k' => Piece::Key,
        'v' => Piece::Value,
        'h' => Piece::Headers,
        '%' => Piece::Literal('%'),
        _ => return None,
    })
}

fn escaped(letter: Option<char>) -> Option<char> {
    Some(match letter? {
        'n' => '\n',
        't' => '\t',
        'r' => '\r',
        '0' => '\0',
        '\\' => '\\',
        _ => return None,
    })
}
