"""Running one test for many clients, each in its own suite."""

import pytest

from harness.clients import CLIENTS, Feature


def case(client, *values, better=None):
    marks = [pytest.mark.suite(name=client.name)]
    if better:
        marks.append(pytest.mark.better(better))
    return pytest.param(client, *values, id="-".join([client.name, *values]), marks=marks)


def each_client(having=Feature.NONE, better=None):
    """Runs a test for the clients with a feature. `better` says why Kafka fails it for some."""
    cases = [case(each, better=(better or {}).get(each)) for each in CLIENTS if each.has(having)]
    return pytest.mark.parametrize("client", cases)
