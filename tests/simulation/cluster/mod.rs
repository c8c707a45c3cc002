//! The nodes and the clients of one run, and the loop that gives them their turns.

mod files;
mod node;
pub(crate) mod shape;

use std::sync::Arc;
use std::time::Duration;

use ottla_cluster::folders::InitialQuorum;
use ottla_protocol::DirectoryId;

pub(crate) use self::node::{Blow, Doom, Node};
use self::shape::{CONTROLLER_PORT, QuorumSetup, Shape, host_name};
use crate::checker::Replica;
use crate::clients::{self, Board, Chore};
use crate::world::{self, HostId, Process, Time};

/// What went wrong in a run, in words.
pub(crate) type Failure = String;

pub(crate) struct Cluster {
    /// By id.
    pub nodes: Vec<Node>,
    pub board: Arc<Board>,
    pub client_host: HostId,
    clients: Process,
}

impl Cluster {
    pub(crate) fn new(shape: Shape) -> Self {
        let listed = initial_controllers(&shape);
        let first_quorum = |id| match shape.quorum_setup {
            QuorumSetup::Static => None,
            QuorumSetup::Listed if shape.controllers.contains(&id) => {
                Some(InitialQuorum::Listed(listed.clone()))
            }
            QuorumSetup::Grown if id == shape.controllers[0] => Some(InitialQuorum::Standalone),
            _ => Some(InitialQuorum::Joining),
        };
        let nodes = shape.nodes().into_iter().map(|id| Node::new(id, &shape, first_quorum(id))).collect();
        let client_host = world::with(|world| world.add_host("clients".to_owned()));
        let (board, clients) = (Arc::new(Board::new(shape)), Process::new(client_host));
        clients::start(&clients, &board);
        let cluster = Self { nodes, board, client_host, clients };
        cluster.want_all_voters();
        cluster
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.board.shape
    }

    pub(crate) fn node(&mut self, id: i32) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    pub(crate) fn replica(&self, node: i32, folder: &str) -> Replica {
        let segments = files::segments(&self.nodes[node as usize].disk, &self.shape().log_dirs(), folder);
        Replica { node, segments }
    }

    pub(crate) fn order(&self, chore: Chore) {
        clients::order(&self.clients, &self.board, chore);
    }

    /// Has the operator make every controller a voter, with the disk that it has now.
    pub(crate) fn want_all_voters(&self) {
        let controllers = self.nodes.iter().filter(|node| self.shape().controllers.contains(&node.id));
        self.board.notes().wanted_voters = controllers.map(|node| (node.id, node.directory)).collect();
    }

    pub(crate) fn run_for(&mut self, duration: Duration) -> Result<(), Failure> {
        self.run_until(world::now() + duration, |_| false)
    }

    /// Runs until a deadline, or until a condition holds.
    pub(crate) fn run_until(&mut self, deadline: Time, holds: impl Fn(&Self) -> bool) -> Result<(), Failure> {
        while !holds(self) {
            let now = world::now();
            let next_change = self.nodes.iter().filter_map(Node::next_change).min();
            if next_change.is_some_and(|change| change <= now) {
                self.nodes.iter_mut().for_each(|node| node.supervise(now, &mut self.board.history()));
            } else if let Some(host) = world::with(|world| world.take_woken()) {
                self.run(host)?;
            } else if now < deadline {
                world::with(|world| world.advance(next_change.unwrap_or(deadline).min(deadline)));
            } else {
                break;
            }
        }
        Ok(())
    }

    fn run(&mut self, host: HostId) -> Result<(), Failure> {
        match self.nodes.iter_mut().find(|node| node.host == host) {
            Some(node) => node.run(),
            None => self.clients.run().map_err(|panic| format!("A client {panic}")),
        }
    }
}

fn initial_controllers(shape: &Shape) -> String {
    let mut rng = world::rng();
    let voters = shape.controllers.iter().map(|&id| {
        format!("{id}@{}:{CONTROLLER_PORT}:{}", host_name(id), DirectoryId::random(|| rng.u128(..)))
    });
    voters.collect::<Vec<_>>().join(",")
}
