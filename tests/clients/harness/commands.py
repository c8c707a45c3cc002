"""Ottla's own commands, run against whichever broker is under test."""

import json
import logging
import os
import pty
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from harness.broker import OTTLA_BIN
from harness.waiting import TIMEOUT_SECONDS


@dataclass(frozen=True)
class Printed:
    raw: bytes
    errors: str

    @property
    def text(self):
        return self.raw.decode()

    @property
    def lines(self):
        return self.text.splitlines()


class Commands:
    """Takes lines such as `topic list`. `properties` are the client's, for TLS and logins."""

    def __init__(self, processes, bootstrap, properties=None):
        self._processes = processes
        self._flags = ["-b", bootstrap]
        if properties:
            self._flags += ["--command-config", processes.write_properties("client", properties)]

    def __call__(self, line, stdin=b"", status=0):
        stdin = stdin if isinstance(stdin, bytes) else stdin.encode()
        done = subprocess.run(
            self.command(line), input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS
        )
        logging.getLogger("ottla").info("%s\n%s", line, done.stderr.decode())
        assert done.returncode == status
        return Printed(done.stdout, done.stderr.decode())

    def command(self, line):
        return [OTTLA_BIN, *shlex.split(line), *self._flags]

    def json(self, line, stdin=b""):
        return json.loads(self(f"{line} --json", stdin).raw)

    def records(self, line):
        """What a `consume` prints."""
        return [json.loads(record) for record in self(f"{line} --json").raw.splitlines()]

    def refusal(self, line, stdin=b""):
        """What a command that fails says."""
        return self(line, stdin, status=1).errors

    def start(self, line):
        return self._processes.start("ottla", self.command(line), log_output=False)

    def at_terminal(self, line, typed="", status=0):
        """All that a terminal gets from the command."""
        screen, terminal = pty.openpty()
        os.write(screen, typed.encode())
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        try:
            # The terminal's buffer holds the little that these tests print.
            done = subprocess.run(self.command(line), timeout=TIMEOUT_SECONDS, **streams)
        finally:
            os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):
            while part := output.read(4096):
                shown += part
        assert done.returncode == status, shown
        return shown.decode().replace("\r\n", "\n")
