//! Lengths of time on the command line.

use std::time::Duration;

use jiff::SignedDuration;

const LONGEST: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn parse(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok().and_then(|it| Duration::try_from(it).ok());
    duration
        .filter(|it| !it.is_zero() && *it <= LONGEST)
        .ok_or("give up to 24h with a unit, as in 500ms, 30s or 2m")
}
