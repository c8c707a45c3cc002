//! Reads and moves a share group's offsets. The codec lacks the version of the answer that has the lag.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::{AlterShareGroupOffsetsRequest, DescribeShareGroupOffsetsRequest};

use super::check;
use super::commits::{Offsets, check_change};
use super::lag::{Standing, Standings};
use crate::client::Delivery;
use crate::connection::malformed;
use crate::offsets::known;
use crate::partition::{by_topic, wire};
use crate::{Client, Result, TopicPartition};

const WITH_LAG: i16 = 1;
const TOPIC_ID_BYTES: usize = 16;

impl Client {
    pub(super) async fn fetch_share_offsets(
        &self,
        node: i32,
        groups: &[String],
    ) -> Result<BTreeMap<String, Result<Standings>>> {
        if groups.is_empty() {
            return Ok(BTreeMap::new());
        }
        let group = |name: &String| {
            DescribeShareGroupOffsetsRequestGroup::default().with_group_id(wire(name)).with_topics(None)
        };
        let request =
            DescribeShareGroupOffsetsRequest::default().with_groups(groups.iter().map(group).collect());
        let how = Delivery { node: Some(node), newest: WITH_LAG, wait: Duration::ZERO };
        let answer = self.deliver(how, |_| request).await?;
        let groups = Body { rest: answer.body, version: answer.version }.groups();
        groups.map(BTreeMap::from_iter).ok_or_else(|| malformed(&answer.peer, "it is cut short"))
    }

    pub(super) async fn alter_share_offsets(&self, node: i32, group: &str, offsets: Offsets) -> Result<()> {
        let partition = |(index, offset)| {
            AlterShareGroupOffsetsRequestPartition::default()
                .with_partition_index(index)
                .with_start_offset(offset)
        };
        let topics = by_topic(offsets).into_iter().map(|(name, partitions)| {
            let partitions = partitions.into_iter().map(partition).collect();
            AlterShareGroupOffsetsRequestTopic::default().with_topic_name(name).with_partitions(partitions)
        });
        let request =
            AlterShareGroupOffsetsRequest::default().with_group_id(wire(group)).with_topics(topics.collect());
        let response = self.send(node, &request).await?;
        check(response.error_code, group)?;
        for topic in response.responses {
            for partition in &topic.partitions {
                let id = TopicPartition::new(topic.topic_name.as_str(), partition.partition_index);
                check_change(partition.error_code, group, &id)?;
            }
        }
        Ok(())
    }
}

/// An answer to DescribeShareGroupOffsets. Each method gives `None` if it ends too soon.
struct Body {
    rest: Bytes,
    version: i16,
}

impl Body {
    fn groups(&mut self) -> Option<Vec<(String, Result<Standings>)>> {
        let _throttle_time = self.rest.try_get_i32().ok()?;
        self.array(|body| {
            let (name, topics) = (body.text()?, body.array(Self::topic)?);
            let standings = check(body.error_code()?, &name).map(|()| topics.into_iter().flatten().collect());
            Some((name, standings))
        })
    }

    fn topic(&mut self) -> Option<Standings> {
        let name = self.text()?;
        self.take(TOPIC_ID_BYTES)?;
        let partitions = self.array(Self::partition)?.into_iter();
        Some(partitions.filter_map(|(index, it)| Some((TopicPartition::new(&name, index), it?))).collect())
    }

    fn partition(&mut self) -> Option<(i32, Option<Standing>)> {
        let (index, offset) = (self.rest.try_get_i32().ok()?, self.rest.try_get_i64().ok()?);
        let _leader_epoch = self.rest.try_get_i32().ok()?;
        let lag = if self.version >= WITH_LAG { known(self.rest.try_get_i64().ok()?) } else { None };
        let is_known = self.error_code()? == 0 && offset >= 0;
        Some((index, is_known.then_some(Standing { offset, lag })))
    }

    fn error_code(&mut self) -> Option<i16> {
        let code = self.rest.try_get_i16().ok()?;
        let _message = self.text()?;
        Some(code)
    }

    /// Of structs, each of which ends in tagged fields.
    fn array<T>(&mut self, element: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.varint()?.saturating_sub(1);
        (0..count).map(|_| element(self).filter(|_| self.skip_tagged_fields().is_some())).collect()
    }

    fn skip_tagged_fields(&mut self) -> Option<()> {
        (0..self.varint()?).try_for_each(|_| {
            let (_tag, len) = (self.varint()?, self.varint()?);
            self.take(len).map(drop)
        })
    }

    fn text(&mut self) -> Option<String> {
        let len = self.varint()?.saturating_sub(1);
        Some(String::from_utf8_lossy(&self.take(len)?).into_owned())
    }

    fn take(&mut self, len: usize) -> Option<Bytes> {
        (len <= self.rest.len()).then(|| self.rest.split_to(len))
    }

    fn varint(&mut self) -> Option<usize> {
        let len = self.rest.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        Some(self.take(len)?.iter().rev().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)))
    }
}
