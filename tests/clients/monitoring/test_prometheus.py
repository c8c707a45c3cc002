"""A real Prometheus scrapes a node, and promtool judges the metrics and the alert rules."""

import json
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest

from harness.installed import REPOSITORY
from harness.node import ReservedPort
from harness.records import numbered
from harness.rest import ask, request
from harness.tools import table
from harness.waiting import wait_until, wait_until_equal

pytestmark = [pytest.mark.suite(name="monitoring"), pytest.mark.own_feature]

ALERTS = REPOSITORY / "config/alerts.yml"


@pytest.fixture
def query(node, processes):
    """Asks a Prometheus that scrapes the node, for a map from partitions to values."""
    job = {"job_name": "ottla", "static_configs": [{"targets": [node.http_address]}]}
    config = {
        "global": {"scrape_interval": "2s"},
        "scrape_configs": [job],
        "rule_files": [str(ALERTS)],
    }
    (processes.folder / "prometheus.yml").write_text(json.dumps(config))
    with ReservedPort() as port:
        processes.start(
            "prometheus",
            [
                "prometheus",
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=tsdb",
                f"--web.listen-address={port.address}",
            ],
        )

        def by_partition(expression):
            answer = ask(port.address, f"/api/v1/query?{urlencode({'query': expression})}")
            series = answer["data"]["result"] if answer else []
            return {each["metric"]["partition"]: float(each["value"][1]) for each in series}

        yield by_partition


def test_its_lag_agrees_with_kafka_consumer_groups(query, tools, probe, topic, group):
    probe.create_topic(topic, partitions=3)
    probe.produce(topic, numbered("order", 30, partitions=3))
    probe.commit(group, topic, {0: 10, 1: 7, 2: 0})

    rows = table(tools(f"consumer-groups --describe --group {group}").split("members.")[-1])

    assert sorted(row["LAG"] for row in rows) == ["0", "10", "3"]
    of_group = f'{{consumergroup="{group}",topic="{topic}"}}'
    for column, series in [
        ("LAG", f"kafka_consumergroup_lag{of_group}"),
        ("CURRENT-OFFSET", f"kafka_consumergroup_current_offset{of_group}"),
        ("LOG-END-OFFSET", f'kafka_topic_partition_current_offset{{topic="{topic}"}}'),
    ]:
        told = {row["PARTITION"]: float(row[column]) for row in rows}
        wait_until_equal(lambda series=series: query(series), told)
    ages = wait_until(lambda: query(f"ottla_consumergroup_lag_seconds{of_group}"), "the ages")
    # The first unread records are numbers 22 and 2, and each is a second after the last.
    assert (ages["0"], round(ages["2"] - ages["1"])) == (0, 20)
    assert ages["2"] > 3500


def test_promtool_has_nothing_against_the_metrics(node, processes, probe, topic, group):
    probe.create_topic(topic)
    probe.commit(f'{group} "quoted"\\', topic, {0: 0})

    lines = request(f"{node.http_url}/metrics").text.splitlines()

    # It would have only histograms end in _sum, but those two names are kafka_exporter's.
    lines = [line for line in lines if not re.match(r"(# \w+ )?kafka_\w+_sum\b", line)]
    assert any("quoted" in line for line in lines)
    processes.run("promtool", ["promtool", "check", "metrics"], lines=lines)


def test_the_alert_rules_are_valid_and_fire_when_they_should(processes):
    cases = Path(__file__).with_name("alerts_test.yml")

    processes.run("promtool", ["promtool", "check", "rules", "--lint-fatal", ALERTS])
    processes.run("promtool", ["promtool", "test", "rules", cases])
