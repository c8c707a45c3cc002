"""Asking a program's HTTP interface for JSON."""

import json
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlsplit

from harness.waiting import TIMEOUT_SECONDS


@dataclass(frozen=True)
class Answer:
    status: int
    headers: HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


def request(url, method="GET", body=None, headers=None):
    """Sends `body` as JSON. The answer may have any status."""
    address = urlsplit(url).netloc
    encoded = None if body is None else json.dumps(body)
    headers = {"Content-Type": "application/json"} | (headers or {})
    with closing(HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request(method, url.partition(address)[2], encoded, headers)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())


def ask(address, path, method="GET", body=None):
    """The answer, or None if the program does not listen yet or answers with an error."""
    try:
        answer = request(f"http://{address}{path}", method, body)
    except ConnectionError:
        return None
    return answer.json() if answer.status < 300 else None
