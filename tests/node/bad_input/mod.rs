//! Input that no working client sends. It is refused, the log says why, and other clients notice nothing.

mod crowds;
mod frames;
mod impostors;
mod json;
mod memory;

use crate::client::*;
use crate::fixture::Node;

const CLOSING: &str = "Closing the connection from ";
const MIB: usize = 1 << 20;

/// A client that was connected before the trouble began.
struct Bystander {
    client: Client,
    partition: Partition,
}

impl Bystander {
    fn on(node: &Node) -> Self {
        let mut client = node.client();
        Self { partition: client.new_partition(&[]), client }
    }

    #[track_caller]
    fn assert_is_served(&mut self) {
        let offset = self.client.write(&self.partition, &["still here"]);
        assert_eq!(self.client.fetch(&self.partition, offset).values(), ["still here"]);
    }
}

/// A node that dies if it ever asks for more memory than its budgets explain.
fn capped(settings: &[(&str, &str)]) -> Node {
    let mut node = Node::unformatted();
    // Each thread's stack counts too.
    node.set(&[("num.network.threads", "2")]);
    node.set(settings);
    node.limit_memory(512 * MIB);
    node.format();
    node.start();
    node
}
