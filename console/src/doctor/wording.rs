//! Numbers, lists and names as they stand in a finding's sentences.

use std::fmt::Display;
use std::time::Duration;

use ottla_client::Member;

/// The most items that a sentence lists.
const LISTED: usize = 6;

/// "1 record", "2 records".
pub(super) fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let ending = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// "a", "a and b", "a, b, c, d, e, f and 3 more".
pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(LISTED).map(|item| item.to_string()).collect();
    let last = match items.count() {
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

/// "partition 2", "brokers 1 and 3".
pub(super) fn numbered(noun: &str, numbers: &[i32]) -> String {
    format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, list(numbers))
}

/// `partitions 1 and 2 of topic "orders"`.
pub(super) fn partitions_of(topic: &str, partitions: &[i32]) -> String {
    format!("{} of topic {topic:?}", numbered("partition", partitions))
}

pub(super) fn member(member: &Member) -> String {
    format!("{:?} at {}", member.client_id, member.host.trim_start_matches('/'))
}

/// Rounded down, in the largest unit of which there are two.
pub(super) fn time(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub(super) fn bytes(bytes: i64) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB", "PiB"].into_iter().zip(1..);
    let sizes = units.map(|(unit, power)| (bytes as f64 / 1024_f64.powi(power), unit));
    match sizes.take_while(|&(size, _)| size >= 1.0).last() {
        Some((size, unit)) => format!("{size:.1} {unit}"),
        None => format!("{bytes} B"),
    }
}

/// A name as one word of a command that the reader may paste into a shell.
pub(super) fn argument(name: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    if !name.is_empty() && !name.starts_with('-') && name.chars().all(is_plain) {
        name.to_owned()
    } else if name.starts_with('-') || name.contains(|it: char| it.is_control() || "'`\\".contains(it)) {
        "NAME".to_owned()
    } else {
        format!("'{name}'")
    }
}
