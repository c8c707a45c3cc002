"""The image's scripts and variables, run as a container engine would run them, but without one."""

import re
from contextlib import ExitStack

import pytest
import yaml

from harness.broker import OTTLA_BIN
from harness.installed import REPOSITORY
from harness.node import CLUSTER_ID, STARTED, ReservedPort
from harness.probe import Probe
from harness.records import numbered
from harness.waiting import wait_until

pytestmark = [pytest.mark.suite(name="container"), pytest.mark.own_feature]

SCRIPTS = REPOSITORY / "packaging/container"


class Container:
    """A folder stands in for its volume, and another for its /tmp."""

    def __init__(self, processes, name, variables):
        self._processes = processes
        home = processes.folder / name
        home.mkdir()
        (home / "ottla").symlink_to(OTTLA_BIN)
        own = {"PATH": f"{home}:/usr/bin:/bin", "TMPDIR": home, "KAFKA_LOG_DIRS": home / "data"}
        self.variables = own | variables

    def run(self, *arguments, through=()):
        command = [*through, SCRIPTS / "run", *arguments]
        self.process = self._processes.start("container", command, environment=self.variables)
        return self

    def wait_for_log(self, text):
        self.process.wait_for(lambda: any(text in line for line in self.process.output), text)

    def refusal(self):
        """What a start that fails says."""
        self.run().process.finish(1)
        return "\n".join(self.process.output + self.process.errors)

    def format(self, flags):
        command = [OTTLA_BIN, "storage", "format", "--from-env", *flags.split()]
        self._processes.run("format", command, environment=self.variables)

    def is_healthy(self):
        check = self._processes.start("health", [SCRIPTS / "health"], environment=self.variables)
        wait_until(lambda: not check.is_running, "the health check")
        check.finish(1 if check.output else 0)
        return not check.output


@pytest.fixture
def free_port():
    with ExitStack() as ports:
        yield lambda: ports.enter_context(ReservedPort()).number


def test_the_first_start_formats_and_the_next_finds_the_data(processes, free_port):
    address = f"localhost:{free_port()}"
    variables = {
        "KAFKA_ADVERTISED_LISTENERS": f"PLAINTEXT://{address}",
        "KAFKA_PORT": "tcp://10.0.0.1:9092",
        "KAFKA_HEAP_OPTS": "-Xmx1G",
    }
    container, probe = Container(processes, "one", variables), Probe(address)
    # A volume that is a file system of its own is not empty.
    (container.variables["KAFKA_LOG_DIRS"] / "lost+found").mkdir(parents=True)
    assert not container.is_healthy()

    container.run().wait_for_log(STARTED)
    wait_until(container.is_healthy, "the container to be healthy")
    records = numbered("order", 3)
    probe.produce("orders", records)
    assert not [line for line in container.process.output if "WARN" in line and "KAFKA" in line]
    container.process.terminate()
    assert not container.is_healthy()

    container.run().wait_for_log(STARTED)
    assert probe.read("orders") == records
    assert probe.metadata().cluster_id == CLUSTER_ID


def test_no_start_formats_over_a_volume_or_in_place_of_one(processes, free_port):
    advertised = {"KAFKA_ADVERTISED_LISTENERS": f"PLAINTEXT://localhost:{free_port()}"}
    container = Container(processes, "one", advertised)
    container.format("--standalone -t mine")
    variables, data = container.variables, container.variables["KAFKA_LOG_DIRS"]
    of_kafka, empty = processes.folder / "of-kafka", processes.folder / "empty"
    of_kafka.mkdir()
    (of_kafka / "meta.properties").write_text(f"version=1\nnode.id=1\ncluster.id={CLUSTER_ID}\n")
    two_folders = {"KAFKA_LOG_DIRS": f"{data},{empty}"}

    def files():
        return {file: file.read_bytes() for file in processes.folder.rglob("*.properties")}

    before = files()
    for change, cause in [
        ({"CLUSTER_ID": "another"}, 'the cluster "mine", but CLUSTER_ID is "another"'),
        ({"KAFKA_NODE_ID": "2"}, "belongs to node 1"),
        ({"KAFKA_LOG_DIRS": of_kafka}, "formatted by Apache Kafka"),
        (two_folders, "If its volume is not mounted"),
        ({"KAFKA_LOG_DIRS": f"{empty},{data}"}, "Mount or restore it"),
    ]:
        container.variables = variables | change
        assert cause in container.refusal()
        assert files() == before

    container.variables = variables | two_folders
    container.format("--standalone -t mine --ignore-formatted")
    container.run().wait_for_log(STARTED)


