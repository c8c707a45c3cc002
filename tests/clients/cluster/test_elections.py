"""kafka-leader-election brings a preferred leader back, and ends the wait for a dead one."""

import pytest

from harness.records import numbered

pytestmark = pytest.mark.suite(name="cluster")

NO_LEADER = -1


def test_a_preferred_election_gives_the_partition_back(tools, cluster, probe, topic):
    probe.create_topic(topic, replicas=[1, 2, 3])
    cluster[1].stop()
    cluster.make_whole()
    wait_for_leader(cluster, topic, 2)

    elect = f"leader-election --election-type preferred --topic {topic} --partition 0"
    assert f"completed leader election (PREFERRED) for partitions {topic}-0" in tools(elect)
    wait_for_leader(cluster, topic, 1)
    assert f"Valid replica already elected for partitions {topic}-0" in tools(elect)


def test_an_unclean_election_takes_a_replica_that_is_behind(tools, cluster, probe, topic):
    shared, lost, later = numbered("shared", 5), numbered("lost", 5), numbered("later", 3)
    probe.create_topic(topic, settings={"min.insync.replicas": "1"}, replicas=[1, 2])
    probe.produce(topic, shared)
    cluster[2].stop()
    probe.produce(topic, lost)
    cluster[1].kill()
    cluster[2].start()
    wait_for_leader(cluster, topic, NO_LEADER)

    elect = f"leader-election --election-type unclean --topic {topic} --partition 0"
    assert f"completed leader election (UNCLEAN) for partitions {topic}-0" in tools(elect)
    wait_for_leader(cluster, topic, 2)
    probe.produce(topic, later)

    # The old leader must give up what it alone had.
    cluster.make_whole()
    tools(f"leader-election --election-type preferred --topic {topic} --partition 0")
    wait_for_leader(cluster, topic, 1)
    assert probe.read(topic) == shared + later


def wait_for_leader(cluster, topic, node_id):
    cluster.wait_for_partition(topic, lambda it: it.leader == node_id, f"the leader {node_id}")
