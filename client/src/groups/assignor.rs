//! The range assignor, which every Kafka client has, and a member's subscription.

use std::collections::BTreeMap;

use bytes::{BufMut, Bytes, BytesMut};
use ottla_protocol::wire::NamedPartitions;

pub(super) const NAME: &str = "range";
/// Of both payloads. A group on the newer protocol takes no classic member with an older one.
pub(super) const VERSION: i16 = 3;

/// How many partitions each topic has.
pub(super) type Counts = BTreeMap<String, usize>;

/// Of a member that gives up all its partitions before it joins. The names are those of topics, and so short.
pub(super) fn subscription(topics: &[String]) -> Bytes {
    let mut out = BytesMut::new();
    out.put_i16(VERSION);
    out.put_i32(topics.len() as i32);
    for topic in topics {
        out.put_i16(topic.len() as i16);
        out.put_slice(topic.as_bytes());
    }
    let (no_user_data, no_partitions, no_generation, no_rack) = (-1, 0, -1, -1);
    out.put_i32(no_user_data);
    out.put_i32(no_partitions);
    out.put_i32(no_generation);
    out.put_i16(no_rack);
    out.freeze()
}

/// Cuts each topic into one run of partitions for each of its subscribers. The result is in the members' order.
pub(super) fn assign(subscriptions: &[Vec<String>], counts: &Counts) -> Vec<NamedPartitions> {
    let mut assignments = vec![NamedPartitions::new(); subscriptions.len()];
    for (topic, &count) in counts {
        let readers: Vec<_> =
            (0..subscriptions.len()).filter(|&it| subscriptions[it].contains(topic)).collect();
        let mut indexes = 0..count as i32;
        for (place, &reader) in readers.iter().enumerate().take(count) {
            let share = indexes.len().div_ceil(readers.len() - place);
            assignments[reader].push((topic.clone(), indexes.by_ref().take(share).collect()));
        }
    }
    assignments
}

#[cfg(test)]
mod tests {
    use ottla_protocol::wire::ConsumerSubscription;

    use super::*;

    #[test]
    fn each_partition_goes_to_one_subscriber_of_its_topic() {
        let (a, b) = ("a".to_owned(), "b".to_owned());
        let subscriptions =
            [vec![a.clone(), b.clone()], vec![a.clone(), b.clone()], vec!["missing".to_owned()]];

        let assigned = assign(&subscriptions, &Counts::from([(a.clone(), 5), (b.clone(), 1)]));

        assert_eq!(assigned, [vec![(a.clone(), vec![0, 1, 2]), (b, vec![0])], vec![(a, vec![3, 4])], vec![]]);
    }

    #[test]
    fn a_coordinator_can_read_the_subscription() {
        let topics = vec!["orders".to_owned()];
        let read = ConsumerSubscription::read(&subscription(&topics));
        assert_eq!(
            read,
            Some(ConsumerSubscription { version: VERSION, topics, owned: Vec::new(), rack: None })
        );
    }
}