def test_a_controller_that_knows_of_another_joins_it(processes, free_port):
    first = f"127.0.0.1:{free_port()}"

    def node(node_id, controller):
        variables = {
            "KAFKA_NODE_ID": str(node_id),
            "KAFKA_LISTENERS": f"PLAINTEXT://127.0.0.1:{free_port()},CONTROLLER://{controller}",
            "KAFKA_CONTROLLER_QUORUM_BOOTSTRAP_SERVERS": first,
        }
        return Container(processes, f"node-{node_id}", variables).run()

    second = node(2, f"127.0.0.1:{free_port()}")
    second.wait_for_log("Starting Ottla")
    assert not second.is_healthy()
    node(1, first)

    wait_until(second.is_healthy, "the second node to be healthy")
    probe = Probe(second.variables["KAFKA_LISTENERS"].split(",")[0])
    wait_until(lambda: sorted(probe.metadata().brokers) == [1, 2], "one cluster of both")


def test_the_variables_and_the_awaited_line_of_testcontainers(processes, free_port):
    outside, inside, controller = free_port(), free_port(), free_port()
    variables = {
        "CLUSTER_ID": "4L6g3nShT-eMCtK--X86sw",
        "KAFKA_NODE_ID": "1",
        "KAFKA_PROCESS_ROLES": "broker,controller",
        "KAFKA_LISTENERS": (
            f"PLAINTEXT://0.0.0.0:{outside},BROKER://:{inside},CONTROLLER://0.0.0.0:{controller}"
        ),
        "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": (
            "BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
        ),
        "KAFKA_INTER_BROKER_LISTENER_NAME": "BROKER",
        "KAFKA_CONTROLLER_LISTENER_NAMES": "CONTROLLER",
        "KAFKA_CONTROLLER_QUORUM_VOTERS": f"1@localhost:{controller}",
        "KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR": "1",
        "KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS": "1",
        "KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR": "1",
        "KAFKA_TRANSACTION_STATE_LOG_MIN_ISR": "1",
        "KAFKA_LOG_FLUSH_INTERVAL_MESSAGES": str(2**63 - 1),
        "KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS": "0",
    }
    # Its start script adds what is known only once the container has its ports.
    advertised = f"PLAINTEXT://localhost:{outside},BROKER://localhost:{inside}"
    starter = ["bash", "-c", f'export KAFKA_ADVERTISED_LISTENERS={advertised}; "$0"']
    container = Container(processes, "one", variables).run(through=starter)

    container.wait_for_log("Transitioning from RECOVERY to RUNNING")

    probe, records = Probe(f"localhost:{outside}"), numbered("order", 3)
    probe.transact("test", "orders", records, commit=True)
    assert probe.read("orders") == records
    assert probe.metadata().cluster_id == variables["CLUSTER_ID"]


def test_kafkas_own_file_is_the_base_for_the_variables(processes, free_port):
    client, controller = free_port(), free_port()
    settings = {
        "process.roles": "broker,controller",
        "node.id": 7,
        "listeners": f"PLAINTEXT://127.0.0.1:{client},CONTROLLER://127.0.0.1:{controller}",
        "controller.quorum.bootstrap.servers": f"localhost:{controller}",
        "num.partitions": 2,
    }
    container = Container(processes, "one", {"KAFKA_NUM_PARTITIONS": "3"})

    container.run(processes.write_properties("server", settings)).wait_for_log(STARTED)

    probe = Probe(f"127.0.0.1:{client}")
    probe.produce("orders", numbered("order", 1))
    partitions = probe.metadata().topics["orders"].partitions
    assert [partition.leader for partition in partitions.values()] == [7, 7, 7]


