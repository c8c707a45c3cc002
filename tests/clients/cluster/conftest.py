"""In this folder, `probe` and `tools` speak to three nodes."""

import pytest

from harness.broker import broker_under_test
from harness.cluster import Cluster
from harness.probe import Probe
from harness.process import Processes
from harness.tools import Tools


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with (
        Processes(tmp_path_factory.mktemp("shared-cluster")) as processes,
        Cluster(broker_under_test(), processes) as cluster,
    ):
        cluster.format()
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """A whole cluster that the tests share, one after another. A test may stop or kill nodes."""
    shared_cluster.make_whole()
    return shared_cluster


@pytest.fixture
def probe(cluster):
    return Probe(cluster.address)


@pytest.fixture
def tools(cluster, processes):
    return Tools(processes, cluster.address)
