"""In this folder each test has a node of its own, since the examples' topics have fixed names."""

import pytest


@pytest.fixture
def node(own_node):
    return own_node


@pytest.fixture
def node_settings():
    return {"offsets.topic.num.partitions": 3}
