"""One node with a listener for each way of connecting, and the stores that go with it."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.broker import broker_under_test
from harness.node import Node, ReservedPort
from harness.process import Processes
from harness.provider import AUDIENCE, ISSUER, Provider

SECURITY = "org.apache.kafka.common.security"
PROTOCOLS = {"PLAINTEXT": "PLAINTEXT", "LOGINS": "SASL_SSL", "MUTUAL": "SSL", "RECIPE": "SSL"}


@pytest.fixture(scope="package")
def stores(tmp_path_factory):
    """The folder in which stores.sh has run."""
    with Processes(tmp_path_factory.mktemp("stores")) as processes:
        script = [Path(__file__).with_name("stores.sh")]
        processes.run("stores", script, environment={"LC_ALL": "C.UTF-8"})
    return processes.folder


@pytest.fixture(scope="module")
def provider(stores):
    with Provider(stores / "ca.key") as provider, pytest.MonkeyPatch.context() as patch:
        urls = f"{provider.keys_url},{provider.token_url}"
        patch.setenv("JDK_JAVA_OPTIONS", f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={urls}")
        yield provider


@pytest.fixture(scope="module")
def secured(tmp_path_factory, stores, provider):
    """A running node. `addresses` has each listener's, and alice may log in by every mechanism."""
    with ExitStack() as stack:
        ports = {name: stack.enter_context(ReservedPort()) for name in [*PROTOCOLS, "CONTROLLER"]}
        processes = stack.enter_context(Processes(tmp_path_factory.mktemp("secured-node")))
        node = Node(broker_under_test(), processes, ports["PLAINTEXT"], ports["CONTROLLER"])
        stack.enter_context(node.with_http())
        node.addresses = {name: port.address for name, port in ports.items()}
        node.addresses["RECIPE"] = f"localhost:{ports['RECIPE'].number}"
        node.settings |= _listeners(node.addresses) | _tls(stores) | _sasl(provider)
        users = (f"-SSCRAM-SHA-{bits}=[name=alice,password=alice-secret]" for bits in (256, 512))
        node.format("--standalone", *users)
        node.start()
        yield node
        assert node.is_running, "the node has exited"
        assert not [line for line in node.log if "-secret" in line]


def _listeners(addresses):
    protocols = (f"{name}:{PROTOCOLS.get(name, 'PLAINTEXT')}" for name in addresses)
    return {
        "listeners": ",".join(f"{name}://{address}" for name, address in addresses.items()),
        "listener.security.protocol.map": ",".join(protocols),
        "offsets.topic.num.partitions": 1,
    }


def _tls(stores):
    return {
        "ssl.keystore.location": stores / "openssl.p12",
        "ssl.keystore.password": "store-secret",
        "ssl.truststore.location": stores / "trust.p12",
        "ssl.truststore.password": "store-secret",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.recipe.ssl.client.auth": "required",
        "listener.name.recipe.ssl.keystore.location": stores / "recipe.jks",
        "listener.name.recipe.ssl.key.password": "key-secret",
        "listener.name.recipe.ssl.truststore.location": stores / "trust.jks",
    }


def _sasl(provider):
    bearer = f"{SECURITY}.oauthbearer.OAuthBearer"
    own = {
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "plain.sasl.jaas.config": (
            f'{SECURITY}.plain.PlainLoginModule required user_alice="alice-secret";'
        ),
        "scram-sha-256.sasl.jaas.config": f"{SECURITY}.scram.ScramLoginModule required;",
        "scram-sha-512.sasl.jaas.config": f"{SECURITY}.scram.ScramLoginModule required;",
        "oauthbearer.sasl.jaas.config": f"{bearer}LoginModule required;",
        "oauthbearer.sasl.server.callback.handler.class": f"{bearer}ValidatorCallbackHandler",
        "oauthbearer.sasl.oauthbearer.jwks.endpoint.url": provider.keys_url,
        "oauthbearer.sasl.oauthbearer.expected.issuer": ISSUER,
        "oauthbearer.sasl.oauthbearer.expected.audience": AUDIENCE,
    }
    return {f"listener.name.logins.{key}": value for key, value in own.items()}
