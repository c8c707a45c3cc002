"""The fixtures, and the marks that the switch to Apache Kafka skips."""

import re
import signal
from contextlib import contextmanager

import pytest

from harness.broker import KAFKA, broker_under_test
from harness.driver import Driver
from harness.node import standalone
from harness.probe import Probe
from harness.process import Processes
from harness.tools import Tools
from harness.traffic import Traffic

# Clients reconnect without a word, so only the log shows that a request of theirs was refused.
REFUSED_CONNECTION = "Closing the connection from "


def pytest_configure():
    broker_under_test()
    # Stop as on Ctrl-C, so that the fixtures still end their processes.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)


def pytest_report_header():
    return f"broker: {broker_under_test().name}"


def pytest_runtest_setup(item):
    if broker_under_test() is not KAFKA:
        return
    if item.get_closest_marker("own_feature"):
        pytest.skip("Ottla's own feature")
    if better := item.get_closest_marker("better"):
        pytest.skip(f"Better: {better.args[0]}")


@pytest.fixture(scope="session")
def shared_node(tmp_path_factory):
    with (
        Processes(tmp_path_factory.mktemp("shared-node")) as processes,
        standalone(broker_under_test(), processes) as node,
    ):
        yield node


@pytest.fixture
def node(shared_node):
    """A running node that the tests share, one after another. A test may restart or kill it."""
    with serving(shared_node):
        yield shared_node


@pytest.fixture
def own_node(processes, node_settings):
    """A running node that no other test uses."""
    with standalone(broker_under_test(), processes, node_settings) as node, serving(node):
        yield node


@pytest.fixture
def node_settings():
    """Further settings for `own_node`. A test module may override this."""
    return {}


@contextmanager
def serving(node):
    if not node.is_running:
        node.start()
    earlier_lines = len(node.log)
    yield
    assert node.is_running, "the node has exited"
    assert not [line for line in node.log[earlier_lines:] if REFUSED_CONNECTION in line]


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as processes:
        yield processes


@pytest.fixture
def topic(request):
    """A name that no other test uses. The topic does not exist yet."""
    return re.sub(r"\W+|_", "-", request.node.name).strip("-")


@pytest.fixture
def group(topic):
    return f"group-of-{topic}"


@pytest.fixture
def probe(node):
    return Probe(node.address)


@pytest.fixture
def traffic(probe, topic):
    return Traffic(probe, topic)


@pytest.fixture
def driver(client, node, processes, topic):
    """The driver of the test's `client` parameter."""
    return Driver(client, processes, node.address, topic)


@pytest.fixture
def tools(node, processes):
    return Tools(processes, node.address)
