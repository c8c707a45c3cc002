"""One node of the broker under test, which keeps its folder and ports across restarts."""

import socket
from contextlib import contextmanager

from harness.broker import OTTLA

STARTED = "Kafka Server started"
CLUSTER_ID = "5L6g3nShT-eMCtK--X86sw"
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


class ReservedPort:
    """A free loopback port that the system gives to nobody else, even while the node is down.

    A socket that is bound but does not listen holds the port, and a server can still listen there.
    """

    def __init__(self):
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", 0))
        self.number = self._socket.getsockname()[1]
        self.address = f"127.0.0.1:{self.number}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()


class Node:
    """A broker and controller in one. `settings` may be changed before `format` or any `start`."""

    def __init__(self, broker, processes, client_port, controller_port, node_id=1):
        self.id = node_id
        self.address = client_port.address
        self.controller_address = controller_port.address
        self.log_dir = processes.folder / f"node-{node_id}"
        self.settings_file = self.log_dir.with_suffix(".properties")
        self.settings = {
            "process.roles": "broker,controller",
            "node.id": node_id,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller_port.address}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.bootstrap.servers": controller_port.address,
            "log.dirs": self.log_dir,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 3,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.consumer.min.heartbeat.interval.ms": 100,
            "group.consumer.heartbeat.interval.ms": 100,
            "group.consumer.assignment.interval.ms": 0,
            "log.cleaner.backoff.ms": 100,
        }
        self._broker = broker
        self._processes = processes
        self._runs = []

    @property
    def is_running(self):
        return any(run.is_running for run in self._runs)

    @property
    def log(self):
        """The lines that it has printed, over all its runs."""
        return [line for run in self._runs for line in run.output]

    @contextmanager
    def with_http(self):
        """Turns on Ottla's two HTTP listeners, and holds their ports."""
        with ReservedPort() as http, ReservedPort() as registry:
            self.http_address, self.registry_address = http.address, registry.address
            self.http_url, self.registry_url = (
                f"http://{http.address}",
                f"http://{registry.address}",
            )
            if self._broker is OTTLA:
                self.settings["ottla.http.listener"] = http.address
                self.settings["ottla.schema.registry.listener"] = registry.address
            yield self

    def format(self, *flags):
        arguments = ["format", "-t", CLUSTER_ID, "-c", self._write_settings(), *flags]
        self._processes.run("storage", self._broker.storage_command + arguments)

    def start(self):
        self.launch()
        self.wait_until_serving()

    def launch(self):
        command = [*self._broker.start_command, self._write_settings()]
        self._runs.append(self._processes.start(f"{self._broker.name}-{self.id}", command))

    def wait_until_serving(self):
        run = self._runs[-1]
        run.wait_for(lambda: any(STARTED in line for line in run.output), "its start")

    def stop(self):
        self._runs[-1].terminate(self._broker.status_after_sigterm)

    def kill(self):
        assert self.is_running, "the node had exited by itself"
        self._runs[-1].kill()

    def restart(self):
        self.stop()
        self.start()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def partition_files(self, topic, suffix, partition=0):
        return sorted((self.log_dir / f"{topic}-{partition}").glob(f"*{suffix}"))

    def _write_settings(self):
        return self._processes.write_properties(self.settings_file.stem, self.settings)


@contextmanager
def standalone(broker, processes, settings=None, node_id=1):
    """A formatted cluster of one node. It holds the node's ports until the `with` block ends."""
    with (
        ReservedPort() as client_port,
        ReservedPort() as controller_port,
        Node(broker, processes, client_port, controller_port, node_id).with_http() as node,
    ):
        node.settings |= settings or {}
        node.format("--standalone")
        yield node


@contextmanager
def with_acls(broker, processes):
    """A running node whose plain listeners are for its super user, and where alice logs in."""
    settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "offsets.topic.num.partitions": 1,
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT"
        ),
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": f'{PLAIN} user_alice="a";',
    }
    with ReservedPort() as users, standalone(broker, processes, settings) as node:
        node.settings["listeners"] += f",SASL_PLAINTEXT://{users.address}"
        node.start()
        yield node, users.address
