//! Who votes in a new quorum, from Kafka's several ways to say it.

use ottla_protocol::{DirectoryId, NodeId};

use super::FolderError;
use crate::quorum::Member;
use crate::settings::NodeSettings;

/// The quorum flag of `storage format`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InitialQuorum {
    /// `--standalone`
    Standalone,
    /// `--no-initial-controllers`
    Joining,
    /// `--initial-controllers`, as typed.
    Listed(String),
}

pub(super) struct FirstVoter {
    node: NodeId,
    host: String,
    port: u16,
    /// The id for its metadata folder, if the operator chose one.
    pub directory: Option<DirectoryId>,
}

impl FirstVoter {
    pub(super) fn choose(settings: &NodeSettings, flag: Option<&InitialQuorum>) -> Result<Self, FolderError> {
        match <[Self; 1]>::try_from(Self::all(settings, flag)?) {
            Ok([voter]) if voter.node == settings.node_id => Ok(voter),
            _ => Err(FolderError::NotSoleVoter(settings.node_id)),
        }
    }

    pub(super) fn to_member(&self, directory: DirectoryId) -> Member {
        Member {
            node: self.node.0,
            directory: directory.0.into(),
            host: self.host.clone(),
            port: self.port.into(),
        }
    }

    fn all(settings: &NodeSettings, flag: Option<&InitialQuorum>) -> Result<Vec<Self>, FolderError> {
        let at = |node, host: &str, port| Self { node, host: host.to_owned(), port, directory: None };
        match (flag, settings.static_voters.as_slice()) {
            (None, []) => Err(FolderError::NoQuorum),
            (None | Some(InitialQuorum::Joining), voters) => {
                Ok(voters.iter().map(|(node, host, port)| at(*node, host, *port)).collect())
            }
            (Some(InitialQuorum::Standalone), []) => {
                let listener = settings.controller_listeners.first();
                let (host, port) = listener.map_or(("", 0), |listener| (&listener.host, listener.port));
                Ok(vec![at(settings.node_id, host, port)])
            }
            (Some(InitialQuorum::Listed(list)), []) => list
                .split(',')
                .map(|text| {
                    Self::parse(text.trim()).ok_or_else(|| FolderError::InitialController(text.into()))
                })
                .collect(),
            (Some(_), [_, ..]) => Err(FolderError::TwoQuorums),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let (node, rest) = text.split_once('@')?;
        let (address, directory) = rest.rsplit_once(':')?;
        let (host, port) = address.rsplit_once(':')?;
        Some(Self {
            node: NodeId(node.parse().ok()?),
            host: host.trim_matches(['[', ']']).to_owned(),
            port: port.parse().ok()?,
            directory: Some(directory.parse().ok()?),
        })
    }
}
