//! Finds out whose transactions block the partitions that stayed blocked.

use std::collections::BTreeMap;

use ottla_client::{TopicPartition, Transaction};

use super::Survey;
use crate::doctor::observation::{Observation, OpenTransaction, Owner};

const OWNERS: &str = "Whose the open transactions are";

impl Survey {
    pub(super) async fn open_transactions(&mut self, seen: &Observation) -> Vec<OpenTransaction> {
        let blocked = seen
            .logs()
            .filter_map(|(topic, partition, log)| Some((topic.is_internal, partition, log.blocked_at?)));
        let mut blocked: Vec<_> = blocked.collect();
        if blocked.is_empty() {
            return Vec::new();
        }
        // A finding is about its first partition, which should be one that users know.
        blocked.sort();
        let partitions: Vec<_> = blocked.iter().map(|(_, partition, _)| partition.clone()).collect();
        let writes = self.gaps.take_each(OWNERS, self.client.open_writes(&partitions).await);
        let producer_ids: Vec<_> = writes.values().flatten().map(|it| it.producer_id).collect();
        let known = self.transactions_of(&producer_ids).await;

        let mut open = BTreeMap::<_, OpenTransaction>::new();
        for (_, partition, offset) in blocked {
            let write = writes.get(&partition).map(|all| all.iter().find(|it| it.first_offset <= offset));
            let (producer_id, owner) = match write {
                None => (None, Owner::Unseen),
                // It has just ended.
                Some(None) => continue,
                Some(Some(write)) => {
                    let owner = owner(known.get(&write.producer_id), &partition);
                    (
                        Some(write.producer_id),
                        owner.unwrap_or(Owner::Unknown { last_written: write.last_timestamp }),
                    )
                }
            };
            // A write that was left hanging is no part of its producer's present transaction.
            let key = (producer_id, matches!(owner, Owner::Known { .. }));
            let fresh = OpenTransaction { partitions: Vec::new(), producer_id, owner };
            open.entry(key).or_insert(fresh).partitions.push(partition);
        }
        open.into_values().collect()
    }

    async fn transactions_of(&mut self, producer_ids: &[i64]) -> BTreeMap<i64, Transaction> {
        let mut known = BTreeMap::new();
        for &broker in self.reachable.iter().filter(|_| !producer_ids.is_empty()) {
            let answer = self.client.retrying(|| self.client.transactions_of(broker, producer_ids)).await;
            known.extend(self.gaps.take(OWNERS, answer).into_iter().flatten().map(|it| (it.producer_id, it)));
        }
        known
    }
}

fn owner(transaction: Option<&Transaction>, partition: &TopicPartition) -> Option<Owner> {
    let Transaction { id, began, timeout, .. } =
        transaction.filter(|it| it.partitions.contains(partition))?;
    Some(Owner::Known { transactional_id: id.clone(), began: *began, timeout: *timeout })
}
