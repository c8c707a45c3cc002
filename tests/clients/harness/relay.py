"""Stands between a client and a node, to lose answers or to make the node look older."""

import socket
import socketserver
import struct
import threading
from contextlib import suppress

PRODUCE, API_VERSIONS = 0, 18


class Relay(socketserver.ThreadingTCPServer):
    """Passes on one request at a time, from a reserved port to a node's address."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port, target):
        super().__init__(("127.0.0.1", port.number), _Connection)
        host, _, number = target.partition(":")
        self.target = (host, int(number))
        self.produce_answers_to_lose = 0
        # For each API's key, the newest version to admit to, or None to hide it.
        self.newest_versions = {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def aged(self, answer):
        """Takes an answer to version 0 of ApiVersions."""
        apis = [
            struct.pack(">3h", key, oldest, min(newest, limit))
            for key, oldest, newest in struct.iter_unpack(">3h", answer[10:])
            if (limit := self.newest_versions.get(key, newest)) is not None
        ]
        return answer[:6] + len(apis).to_bytes(4) + b"".join(apis)


class _Connection(socketserver.StreamRequestHandler):
    def handle(self):
        with (
            suppress(ConnectionError),
            socket.create_connection(self.server.target) as node,
            node.makefile("rb") as answers,
        ):
            while request := _read_frame(self.rfile):
                node.sendall(_frame(request))
                answer = self._tampered(request, _read_frame(answers))
                if not answer:
                    return
                self.wfile.write(_frame(answer))

    def _tampered(self, request, answer):
        key, version = struct.unpack_from(">2h", request)
        if key == PRODUCE and self.server.produce_answers_to_lose > 0:
            self.server.produce_answers_to_lose -= 1
            return None
        return self.server.aged(answer) if (key, version) == (API_VERSIONS, 0) else answer


def _read_frame(stream):
    return stream.read(int.from_bytes(stream.read(4)))


def _frame(body):
    return len(body).to_bytes(4) + body
