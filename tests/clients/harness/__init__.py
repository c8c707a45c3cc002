"""Starts nodes, clients and tools for the tests, and looks at what they did."""

import pytest

pytest.register_assert_rewrite("harness.waiting")
