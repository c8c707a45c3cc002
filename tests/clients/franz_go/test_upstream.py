"""franz-go's own integration tests, which scripts/test-franz-go compiles."""

import os

import pytest

from harness.installed import BUILT_DRIVERS

TESTS = (
    "TestGroupETL",
    "TestTxnEtl",
    "TestGroupSimple",
    "Test848RegexBrokerResolves",
    "TestAddRemovePartitions",
    "TestClient_Produce",
    "TestConsumeMaxDecompressBatchBytes",
    "TestConsumeRegex",
    "TestConsumeRegexShareSkipsInternal",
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
    "TestIssueProduceSyncManualPartitionNegativeDoesNotPanic",
    "TestLookbackMilli",
    "TestPauseIssue489",
    "TestPauseIssueOct2023",
    "TestPing",
    "TestPooling",
    "TestShareGroup",
    "TestShareGroupAckOnClose",
    "TestShareGroupETL",
    "TestShareGroupOffsetsAdmin",
    "TestUnknownGroupOffsetFetchPinned",
)

# Go runs this one before the parallel ones. It finds out what the broker can do, and without
# that some of them would skip themselves.
FIRST = "TestClient_ProduceLargeMessages"

# The environment overrides these. The library's own default is 500,000 records.
DEFAULTS = {"KGO_TEST_RECORDS": "50000", "KGO_LOG_LEVEL": "none"}
LIMIT_SECONDS = 600


@pytest.mark.parametrize("test", TESTS)
def test_upstream(test, node, processes):
    # Tests run whole: the long ones deadlock if Go leaves out their subtests.
    command = [BUILT_DRIVERS / "go/kgo.test", "-test.v", f"-test.run=^({FIRST}|{test})$"]
    environment = DEFAULTS | dict(os.environ) | {"KGO_SEEDS": node.address, "KGO_TEST_RF": "1"}

    run = processes.start("kgo", command, environment=environment)
    run.finish(seconds=LIMIT_SECONDS)

    # Go also exits with 0 if a test skips itself, or if there is none of that name.
    assert any(line.startswith(f"--- PASS: {test} (") for line in run.output)
    assert not [line for line in run.output if "--- SKIP" in line]
