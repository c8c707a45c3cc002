"""Outside clients connect by each mechanism, and Kafka's tools manage the users."""

import pytest

from harness.clients import CONFLUENT_KAFKA, FRANZ_GO, JAVA
from harness.driver import Driver
from harness.records import Record, numbered
from harness.tools import Tools
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="security")

SECURITY = "org.apache.kafka.common.security"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
# The large one takes many records of TLS, and is read from its file.
RECORDS = [*numbered("small", 3), Record("large " * 50_000)]


def java_login(mechanism, stores, user="alice", password="alice-secret"):
    module = "plain.Plain" if mechanism == "PLAIN" else "scram.Scram"
    options = f'username="{user}" password="{password}"'
    return {
        "security.protocol": "SASL_SSL",
        "ssl.truststore.location": str(stores / "trust.jks"),
        "sasl.mechanism": mechanism,
        "sasl.jaas.config": f"{SECURITY}.{module}LoginModule required {options};",
    }


def java_token(provider):
    bearer = f"{SECURITY}.oauthbearer.OAuthBearer"
    return {
        "sasl.jaas.config": f'{bearer}LoginModule required clientId="a" clientSecret="b";',
        "sasl.login.callback.handler.class": f"{bearer}LoginCallbackHandler",
        "sasl.oauthbearer.token.endpoint.url": provider.token_url,
    }


def librdkafka_login(mechanism, stores):
    return {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(stores / "ca.crt"),
        "sasl.mechanism": mechanism,
        "sasl.username": "alice",
        "sasl.password": "alice-secret",
    }


def librdkafka_token(provider):
    return {
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.client.id": "a",
        "sasl.oauthbearer.client.secret": "b",
        "sasl.oauthbearer.token.endpoint.url": provider.token_url,
    }


LOGINS = {
    JAVA: (java_login, java_token),
    CONFLUENT_KAFKA: (librdkafka_login, librdkafka_token),
    FRANZ_GO: (librdkafka_login, lambda provider: {"sasl.password": provider.token()}),
}


def assert_round_trip(driver):
    assert driver.produce(RECORDS) == {0: list(range(len(RECORDS)))}
    assert driver.replay(0, len(RECORDS)).records() == RECORDS


@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("client", LOGINS, ids=lambda client: client.name)
def test_logs_in(client, mechanism, secured, stores, provider, processes, topic):
    login, token = LOGINS[client]
    properties = login(mechanism, stores) | (token(provider) if mechanism == "OAUTHBEARER" else {})

    address = secured.addresses["LOGINS"]
    assert_round_trip(Driver(client, processes, address, topic, properties=properties))


@pytest.mark.parametrize("client", [CONFLUENT_KAFKA, FRANZ_GO], ids=lambda client: client.name)
def test_shows_a_certificate(client, secured, stores, processes, topic):
    properties = {
        "security.protocol": "SSL",
        "ssl.ca.location": str(stores / "ca.crt"),
        "ssl.certificate.location": str(stores / "alice.crt"),
        "ssl.key.location": str(stores / "alice.key"),
    }

    address = secured.addresses["MUTUAL"]
    assert_round_trip(Driver(client, processes, address, topic, properties=properties))


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_java_takes_the_stores_of_the_common_recipe(version, secured, stores, processes, topic):
    properties = java_certificate(stores) | {"ssl.enabled.protocols": version}

    address = secured.addresses["RECIPE"]
    assert_round_trip(Driver(JAVA, processes, address, topic, properties=properties))


def java_certificate(stores):
    return {
        "security.protocol": "SSL",
        "ssl.truststore.location": str(stores / "trust.jks"),
        "ssl.keystore.location": str(stores / "recipe.jks"),
        "ssl.keystore.password": "store-secret",
        "ssl.key.password": "key-secret",
    }


@pytest.mark.own_feature
def test_a_certificates_user_is_named_as_java_names_it(secured, stores, processes, topic):
    properties = java_certificate(stores)
    # As X500Principal.getName writes it, and then quoted for the log.
    email = "1.2.840.113549.1.9.1=#160f" + b"ops@example.org".hex()
    principal = rf'principal="User:{email},CN=localhost,OU=Streams\\, Inc.,L=Zürich,DC=example"'

    Driver(JAVA, processes, secured.addresses["RECIPE"], topic, properties=properties).create(1)

    wait_until(lambda: any(principal in line for line in secured.log), "the audit line")


@pytest.mark.better("Kafka 4 refuses the nonce that librdkafka before 2.6.1 sends")
def test_an_old_librdkafka_logs_in_by_scram(secured, stores, processes):
    settings = (f"-X{key}={it}" for key, it in librdkafka_login("SCRAM-SHA-256", stores).items())

    kcat = processes.run(
        "kcat", ["kcat", "-L", "-m30", f"-b{secured.addresses['LOGINS']}", *settings]
    )

    assert " 1 brokers:" in kcat.output


def test_kafka_configs_manages_users(secured, stores, processes):
    tools = Tools(processes, secured.addresses["LOGINS"])

    def configs(user, arguments, **options):
        login = java_login("SCRAM-SHA-512", stores, user, f"{user}-secret")
        file = processes.write_properties(user, login)
        return tools(f"configs --command-config {file} --entity-type users {arguments}", **options)

    password = "SCRAM-SHA-512=[iterations=8192,password=bob-secret]"
    configs("alice", f"--entity-name bob --alter --add-config {password}")
    described = configs("bob", "--describe")
    configs("alice", "--entity-name bob --alter --delete-config SCRAM-SHA-512")

    assert "user-principal 'bob' are SCRAM-SHA-512=iterations=8192" in described
    assert "user-principal 'alice' are SCRAM-SHA-256=iterations=4096, SCRAM-SHA-512" in described
    configs("bob", "--describe", status=1)
