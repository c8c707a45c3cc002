"""franz-go's own integration tests, which scripts/test-franz-go compiles."""

import os

import pytest

from harness.broker import broker_under_test
from harness.installed import BUILT_DRIVERS
from harness.node import Node, ReservedPort

# With LOGIN_TESTS and FIRST, these are all that need a broker, but for
# TestIssueProduceBrokerTooOldFailsRecords. That skips itself where Produce is advertised from
# version 0, as it is here and in Kafka.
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
LOGIN_TESTS = ("TestOAuthAuth", "TestSCRAMAuth", "TestSCRAMAuthBadCredentials")

# Go runs this one before the parallel ones. It finds out what the broker can do, and without
# that some of them would skip themselves.
FIRST = "TestClient_ProduceLargeMessages"

# The environment overrides these. The library's own default is 500,000 records.
DEFAULTS = {"KGO_TEST_RECORDS": "50000", "KGO_LOG_LEVEL": "none"}
LIMIT_SECONDS = 600

SECURITY = "org.apache.kafka.common.security"


@pytest.fixture
def logins(processes):
    """A node's plain address, and one where alice logs in by SCRAM and anyone by unsigned token."""
    with ReservedPort() as plain, ReservedPort() as controller, ReservedPort() as users:
        node = Node(broker_under_test(), processes, plain, controller)
        node.settings["listeners"] += f",USERS://{users.address}"
        node.settings |= {
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,USERS:SASL_PLAINTEXT"
            ),
            "listener.name.users.sasl.enabled.mechanisms": "SCRAM-SHA-256,OAUTHBEARER",
            "listener.name.users.scram-sha-256.sasl.jaas.config": (
                f"{SECURITY}.scram.ScramLoginModule required;"
            ),
            "listener.name.users.oauthbearer.sasl.jaas.config": (
                f"{SECURITY}.oauthbearer.OAuthBearerLoginModule required"
                ' unsecuredLoginStringClaim_sub="node";'
            ),
        }
        node.format("--standalone", "--add-scram", "SCRAM-SHA-256=[name=alice,password=secret]")
        node.start()
        yield node.address, users.address
        assert node.is_running, "the node has exited"


@pytest.mark.parametrize("test", TESTS)
def test_upstream(test, node, processes):
    assert_passes(test, processes, {"KGO_SEEDS": node.address})


@pytest.mark.parametrize("test", LOGIN_TESTS)
def test_upstream_login(test, logins, processes):
    plain, users = logins
    variables = {
        "KGO_SEEDS": plain,
        "KGO_TEST_OAUTH_SEEDS": users,
        "KGO_TEST_SCRAM_SEEDS": users,
        "KGO_TEST_SCRAM": "alice:secret",
    }

    assert_passes(test, processes, variables)


def assert_passes(test, processes, variables):
    # Tests run whole: the long ones deadlock if Go leaves out their subtests.
    command = [BUILT_DRIVERS / "go/kgo.test", "-test.v", f"-test.run=^({FIRST}|{test})$"]
    environment = DEFAULTS | dict(os.environ) | variables | {"KGO_TEST_RF": "1"}

    run = processes.start("kgo", command, environment=environment)
    run.finish(seconds=LIMIT_SECONDS)

    # Go also exits with 0 if a test skips itself, or if there is none of that name.
    assert any(line.startswith(f"--- PASS: {test} (") for line in run.output)
    assert not [line for line in run.output if "--- SKIP" in line]