def test_a_store_and_its_password_are_named_among_the_secrets(processes, free_port):
    port, folder = free_port(), processes.folder
    for arguments in [
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out crt -subj /CN=localhost",
        "pkcs12 -export -inkey key -in crt -passout pass:s3cret -out store.p12",
    ]:
        processes.run("openssl", ["openssl", *arguments.split()])
    (folder / "credentials").write_text("s3cret\r\n", encoding="utf-8-sig")
    variables = {
        "KAFKA_ADVERTISED_LISTENERS": f"SSL://localhost:{port}",
        "KAFKA_INTER_BROKER_LISTENER_NAME": "SSL",
        "KAFKA_SSL_KEYSTORE_FILENAME": folder / "store.p12",
        "KAFKA_SSL_KEYSTORE_CREDENTIALS": "s3cret",
    }
    container = Container(processes, "one", variables)
    refusal = container.refusal()
    assert "KAFKA_SSL_KEYSTORE_CREDENTIALS" in refusal
    assert "/etc/kafka/secrets" in refusal
    assert "s3cret" not in refusal

    container.variables["KAFKA_SSL_KEYSTORE_CREDENTIALS"] = folder / "credentials"
    container.run().wait_for_log(STARTED)

    connect = ["-connect", f"localhost:{port}", "-CAfile", "crt", "-verify_return_error"]
    processes.run("openssl", ["openssl", "s_client", *connect])
    assert "s3cret" not in "\n".join(container.process.output)


def test_the_three_nodes_of_the_compose_file_replicate(processes, free_port):
    ports = {}

    def on_loopback(address):
        return f"127.0.0.1:{ports.setdefault(address[0], free_port())}"

    containers = []
    for name, service in compose_services().items():
        given = service["environment"].items()
        variables = {key: re.sub(r"[\w.-]+:\d+", on_loopback, value) for key, value in given}
        containers.append(Container(processes, name, variables).run())
    for container in containers:
        wait_until(container.is_healthy, "each container to be healthy")

    probe, records = Probe(f"127.0.0.1:{ports['localhost:19092']}"), numbered("order", 3)
    probe.produce("orders", records)
    assert sorted(probe.metadata().topics["orders"].partitions[0].isrs) == [1, 2, 3]
    containers[2].process.terminate()
    assert probe.read("orders") == records


def test_the_dockerfile_agrees_with_the_scripts_and_the_compose_file():
    lines = re.findall(r"^([A-Z]+) (.+)$", (REPOSITORY / "Dockerfile").read_text(), re.M)
    last = dict(lines)
    *sources, folder = last["COPY"].split()

    assert int(last["USER"]) != 0
    assert {REPOSITORY / source for source in sources} == {SCRIPTS / "run", SCRIPTS / "health"}
    assert last["CMD"] == f'["{folder}run"]' == '["/etc/kafka/docker/run"]'
    assert last["HEALTHCHECK"].endswith(f'CMD ["{folder}health"]')
    for service in compose_services().values():
        assert [volume.split(":")[1] for volume in service["volumes"]] == [last["VOLUME"]]


def test_the_image_has_the_scripts_where_health_checks_call_them():
    dockerfile = (REPOSITORY / "Dockerfile").read_text()

    assert re.search(r"tar .* -C /ottla --strip-components=1$", dockerfile, re.M)
    assert "COPY --from=build /ottla /opt/kafka" in dockerfile.splitlines()
    for script in ("broker-api-versions", "topics", "cluster"):
        assert (REPOSITORY / f"packaging/bin/kafka-{script}.sh").is_file()


def compose_services():
    return yaml.safe_load((SCRIPTS / "compose.yaml").read_text())["services"]
