"""Three nodes that are each broker and voter. Their quorum is of the kind that can change."""

from contextlib import ExitStack

from harness.node import Node, ReservedPort
from harness.probe import Probe
from harness.waiting import wait_until

# The id of each first voter's metadata directory.
DIRECTORY_IDS = {
    1: "JEXY6aqzQY-32P5TStzaFg",
    2: "MvDxzVmcRsaTz33bUuRU6A",
    3: "07R5amHmR32VDA6jHkGbTA",
}

SETTINGS = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    # Leaders go back only when a test asks.
    "auto.leader.rebalance.enable": "false",
}


class Cluster(ExitStack):
    """Indexed by node id. It holds the nodes' ports until the `with` block ends."""

    def __init__(self, broker, processes):
        super().__init__()
        self._broker = broker
        self.nodes = [self._new_node(processes, node_id) for node_id in DIRECTORY_IDS]
        self.address = ",".join(node.address for node in self.nodes)
        self.controller_address = ",".join(node.controller_address for node in self.nodes)

    def __getitem__(self, node_id):
        return self.nodes[node_id - 1]

    def format(self):
        voters = ",".join(
            f"{node.id}@{node.controller_address}:{DIRECTORY_IDS[node.id]}" for node in self.nodes
        )
        for node in self.nodes:
            node.settings |= SETTINGS | self._bootstrap_setting()
            node.format("--initial-controllers", voters)

    def new_controller(self, processes, node_id):
        """A formatted node that is no broker, and not yet a voter."""
        node = self._new_node(processes, node_id)
        node.settings |= self._bootstrap_setting()
        node.settings["process.roles"] = "controller"
        node.settings["listeners"] = f"CONTROLLER://{node.controller_address}"
        node.settings.pop("ottla.schema.registry.listener", None)
        node.format("--no-initial-controllers")
        return node

    def make_whole(self):
        """Starts the nodes that are down, together, and waits until every replica is in sync."""
        down = [node for node in self.nodes if not node.is_running]
        for node in down:
            node.launch()
        for node in down:
            node.wait_until_serving()
        self._wait_for_all(self._is_whole, "every replica to be in sync")

    def wait_for_partition(self, topic, condition, what):
        """Waits until `condition` holds for the topic's first partition."""

        def holds(metadata):
            return topic in metadata.topics and condition(metadata.topics[topic].partitions[0])

        self._wait_for_all(holds, f"{what} in {topic}")

    def _wait_for_all(self, holds, what):
        # Each node learns of a change in its own time, and a tool may ask any of them.
        probes = [Probe(node.address) for node in self.nodes if node.is_running]
        wait_until(lambda: all(holds(probe.metadata()) for probe in probes), what)

    def _is_whole(self, metadata):
        return len(metadata.brokers) == len(self.nodes) and all(
            sorted(partition.isrs) == sorted(partition.replicas)
            for topic in metadata.topics.values()
            for partition in topic.partitions.values()
        )

    def _new_node(self, processes, node_id):
        ports = [self.enter_context(ReservedPort()) for _ in ("client", "controller")]
        return self.enter_context(Node(self._broker, processes, *ports, node_id).with_http())

    def _bootstrap_setting(self):
        return {"controller.quorum.bootstrap.servers": self.controller_address}
