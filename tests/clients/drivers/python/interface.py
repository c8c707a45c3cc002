"""The side of the interface in ../README.md that all the Python drivers share."""

import json
import sys
import threading
from types import SimpleNamespace


def run(*commands):
    """Calls the function that the command line names, with the options as its argument."""
    defaults = {"cooperative": False, "instance": None, "properties": {}}
    defaults |= {"assigned": False, "pattern": None, "singly": False}
    options = SimpleNamespace(**defaults | json.loads(sys.argv[2]))
    {command.__name__: command for command in commands}[sys.argv[1]](options)


def input_records():
    """The records on standard input, with keys and values as bytes."""
    for line in sys.stdin:
        record = SimpleNamespace(**json.loads(line))
        record.key, record.value = _bytes(record.key), _bytes(record.value)
        record.headers = [(name, _bytes(value)) for name, value in record.headers]
        yield record


def until_input_ends():
    """Yields for as long as standard input is open."""
    reader = threading.Thread(target=sys.stdin.buffer.raw.readall, daemon=True)
    reader.start()
    while reader.is_alive():
        yield


def report(event, **fields):
    """Writes an event. Bytes in it become text."""
    sys.stdout.write(json.dumps({"event": event, **fields}, default=bytes.decode) + "\n")
    sys.stdout.flush()


def report_partitions(event, partitions):
    report(event, partitions=[each.partition for each in partitions])


def _bytes(text):
    return None if text is None else text.encode()
