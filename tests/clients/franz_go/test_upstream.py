"""franz-go's own integration tests, which scripts/test-franz-go compiles."""

import os
import re

import pytest

from harness.installed import BUILT_DRIVERS

TESTS = (
    "TestGroupETL",
    "TestTxnEtl",
    "TestGroupSimple",
    "TestAddRemovePartitions",
    "TestClient_Produce",
    "TestClient_ProduceLargeMessages",
    "TestConsumeMaxDecompressBatchBytes",
    "TestConsumeRegex",
    "TestConsumeTopicRetrieval",
    "TestConsumeTopicRetrieval_Many",
    "TestDirectPartitionPurge",
    "TestHookPollStart",
    "TestIssue325",
    "TestIssue337",
    "TestIssue434",
    "TestIssue523",
    "TestIssue648",
    "TestIssue769",
    "TestIssue810",
    "TestIssue831",
    "TestIssue865",
    "TestIssue1034",
    "TestIssueFetchLargerThanBrokerMaxReadBytes",
    "TestLookbackMilli",
    "TestPauseIssue489",
    "TestPauseIssueOct2023",
    "TestPing",
    "TestPooling",
    "TestUnknownGroupOffsetFetchPinned",
)

# The subtests for group.protocol=consumer, which skip themselves where a broker lacks it.
MAY_SKIP = re.compile("/848")

# The environment overrides these. The library's own default is 500,000 records.
DEFAULTS = {"KGO_TEST_RECORDS": "50000", "KGO_LOG_LEVEL": "none"}
LIMIT_SECONDS = 600


@pytest.mark.parametrize("test", TESTS)
def test_upstream(test, node, processes):
    # Tests run whole: the long ones deadlock if Go leaves out their subtests.
    command = [BUILT_DRIVERS / "go/kgo.test", "-test.v", f"-test.run=^{test}$"]
    environment = DEFAULTS | dict(os.environ) | {"KGO_SEEDS": node.address, "KGO_TEST_RF": "1"}

    run = processes.start("kgo", command, environment=environment)
    run.finish(seconds=LIMIT_SECONDS)

    # Go also exits with 0 if a test skips itself, or if there is none of that name.
    outcomes = re.findall(r"--- (PASS|SKIP): (\S+)", "\n".join(run.output))
    assert ("PASS", test) in outcomes
    skipped = [name for outcome, name in outcomes if outcome == "SKIP"]
    assert [name for name in skipped if not MAY_SKIP.search(name)] == []
