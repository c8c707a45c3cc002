"""Child processes whose output reaches the test's log, and which never outlive their fixture."""

import logging
import os
import signal
import subprocess
import threading
from contextlib import suppress

from harness.waiting import TIMEOUT_SECONDS, wait_until


class Processes:
    """Starts processes in one folder. On leaving the `with` block, kills those that still run."""

    def __init__(self, folder):
        self.folder = folder
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()

    def start(self, name, command, **options):
        process = Process(f"{name}#{len(self._started)}", command, self.folder, **options)
        self._started.append(process)
        return process

    def write_properties(self, name, settings):
        """Writes a file of settings in the folder, and returns its path."""
        file = self.folder / f"{name}.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return file

    def run(self, name, command, *, lines=(), status=0, **options):
        """Runs a command to its end, with `lines` as its input."""
        process = self.start(name, command, **options)
        process.write(lines)
        process.finish(status)
        return process


class Process:
    """A child in a process group of its own. `output` and `errors` grow as it prints lines."""

    def __init__(self, name, command, folder, *, environment=None, log_output=True):
        self.name = name
        self.output = []
        self.errors = []
        self._log = logging.getLogger(name)
        self._child = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | (environment or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="backslashreplace",
            start_new_session=True,
        )
        self._readers = [
            self._collect(self._child.stdout, self.output, logged=log_output),
            self._collect(self._child.stderr, self.errors, logged=True),
        ]

    @property
    def is_running(self):
        """True until it has exited and all that it printed has been read."""
        return self._child.poll() is None or any(each.is_alive() for each in self._readers)

    def write(self, lines):
        # If it has exited, the next wait reports that, with the status.
        with suppress(BrokenPipeError):
            self._child.stdin.writelines(f"{line}\n" for line in lines)
            self._child.stdin.flush()

    def wait_for(self, condition, what):
        """As `wait_until`, but gives up at once if the process exits."""

        def check():
            was_running = self.is_running
            value = condition()
            if not (value or was_running):
                raise AssertionError(f"{self._describe_exit()} before {what}")
            return value

        return wait_until(check, f"{what} ({self.name})")

    def finish(self, status=0, seconds=TIMEOUT_SECONDS):
        """Ends its input, and expects it to exit with `status`."""
        self._wait_for_exit(seconds)
        if self._child.returncode != status:
            raise AssertionError(f"{self._describe_exit()}, not {status}")

    def terminate(self, status=0):
        self._child.terminate()
        self.finish(status)

    def kill(self):
        if self.is_running:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._wait_for_exit()

    def _wait_for_exit(self, seconds=TIMEOUT_SECONDS):
        with suppress(BrokenPipeError):
            self._child.stdin.close()
        wait_until(lambda: not self.is_running, f"{self.name} to exit", seconds)

    def _describe_exit(self):
        return f"{self.name} exited with status {self._child.returncode}"

    def _collect(self, stream, lines, *, logged):
        def read():
            with stream:
                for line in stream:
                    lines.append(line.removesuffix("\n"))
                    if logged:
                        self._log.info("%s", lines[-1])

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        return reader
