"""examples/work-queue: share consumers on one partition, with a death and a poison record."""

import pytest

from harness.example import Example

pytestmark = [pytest.mark.suite(name="examples"), pytest.mark.own_feature]

KILLING = "killing the worker that hangs"
HEADERS = (
    ("__dlq.errors.topic", "jobs"),
    ("__dlq.errors.partition", "0"),
    ("__dlq.errors.offset", "6"),
    ("__dlq.errors.group", "workers"),
    ("__dlq.errors.delivery.count", "3"),
    ("__dlq.errors.message", "Offset delivery count exceeded the threshold."),
)


@pytest.fixture
def node_settings():
    return {
        "offsets.topic.num.partitions": 3,
        "share.coordinator.state.topic.num.partitions": 3,
        # However slow the machine, it is the worker's death that frees its jobs.
        "group.share.record.lock.duration.ms": 600_000,
        "group.share.max.record.lock.duration.ms": 600_000,
    }


def lines(outcome, photos, delivery):
    return [f"{outcome}: resize photo {number} (delivery {delivery})" for number in photos]


def test_each_job_is_done_once_and_the_poison_is_dead_lettered(node, probe, processes):
    letter = ["dead letter: poison", *(f"  {name}={value}" for name, value in HEADERS)]
    demo = Example(processes, "work-queue", node.address).demo()
    demo.wait_for(lambda: letter[-1] in demo.output, "the dead letter")
    demo.finish()

    killed = demo.output.index(KILLING)
    before, after = demo.output[:killed], demo.output[killed + 1 :]
    failures = [f"failed: poison (delivery {count})" for count in (1, 2, 3)]
    assert before[:3] == lines("holding", (1, 2, 3), 1)
    assert sorted(before[3:]) == sorted(lines("done", (4, 5, 6, 8, 9, 10), 1) + failures)
    assert (sorted(after[:3]), after[3:]) == (lines("done", (1, 2, 3), 2), letter)
    assert [(each.value, each.headers) for each in probe.read("dlq.jobs")] == [("poison", HEADERS)]
