//! A registered broker.

use std::fmt;

use ottla_protocol::{DirectoryId, NodeId};
use uuid::Uuid;

use super::ReplayError;
use crate::records::{self, FeatureRange, Registration};

#[derive(Clone, PartialEq, Eq)]
pub struct Broker {
    pub id: NodeId,
    /// The index of the entry that registered it, so each registration has a higher one.
    pub epoch: i64,
    /// Drawn anew each time the process starts.
    pub incarnation: Uuid,
    pub endpoints: Vec<Endpoint>,
    pub rack: Option<String>,
    pub log_dirs: Vec<DirectoryId>,
    /// A fenced broker leads nothing, and clients are not told of it.
    pub fenced: bool,
    /// It has begun to stop, so it is given nothing more to lead and joins no in-sync set.
    pub shutting_down: bool,
    /// The secret by which this process proves itself to other brokers. Compare it with [`Self::has_token`].
    pub token: u128,
    pub features: Vec<FeatureRange>,
}

impl Broker {
    /// Whether it may be made a leader, or join an in-sync set.
    pub fn is_available(&self) -> bool {
        !self.fenced && !self.shutting_down
    }

    /// Takes the same time however much of the token is right.
    pub fn has_token(&self, token: u128) -> bool {
        std::hint::black_box(self.token ^ token) == 0
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broker")
            .field("registration", &Registration::from(self))
            .field("fenced", &self.fenced)
            .field("shutting_down", &self.shutting_down)
            .finish()
    }
}

/// Where clients of one listener reach a broker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub listener: String,
    pub host: String,
    pub port: u16,
}

impl TryFrom<&Registration> for Broker {
    type Error = ReplayError;

    fn try_from(record: &Registration) -> Result<Self, ReplayError> {
        Ok(Self {
            id: NodeId(record.broker),
            epoch: record.epoch,
            incarnation: record.incarnation.into(),
            endpoints: record.endpoints.iter().map(Endpoint::try_from).collect::<Result<_, _>>()?,
            rack: record.rack.clone(),
            log_dirs: record.log_dirs.iter().map(|&id| DirectoryId(id.into())).collect(),
            fenced: true,
            shutting_down: false,
            token: record.token.into(),
            features: record.features.clone(),
        })
    }
}

impl From<&Broker> for Registration {
    fn from(broker: &Broker) -> Self {
        Self {
            broker: broker.id.0,
            epoch: broker.epoch,
            incarnation: broker.incarnation.into(),
            endpoints: broker.endpoints.iter().map(records::Endpoint::from).collect(),
            rack: broker.rack.clone(),
            log_dirs: broker.log_dirs.iter().map(|id| id.0.into()).collect(),
            token: broker.token.into(),
            features: broker.features.clone(),
        }
    }
}

impl TryFrom<&records::Endpoint> for Endpoint {
    type Error = ReplayError;

    fn try_from(record: &records::Endpoint) -> Result<Self, ReplayError> {
        let port = record.port.try_into().map_err(|_| ReplayError::OutOfRange("port"))?;
        Ok(Self { listener: record.listener.clone(), host: record.host.clone(), port })
    }
}

impl From<&Endpoint> for records::Endpoint {
    fn from(endpoint: &Endpoint) -> Self {
        Self { listener: endpoint.listener.clone(), host: endpoint.host.clone(), port: endpoint.port.into() }
    }
}
