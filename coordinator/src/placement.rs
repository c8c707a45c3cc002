//! Where a key's state lives.

/// The partition of an internal topic that holds a key. Tools work this out for themselves, so it has
/// to be Kafka's choice: Java's hash of the id, made non-negative.
pub fn shard_of(key: &str, partitions: usize) -> i32 {
    let hash = key.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let partitions = i32::try_from(partitions).unwrap_or(i32::MAX).max(1);
    hash.checked_abs().unwrap_or(0) % partitions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_lives_where_kafka_would_put_it() {
        assert_eq!(shard_of("", 50), 0);
        assert_eq!(shard_of("test", 50), 48);
        assert_eq!(shard_of("my-group", 50), 12, "a negative hash");
        assert_eq!(shard_of("polygenelubricants", 50), 0, "the hash with no absolute value");
        assert_eq!(shard_of("🦦", 50), 40, "two UTF-16 units");
    }
}
