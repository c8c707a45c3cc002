"""Waiting for a condition, never for a fixed time."""

import time

# Only a failing test waits this long, so it can be generous to a busy machine.
TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.02
# A look makes requests, which take time from the programs that it waits for.
LOOK_SECONDS = 0.2


def wait_until(condition, what, seconds=TIMEOUT_SECONDS):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(POLL_SECONDS)
    return value


def wait_until_equal(look, expected):
    """Waits until `look()` is `expected`. A failure shows how the last look differed."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while (seen := look()) != expected and time.monotonic() < deadline:
        time.sleep(LOOK_SECONDS)
    assert seen == expected
