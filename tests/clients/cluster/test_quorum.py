"""kafka-metadata-quorum describes the quorum and changes its voters."""

import json

import pytest

from harness.cluster import DIRECTORY_IDS
from harness.node import CLUSTER_ID
from harness.tools import Tools, table
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="cluster")


@pytest.fixture(params=["server", "controller"])
def tools(request, cluster, processes):
    """The tools, by way of a broker and then straight to a controller."""
    addresses = {"server": cluster.address, "controller": cluster.controller_address}
    return Tools(processes, addresses[request.param], f"--bootstrap-{request.param}")


def test_describe_shows_the_voters_and_their_progress(tools, cluster):
    status = quorum_status(tools)

    assert status["ClusterId"] == CLUSTER_ID
    assert int(status["HighWatermark"]) > 0
    assert sorted(json.loads(status["CurrentVoters"]), key=lambda voter: voter["id"]) == [
        {
            "id": node.id,
            "directoryId": DIRECTORY_IDS[node.id],
            "endpoints": [f"CONTROLLER://{node.controller_address}"],
        }
        for node in cluster.nodes
    ]

    replication = table(tools("metadata-quorum describe --replication"))
    voters = {row["NodeId"]: row for row in replication if row["Status"] != "Observer"}
    assert sorted(row["Status"] for row in voters.values()) == ["Follower", "Follower", "Leader"]
    assert voters[status["LeaderId"]]["Status"] == "Leader"
    assert all(int(row["LogEndOffset"]) > 0 for row in voters.values())


def test_a_controller_is_added_and_removed(tools, cluster, processes):
    joiner = cluster.new_controller(processes, node_id=4)
    joiner.start()
    meta = (joiner.log_dir / "meta.properties").read_text().splitlines()
    (directory,) = (line.split("=")[1] for line in meta if line.startswith("directory.id="))
    wait_until(lambda: directory in quorum_status(tools)["CurrentObservers"], "a new observer")

    added = tools(f"metadata-quorum --command-config {joiner.settings_file} add-controller")
    assert f"Added controller 4 with directory id {directory}" in added
    assert voters(tools) == DIRECTORY_IDS | {4: directory}

    remove = f"remove-controller --controller-id 4 --controller-directory-id={directory}"
    assert "Removed KRaft controller 4" in " ".join(tools(f"metadata-quorum {remove}").split())
    assert voters(tools) == DIRECTORY_IDS
    joiner.stop()


def quorum_status(tools):
    lines = tools("metadata-quorum describe --status").splitlines()
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


def voters(tools):
    listed = json.loads(quorum_status(tools)["CurrentVoters"])
    return {voter["id"]: voter["directoryId"] for voter in listed}
