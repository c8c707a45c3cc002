//! A place in a partition, as `consume` and `group seek` take it.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use ottla_client::Position;

/// A smaller count of milliseconds would be before March 1973, so it is one of seconds.
const MAX_SECONDS: i64 = 100_000_000_000;

pub(crate) fn parse(text: &str) -> Result<Position, String> {
    match (text, text.parse::<i64>()) {
        ("start" | "earliest" | "beginning", _) => Ok(Position::Start),
        ("end" | "latest", _) => Ok(Position::End),
        (_, Ok(number)) if text.starts_with('-') => Ok(Position::Last(number.saturating_neg())),
        (_, Ok(offset)) if !text.starts_with('+') => Ok(Position::Offset(offset)),
        _ => text.strip_prefix('@').and_then(time).map(Position::Time).ok_or_else(|| {
            "use start, end, an offset, -N for the last N, or a time such as @-15m, @2026-03-01T09:00 or @1772355600000"
                .to_owned()
        }),
    }
}

/// In milliseconds since 1970. Without a zone it is local.
fn time(text: &str) -> Option<i64> {
    if text.starts_with('-') {
        let back = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        return Some(Timestamp::now().checked_add(back).ok()?.as_millisecond());
    }
    if let Ok(number) = text.parse::<i64>() {
        return Some(if number < MAX_SECONDS { number * 1000 } else { number });
    }
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse::<Timestamp>().ok().or_else(local).map(Timestamp::as_millisecond)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notation_names_its_place() {
        let march = Position::Time(1_772_355_600_000);
        let texts = ["start", "end", "7", "-7", "@1772355600", "@1772355600000", "@2026-03-01T10:00+01:00"];
        let positions =
            [Position::Start, Position::End, Position::Offset(7), Position::Last(7), march, march, march];
        assert_eq!(texts.map(|text| parse(text).unwrap()), positions);
    }

    #[test]
    fn a_span_counts_back_from_now() {
        let before = Timestamp::now().as_millisecond();
        let then = time("-1d2h").unwrap() + 26 * 3_600_000;
        assert!((before..=Timestamp::now().as_millisecond()).contains(&then));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "soon", "+3", "@", "@-5", "@-3 months", "@2026-13-01", "2026-03-01"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
