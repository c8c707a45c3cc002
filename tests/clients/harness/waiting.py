"""Waiting for a condition, never for a fixed time."""

import time

# Only a failing test waits this long, so it can be generous to a busy machine.
TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.02


def wait_until(condition, what):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {TIMEOUT_SECONDS} s for {what}")
        time.sleep(POLL_SECONDS)
    return value
