"""Apache Kafka's command-line tools, under the names of their scripts."""

import shlex

from harness.installed import java

MAIN_CLASSES = {
    "acls": "org.apache.kafka.tools.AclCommand",
    "broker-api-versions": "org.apache.kafka.tools.BrokerApiVersionsCommand",
    "cluster": "org.apache.kafka.tools.ClusterTool",
    "configs": "kafka.admin.ConfigCommand",
    "console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
    "console-producer": "org.apache.kafka.tools.ConsoleProducer",
    "console-share-consumer": "org.apache.kafka.tools.consumer.ConsoleShareConsumer",
    "consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "delete-records": "org.apache.kafka.tools.DeleteRecordsCommand",
    "dump-log": "org.apache.kafka.tools.DumpLogSegments",
    "features": "org.apache.kafka.tools.FeatureCommand",
    "get-offsets": "org.apache.kafka.tools.GetOffsetShell",
    "leader-election": "org.apache.kafka.tools.LeaderElectionCommand",
    "log-dirs": "org.apache.kafka.tools.LogDirsCommand",
    "metadata-quorum": "org.apache.kafka.tools.MetadataQuorumCommand",
    "reassign-partitions": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
    "share-groups": "org.apache.kafka.tools.consumer.group.ShareGroupCommand",
    "topics": "org.apache.kafka.tools.TopicCommand",
    "transactions": "org.apache.kafka.tools.TransactionsCommand",
}


class Tools:
    def __init__(self, processes, bootstrap, option="--bootstrap-server"):
        self._processes = processes
        self._server = [option, bootstrap]

    def __call__(self, command_line, **options):
        """Runs a line such as `topics --list` against the node, and returns what it printed."""
        tool, *arguments = shlex.split(command_line)
        # kafka-cluster alone wants its subcommand first.
        arguments = arguments + self._server if tool == "cluster" else self._server + arguments
        return "\n".join(
            self._processes.run(tool, tool_command(tool) + arguments, **options).output
        )


def tool_command(tool):
    return java(MAIN_CLASSES[tool])


def table(output):
    """The rows of a table with a line of headings and no space inside a cell."""
    headings, *rows = (line.split() for line in output.splitlines() if line.strip())
    return [dict(zip(headings, row, strict=True)) for row in rows]
