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


def test_a_config_provider_gives_the_password(secured, stores, processes, monkeypatch):
    package = "org.apache.kafka.common.config.provider"
    properties = java_login("PLAIN", stores, password="${env:ALICE}") | {
        "config.providers": "env",
        "config.providers.env.class": f"{package}.EnvVarConfigProvider",
    }
    ottla = Commands(processes, secured.addresses["LOGINS"], properties)

    assert 'sasl.jaas.config: the environment has no text for "ALICE"' in ottla.refusal("topic ls")
    monkeypatch.setenv("ALICE", "alice-secret")
    ottla("topic list")


@pytest.fixture
def registry(secured):
    return secured.registry_address.replace("127.0.0.1", "localhost")


@pytest.mark.own_feature
def test_the_registry_is_reached_by_each_login(
    secured, registry, stores, provider, processes, topic
):
    password = java_login("SCRAM-SHA-512", stores)
    token = java_login("OAUTHBEARER", stores) | java_token(provider)
    logins = [
        password | {"basic.auth.user.info": "alice:alice-secret"},
        password | {"schema.registry.url": f"https://alice:alice-secret@{registry}"},
        password | {"basic.auth.credentials.source": "SASL_INHERIT"},
        password | {"schema.registry.url": f"alice:alice-secret@{registry}"},
        password | {"schema.registry.bearer.auth.token": provider.token()},
        token | {"bearer.auth.credentials.source": "SASL_OAUTHBEARER_INHERIT"},
        password
        | {
            "bearer.auth.issuer.endpoint.url": provider.token_url,
            "bearer.auth.client.id": "a",
            "bearer.auth.client.secret": "b",
        },
        password
        | {
            "schema.registry.ssl.truststore.location": stores / "trust.jks",
            "schema.registry.ssl.keystore.location": stores / "openssl.p12",
            "schema.registry.ssl.keystore.password": "store-secret",
        },
    ]
    Commands(processes, secured.address)(f"topic create {topic}")

    for number, login in enumerate(logins):
        properties = {"schema.registry.url": f"https://{registry}"} | login
        ottla = Commands(processes, secured.addresses["LOGINS"], properties)
        ottla(f"schema register {topic}-value - -t avro", '"int"')
        ottla(f"produce {topic} --schema", str(number))
        assert ottla(f"consume {topic} -ed -o -1").lines == [str(number)]


@pytest.mark.own_feature
def test_each_mismatch_with_the_registry_is_explained(secured, registry, stores, processes):
    login = java_login("PLAIN", stores)
    cases = [
        # The brokers' password is not sent unless the properties say so.
        (f"https://{registry}", login, "Check basic.auth.user.info"),
        (f"https://alice:wrong-secret@{registry}", login, "Check basic.auth.user.info"),
        (f"https://alice:alice-secret@{registry}", {}, "add it to the trust store"),
        (f"http://{registry}", login, "https://"),
        (f"ftp://alice:alice-secret@{registry}", login, "is no URL"),
        (f"https://{registry}", login | {"basic.auth.user.info": "a-secret"}, "USER:PASSWORD"),
    ]

    for url, properties, explanation in cases:
        ottla = Commands(processes, secured.addresses["LOGINS"], properties)
        refusal = ottla.refusal(f"schema list --registry {url}")
        assert explanation in refusal
        assert "-secret" not in refusal
