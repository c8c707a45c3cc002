"""The stores that keytool and openssl make, in each of their formats."""

import ssl
from contextlib import ExitStack

import pytest

from harness.broker import OTTLA
from harness.node import ReservedPort, standalone

pytestmark = [pytest.mark.suite(name="security"), pytest.mark.own_feature]

# Each store, and the certificate that it holds.
USABLE = {
    "recipe.jks": "recipe.crt",
    "keytool.p12": "recipe.crt",
    "openssl.p12": "node.crt",
    "legacy.p12": "node.crt",
    "aes.pem": "node.crt",
    "des.pem": "node.crt",
    "java.pem": "node.crt",
    "pkcs1.pem": "node.crt",
}
PASSWORDS = {"ssl.keystore.password": "store-secret", "ssl.key.password": "key-secret"}


def add_listeners(node, ports, stores):
    """One listener for each store, on its port."""
    protocols = ["PLAINTEXT:PLAINTEXT", "CONTROLLER:PLAINTEXT"]
    for number, (store, port) in enumerate(ports.items()):
        node.settings["listeners"] += f",STORE{number}://{port.address}"
        node.settings[f"listener.name.store{number}.ssl.keystore.location"] = stores / store
        protocols.append(f"STORE{number}:SSL")
    node.settings["listener.security.protocol.map"] = ",".join(protocols)


def test_every_format_gives_its_certificate(stores, processes):
    with ExitStack() as stack:
        node = stack.enter_context(standalone(OTTLA, processes, PASSWORDS))
        ports = {store: stack.enter_context(ReservedPort()) for store in USABLE}
        add_listeners(node, ports, stores)

        node.start()

        for store, port in ports.items():
            address = ("127.0.0.1", port.number)
            shown = ssl.get_server_certificate(address, ca_certs=stores / "ca.crt")
            assert shown == (stores / USABLE[store]).read_text(), store


@pytest.mark.parametrize(
    ("store", "settings", "remedy"),
    [
        ("recipe.jks", {"ssl.keystore.password": "wrong"}, "not opened by ssl.keystore.password"),
        ("legacy.p12", {"ssl.keystore.password": "wrong"}, "not opened by ssl.keystore.password"),
        ("recipe.jks", {"ssl.key.password": ""}, "ssl.key.password does not decrypt"),
        ("aes.pem", {"ssl.key.password": "wrong"}, "ssl.key.password does not decrypt"),
        ("traditional.pem", {}, "openssl pkcs8 -topk8"),
        ("weak.pem", {}, "keytool -genkeypair -keyalg RSA -keysize 2048"),
        ("trust.jks", {}, "it holds no private key"),
    ],
)
def test_an_unusable_store_stops_the_start(store, settings, remedy, stores, processes):
    with standalone(OTTLA, processes) as node, ReservedPort() as port:
        add_listeners(node, {store: port}, stores)
        file = processes.write_properties("unusable", node.settings | PASSWORDS | settings)

        start = processes.run("ottla", [*OTTLA.start_command, file], status=1)

    assert remedy in "\n".join(start.errors)
