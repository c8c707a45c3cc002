"""Asking a program's HTTP interface for JSON."""

import json
from contextlib import closing
from http.client import HTTPConnection

from harness.waiting import TIMEOUT_SECONDS


def ask(address, path, method="GET", body=None):
    """The answer, or None if the program does not listen yet or answers with an error."""
    encoded = None if body is None else json.dumps(body)
    with closing(HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as connection:
        try:
            connection.request(method, path, encoded, {"Content-Type": "application/json"})
            response = connection.getresponse()
        except ConnectionError:
            return None
        return json.load(response) if response.status < 300 else None
