//! The controllers, and the brokers that are registered with them but do not serve.

use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
use kafka_protocol::messages::{DescribeClusterRequest, DescribeQuorumRequest, TopicName};
use serde::Serialize;

use crate::{Broker, Client, Error, Result};

const METADATA_LOG: &str = "__cluster_metadata";
const FIRST_WITH_FENCED_BROKERS: i16 = 2;

#[derive(Clone, Debug, Serialize)]
pub struct Quorum {
    /// The active controller.
    pub leader: i32,
    pub epoch: i32,
    pub voters: Vec<Voter>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Voter {
    pub id: i32,
    /// How long ago it last had all that the leader had. `None` if it never did under this leader.
    pub behind_ms: Option<i64>,
}

impl Client {
    pub async fn quorum(&self) -> Result<Quorum> {
        let log = TopicData::default()
            .with_topic_name(TopicName(METADATA_LOG.into()))
            .with_partitions(vec![PartitionData::default()]);
        let request = DescribeQuorumRequest::default().with_topics(vec![log]);
        let describe = || async {
            let response = self.send_any(&request).await?;
            Error::check(response.error_code, response.error_message.as_ref(), "the quorum")?;
            let log = response.topics.into_iter().flat_map(|it| it.partitions).next();
            let log =
                log.ok_or_else(|| Error::Invalid("the broker's answer describes no quorum".to_owned()))?;
            Error::check(log.error_code, log.error_message.as_ref(), "the quorum").map(|()| log)
        };
        let log = self.retrying(describe).await?;
        // The leader is caught up with itself at the moment of its answer, by its own clock.
        let now = log.current_voters.iter().map(|it| it.last_caught_up_timestamp).max().unwrap_or(0);
        let voters = log.current_voters.iter().map(|it| Voter {
            id: it.replica_id.0,
            behind_ms: Some(it.last_caught_up_timestamp).filter(|&time| time >= 0).map(|time| now - time),
        });
        Ok(Quorum { leader: log.leader_id.0, epoch: log.leader_epoch, voters: voters.collect() })
    }

    /// Those that have stopped or failed, or are still starting. Kafka tells of them from 4.0.
    pub async fn fenced_brokers(&self) -> Result<Vec<Broker>> {
        let request = |version| {
            DescribeClusterRequest::default()
                .with_include_fenced_brokers(version >= FIRST_WITH_FENCED_BROKERS)
        };
        let response = self.retrying(|| self.send_with(None, request)).await?;
        Error::check(response.error_code, response.error_message.as_ref(), "the cluster")?;
        let fenced = response.brokers.into_iter().filter(|it| it.is_fenced).map(|it| Broker {
            id: it.broker_id.0,
            host: it.host.to_string(),
            port: it.port.try_into().unwrap_or(0),
            rack: it.rack.map(|rack| rack.to_string()),
        });
        Ok(fenced.collect())
    }
}
