//! Who votes in a new quorum, from Kafka's several ways to say it.

use ottla_protocol::{DirectoryId, NodeId};

use super::FolderError;
use crate::quorum::{MAX_MEMBERS, Member, Membership, Replica, Role};
use crate::settings::{Address, NodeSettings};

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

/// The voters that a node is formatted with. One that is to join a quorum has none.
pub(super) struct FirstVoters(Membership);

impl FirstVoters {
    pub(super) fn choose(settings: &NodeSettings, flag: Option<&InitialQuorum>) -> Result<Self, FolderError> {
        let listed = settings.static_voters.iter().map(|(&node, address)| voter(node, address.clone(), None));
        let knows_others = !settings.bootstrap_servers.is_empty()
            || settings.static_voters.keys().any(|&node| node != settings.node_id);
        let members = match (flag, settings.static_voters.is_empty()) {
            (None, true) if settings.is_controller() => return Err(FolderError::NoQuorum),
            (None, true) | (Some(InitialQuorum::Joining), _) if !knows_others => {
                return Err(FolderError::NothingToJoin);
            }
            (None, _) => listed.collect(),
            // Even if the settings list voters: a majority of them with empty logs would found a second quorum.
            (Some(InitialQuorum::Joining), _) => Vec::new(),
            (Some(_), false) => return Err(FolderError::TwoQuorums),
            (Some(InitialQuorum::Standalone), true) => {
                let own = settings.controller_advertised.as_ref().ok_or(FolderError::NotAController)?;
                vec![voter(settings.node_id, Address { host: own.host.clone(), port: own.port }, None)]
            }
            (Some(InitialQuorum::Listed(list)), true) => list
                .split(',')
                .map(|text| parse(text.trim()).ok_or_else(|| FolderError::InitialController(text.into())))
                .collect::<Result<_, _>>()?,
        };
        let membership = Membership { founder: 0, members };
        if !membership.is_sound() {
            Err(FolderError::Voters { max: MAX_MEMBERS })
        } else if membership.seat(settings.node_id).is_some() && !settings.is_controller() {
            Err(FolderError::NotAController)
        } else {
            Ok(Self(membership))
        }
    }

    /// The id for a node's metadata folder, if the operator chose one.
    pub(super) fn directory_of(&self, node: NodeId) -> Option<DirectoryId> {
        let directory = DirectoryId(self.0.seat(node)?.replica.directory.into());
        (!directory.0.is_nil()).then_some(directory)
    }

    /// A sole voter has nobody to agree with, so its quorum is founded at once.
    pub(super) fn for_log_of(&self, owner: Replica) -> Membership {
        match self.0.members.as_slice() {
            [only] if only.replica.node == owner.node => {
                Membership { founder: owner.stamp, members: vec![Member { replica: owner, ..only.clone() }] }
            }
            _ => self.0.clone(),
        }
    }
}

fn voter(node: NodeId, address: Address, directory: Option<DirectoryId>) -> Member {
    let replica = Replica { node: node.0, directory: directory.unwrap_or_default().0.into(), stamp: 0 };
    Member::new(replica, Role::Voter, address)
}

fn parse(text: &str) -> Option<Member> {
    let (node, rest) = text.split_once('@')?;
    let (address, directory) = rest.rsplit_once(':')?;
    Some(voter(NodeId(node.parse().ok()?), Address::parse(address)?, Some(directory.parse().ok()?)))
}
