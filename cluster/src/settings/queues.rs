//! A share group's settings as its partitions use them.

use std::time::Duration;

use super::alter::AlterError;
use super::layers::{Layers, Overrides, View};
use super::setting::items;
use super::table::group::*;
use super::table::queues::{
    DEAD_LETTER_AUTO_CREATE, DEAD_LETTER_PREFIX, MAX_SHARE_SESSIONS, WRITE_TIMEOUT_MS,
};
use crate::image::check_topic_name;

/// The brokers' part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueLimits {
    pub max_sessions: usize,
    pub write_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeliveryRules {
    pub lock_duration: Duration,
    pub max_deliveries: i16,
    pub max_locks: i64,
    pub may_renew: bool,
    pub reads_committed: bool,
    pub has_dead_letters: bool,
}

/// Where a group starts in a partition that is new to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetReset {
    Earliest,
    Latest,
    Ago(Duration),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetterSettings {
    pub topic: String,
    required_prefix: String,
    pub creates_topic: bool,
    pub copies_records: bool,
    /// Empty for every topic.
    sources: Vec<String>,
    /// Who changed these settings last, in the broker's own notation.
    pub set_by: String,
}

impl Layers<'_> {
    pub fn delivery_rules(&self, own: &Overrides) -> DeliveryRules {
        let view = self.of_group(own);
        DeliveryRules {
            lock_duration: Duration::from_millis(view.bounded(&SHARE_LOCK_DURATION_MS)),
            max_deliveries: view.bounded(&SHARE_DELIVERY_COUNT_LIMIT),
            max_locks: view.bounded(&SHARE_MAX_RECORD_LOCKS),
            may_renew: view.flag(&SHARE_RENEW_ENABLE),
            reads_committed: view.text(&SHARE_ISOLATION_LEVEL) == "read_committed",
            has_dead_letters: !view.text(&DEAD_LETTER_TOPIC).is_empty(),
        }
    }

    pub fn offset_reset(&self, own: &Overrides) -> OffsetReset {
        OffsetReset::parse(self.of_group(own).text(&SHARE_AUTO_OFFSET_RESET)).unwrap_or(OffsetReset::Latest)
    }

    pub fn dead_letter_settings(&self, own: &Overrides) -> Option<DeadLetterSettings> {
        let (view, broker) = (self.of_group(own), self.of_broker());
        let topic = Some(view.text(&DEAD_LETTER_TOPIC)).filter(|topic| !topic.is_empty())?;
        Some(DeadLetterSettings {
            topic: topic.to_owned(),
            required_prefix: broker.text(&DEAD_LETTER_PREFIX).to_owned(),
            creates_topic: broker.flag(&DEAD_LETTER_AUTO_CREATE),
            copies_records: view.flag(&DEAD_LETTER_COPY_RECORD),
            sources: items(view.text(&DEAD_LETTER_SOURCES)).map(str::to_owned).collect(),
            set_by: view.text(&DEAD_LETTER_SET_BY).to_owned(),
        })
    }

    pub(super) fn check_queue(&self, own: &Overrides) -> Result<(), AlterError> {
        if OffsetReset::parse(self.of_group(own).text(&SHARE_AUTO_OFFSET_RESET)).is_none() {
            let problem = "give earliest, latest, or a time to go back, such as by_duration:P1DT2H30M";
            return Err(AlterError::unusable(&SHARE_AUTO_OFFSET_RESET, problem.to_owned()));
        }
        let checked = self.dead_letter_settings(own).map_or(Ok(()), |settings| settings.check_name());
        checked.map_err(|problem| AlterError::unusable(&DEAD_LETTER_TOPIC, problem))
    }
}

impl QueueLimits {
    pub(super) fn read(view: View<'_>) -> Self {
        Self {
            max_sessions: view.number(&MAX_SHARE_SESSIONS),
            write_timeout: view.duration(&WRITE_TIMEOUT_MS),
        }
    }
}

impl DeadLetterSettings {
    pub const TOPIC: &str = DEAD_LETTER_TOPIC.name;
    pub const COPY_RECORD: &str = DEAD_LETTER_COPY_RECORD.name;
    pub const SOURCES: &str = DEAD_LETTER_SOURCES.name;
    pub const SET_BY: &str = DEAD_LETTER_SET_BY.name;

    /// A letter about a letter would come back to the group that gave it up, without end.
    pub fn covers(&self, source: &str) -> bool {
        source != self.topic && (self.sources.is_empty() || self.sources.iter().any(|topic| topic == source))
    }

    /// Tells what is wrong with the topic's name.
    pub fn check_name(&self) -> Result<(), String> {
        check_topic_name(&self.topic).map_err(|error| error.to_string())?;
        if self.topic.starts_with("__") {
            return Err("names that start with two underscores are for internal topics".to_owned());
        }
        if !self.topic.starts_with(&self.required_prefix) {
            return Err(format!(
                "the name must start with {:?} ({})",
                self.required_prefix, DEAD_LETTER_PREFIX.name
            ));
        }
        Ok(())
    }
}

impl OffsetReset {
    fn parse(text: &str) -> Option<Self> {
        match text {
            "earliest" => Some(Self::Earliest),
            "latest" => Some(Self::Latest),
            _ => iso_duration(&text.strip_prefix("by_duration:")?.to_ascii_uppercase()).map(Self::Ago),
        }
    }
}

/// Reads `PnDTnHnMn.nS`, of which any parts but all may be missing.
fn iso_duration(text: &str) -> Option<Duration> {
    let parts = text.strip_prefix('P').filter(|parts| !parts.is_empty() && !parts.ends_with('T'))?;
    let (days, time) = parts.split_once('T').unwrap_or((parts, ""));
    let seconds =
        seconds_in(days, &[('D', 86_400)])? + seconds_in(time, &[('H', 3600), ('M', 60), ('S', 1)])?;
    Duration::try_from_secs_f64(seconds).ok()
}

fn seconds_in(mut text: &str, units: &[(char, u32)]) -> Option<f64> {
    let mut seconds = 0.0;
    for &(unit, scale) in units {
        let Some((number, rest)) = text.split_once(unit) else { continue };
        let is_plain = number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' && unit == 'S');
        seconds += number.parse::<f64>().ok().filter(|_| is_plain)? * f64::from(scale);
        text = rest;
    }
    text.is_empty().then_some(seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_to_go_back_is_written_as_in_java() {
        let parse = |text| OffsetReset::parse(&format!("by_duration:{text}"));
        for (text, millis) in
            [("PT0S", 0), ("P2D", 172_800_000), ("pt1h30m", 5_400_000), ("P1DT1.5S", 86_401_500)]
        {
            assert_eq!(parse(text), Some(OffsetReset::Ago(Duration::from_millis(millis))), "{text}");
        }
        for text in ["", "P", "PT", "P1DT", "1H", "P1H", "PT-1S", "PT1.5H", "PT1S1M", "PTS", "PT1E9S", "P1W"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
