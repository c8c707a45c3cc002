"""The release archive works where it is unpacked, through the scripts that Kafka's users know."""

import re
import socket

import pytest

from harness.broker import OTTLA_BIN
from harness.installed import REPOSITORY
from harness.node import STARTED, ReservedPort
from harness.probe import Probe
from harness.process import Processes
from harness.records import numbered
from harness.waiting import wait_until

pytestmark = [pytest.mark.suite(name="package"), pytest.mark.own_feature]

CONFIG = "config/server.properties"


class Installation:
    """An unpacked archive. Its scripts run from its top folder, as in Kafka's quickstart."""

    def __init__(self, processes, port):
        self.home = processes.folder
        self.address = port.address
        self.probe = Probe(port.address)
        self._processes = processes
        self._port = port

    def start(self, script, *arguments, **options):
        return self._processes.start(script, [f"bin/{script}.sh", *arguments], **options)

    def run(self, script, *arguments, **options):
        return self._processes.run(script, [f"bin/{script}.sh", *arguments], **options)

    def format(self):
        (cluster_id,) = self.run("kafka-storage", "random-uuid").output
        self.run("kafka-storage", "format", "--standalone", "-t", cluster_id, "-c", CONFIG)

    def start_daemon(self, log, **environment):
        self.run("kafka-server-start", "-daemon", CONFIG, environment=environment)
        wait_until(lambda: STARTED in log.read_text(), f"the start to show in {log}")

    def is_listening(self):
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", self._port.number)) == 0


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("archive")) as processes:
        command = [REPOSITORY / "scripts/package", processes.folder]
        (path,) = processes.run("package", command, environment={"OTTLA_BIN": OTTLA_BIN}).output
    return path


@pytest.fixture
def installation(archive, processes, tmp_path):
    home = tmp_path / "a folder with spaces"
    home.mkdir()
    processes.run("tar", ["tar", "-xzf", archive, "-C", home, "--strip-components=1"])
    with ReservedPort() as client, ReservedPort() as controller, Processes(home) as scripts:
        config = (home / CONFIG).read_text()
        for usual, free in [(9092, client), (9093, controller)]:
            config = re.sub(rf"[\w.]*:{usual}", free.address, config)
        (home / CONFIG).write_text(config)
        installation = Installation(scripts, client)
        yield installation
        # A daemon is no child of ours. This script ends only its own installation's nodes.
        stop = installation.start("kafka-server-stop", environment={"SIGNAL": "KILL"})
        wait_until(lambda: not stop.is_running, "any daemon to end")


def test_a_node_runs_in_the_foreground_until_the_stop_script_ends_it(installation):
    installation.format()
    server = installation.start("kafka-server-start", CONFIG, "--override", "num.partitions=3")
    server.wait_for(lambda: any(STARTED in line for line in server.output), "its start")
    records = numbered("order", 3, partitions=3)
    installation.probe.produce("orders", records)
    assert installation.probe.read("orders") == records

    installation.run("kafka-server-stop")

    server.finish()


def test_a_daemon_logs_to_a_file_and_keeps_its_data(installation, tmp_path):
    installation.format()
    installation.start_daemon(installation.home / "logs/server.log")
    records = numbered("order", 3)
    installation.probe.produce("orders", records)

    installation.run("kafka-server-stop")
    assert not installation.is_listening()

    installation.start_daemon(tmp_path / "elsewhere/server.log", LOG_DIR=tmp_path / "elsewhere")
    assert installation.probe.read("orders") == records


def test_the_quickstart_needs_no_other_scripts(installation):
    installation.format()
    installation.start_daemon(installation.home / "logs/server.log")
    topic = ["--topic", "events", "--bootstrap-server", installation.address]

    installation.run("kafka-topics", "--create", *topic)
    installation.run("kafka-console-producer", *topic, lines=["first"])

    reading = ["--from-beginning", "--max-messages", "1"]
    assert installation.run("kafka-console-consumer", *topic, *reading).output == ["first"]


def test_the_scripts_the_settings_and_the_manual_come_whole(installation):
    def names(folder):
        return {file.name for file in folder.rglob("*")}

    assert names(installation.home / "bin") == names(REPOSITORY / "packaging/bin") | {"ottla"}
    for folder in ("config", "docs"):
        assert names(installation.home / folder) == names(REPOSITORY / folder)


def test_the_links_of_the_manual_stay_within_the_archive(installation):
    for page in installation.home.rglob("*.md"):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page} links to {target}"


def test_a_daemon_that_cannot_start_says_why(installation):
    start = installation.run("kafka-server-start", "-daemon", CONFIG, status=1)

    assert "format" in "\n".join(start.errors)


def test_the_stop_script_leaves_other_nodes_alone(installation, node):
    stop = installation.run("kafka-server-stop", status=1)

    assert stop.output == ["No kafka server to stop"]
    assert node.is_running
