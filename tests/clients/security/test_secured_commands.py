"""Ottla's commands connect by each mechanism, and say what is wrong when they cannot."""

import pytest
from test_logins import MECHANISMS, java_login, java_token

from harness.commands import Commands

pytestmark = pytest.mark.suite(name="cli")


def assert_round_trip(ottla, topic, group):
    large = "large " * 50_000
    ottla(f"topic create {topic}")
    ottla(f"produce {topic}", f"{large}\nsmall\n")
    assert ottla(f"consume {topic} -g {group} -n 1").lines == [large]
    assert ottla.json(f"group describe {group}")["lag"] == 1


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_commands_log_in(mechanism, secured, stores, provider, processes, topic, group):
    token = java_token(provider) if mechanism == "OAUTHBEARER" else {}
    properties = java_login(mechanism, stores) | token

    assert_round_trip(Commands(processes, secured.addresses["LOGINS"], properties), topic, group)


def test_commands_show_a_certificate(secured, stores, processes, topic, group):
    properties = {
        "security.protocol": "SSL",
        "ssl.truststore.location": stores / "trust.jks",
        "ssl.keystore.location": stores / "openssl.p12",
        "ssl.keystore.password": "store-secret",
    }

    assert_round_trip(Commands(processes, secured.addresses["MUTUAL"], properties), topic, group)


def test_each_mismatch_is_explained(secured, stores, processes):
    tls = {"security.protocol": "SSL", "ssl.truststore.location": stores / "trust.jks"}
    login = java_login("SCRAM-SHA-256", stores)
    cases = [
        ("LOGINS", {}, "security.protocol to SSL or SASL_SSL"),
        ("PLAINTEXT", tls, "security.protocol to PLAINTEXT"),
        (
            "LOGINS",
            tls,
            "it expects a login. Set security.protocol to SASL_SSL, sasl.mechanism to ",
        ),
        ("PLAINTEXT", login | {"security.protocol": "SASL_PLAINTEXT"}, "it expects no login"),
        ("LOGINS", java_login("PLAIN", stores, password="wrong-secret"), "the login failed"),
        ("LOGINS", login | {"ssl.truststore.location": ""}, "add it to the trust store"),
        ("MUTUAL", tls, "certificate"),
        ("LOGINS", login | {"sasl.jaas.config": ""}, "nothing to log in with"),
        ("LOGINS", {"security.protocol": "TLS"}, "line 1: security.protocol: use PLAINTEXT, SSL"),
    ]

    for listener, properties, explanation in cases:
        ottla = Commands(processes, secured.addresses[listener], properties)
        refusal = ottla.refusal("topic list")
        assert explanation in refusal
        assert "-secret" not in refusal
