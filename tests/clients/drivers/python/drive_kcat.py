"""Drives the kcat program. The interface is in ../README.md."""

import json
import re
import subprocess
import sys
import threading
from itertools import groupby

from interface import input_records, report, run

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
SINGLY = ("-Xbatch.num.messages=1", "-Xenable.idempotence=true")


def describe(options):
    listing = subprocess.check_output(kcat(options, "-L", "-J", "-t", options.topic))
    (topic,) = json.loads(listing)["topics"]
    report("described", partitions=len(topic["partitions"]))


def produce(options):
    send_input(options, "-z", options.codec, *(SINGLY if options.singly else ()))


def transact(options):
    """kcat commits when its input ends."""
    send_input(options, f"-Xtransactional.id={options.id}")


def send_input(options, *settings):
    for flags, records in groupby(input_records(), key=record_flags):
        lines = b"".join(map(record_line, records))
        command = kcat(options, "-P", "-vv", "-t", options.topic, *settings, *flags)
        done = subprocess.run(command, input=lines, stderr=subprocess.PIPE, check=False)
        sys.stderr.buffer.write(done.stderr)
        failures = re.findall(rb"Delivery failed for message: (.*)", done.stderr)
        if not failures or not all(b"failed to validate record" in it for it in failures):
            done.check_returncode()
        for reason in failures:
            report("invalid", reason=reason)
        for partition, offset in re.findall(rb"to partition (\d+) \(offset (-?\d+)", done.stderr):
            report("acked", partition=int(partition), offset=int(offset))


def consume(options):
    group = [
        "auto.offset.reset=earliest",
        "heartbeat.interval.ms=100",
    ]
    if options.cooperative:
        group.append("partition.assignment.strategy=cooperative-sticky")
    if options.instance:
        group.append(f"group.instance.id={options.instance}")
    follow(options, *(f"-X{setting}" for setting in group), "-G", options.group, options.topic)


def replay(options):
    isolation = f"-Xisolation.level={options.isolation}"
    follow(options, isolation, "-C", "-t", options.topic, "-p0", f"-os@{options.time}")


def kcat(options, *flags):
    return ["kcat", "-b", options.bootstrap, *flags]


def record_flags(record):
    """What kcat takes only for a whole run, so that records which differ in it need one each."""
    flags = [f"-p{record.partition}", "-K\t"]
    if record.value is None:
        flags.append("-Z")
    for name, value in record.headers:
        flags += ["-H", name if value is None else f"{name}={value.decode()}"]
    return flags


def record_line(record):
    key = b"" if record.key is None else record.key + b"\t"
    return key + (record.value or b"") + b"\n"


def follow(options, *flags):
    """Runs a consuming kcat until standard input ends."""
    command = kcat(options, "-J", "-u", "-E", "-Xfetch.wait.max.ms=100", *flags)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **PIPES) as process:
        threading.Thread(target=stop_when_input_ends, args=[process], daemon=True).start()
        notices = threading.Thread(target=report_rebalances, args=[process.stderr])
        notices.start()
        report_records(process.stdout)
        notices.join()
    sys.exit(process.returncode)


def stop_when_input_ends(process):
    sys.stdin.buffer.raw.readall()
    process.terminate()


def report_rebalances(lines):
    for line in lines:
        sys.stderr.write(line)
        if change := re.search(r"rebalanced.*?(assign|revoke)", line):
            partitions = [int(number) for number in re.findall(r"\[(\d+)\]", line)]
            report("assigned" if change[1] == "assign" else "revoked", partitions=partitions)


def report_records(lines):
    for record in map(json.loads, lines):
        names_and_values = record.get("headers", [])
        report(
            "record",
            offset=record["offset"],
            partition=record["partition"],
            timestamp=record["ts"],
            key=record["key"],
            value=record["payload"],
            headers=list(zip(names_and_values[::2], names_and_values[1::2], strict=True)),
        )


if __name__ == "__main__":
    run(describe, produce, transact, consume, replay)
