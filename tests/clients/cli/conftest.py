"""In this folder, `ottla` runs Ottla's commands against the shared node."""

import pytest

from harness.commands import Commands


@pytest.fixture
def ottla(node, processes):
    return Commands(processes, node.address)
