//! The settings of TLS and SASL. Each can also be set for one listener.

use super::notation::*;
use super::refused::NO_PLUG_INS;
use crate::settings::setting::{Range, Setting};

const STORE_TYPES: Range = Range::AnyCaseOf(&["JKS", "PKCS12", "PEM"]);

const SERVER_HANDLERS: &[&str] = &[
    "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler",
    "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerValidatorCallbackHandler",
    "org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler",
    "org.apache.kafka.common.security.plain.internals.PlainServerCallbackHandler",
];
const LOGIN_HANDLERS: &[&str] = &[
    "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
    "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler",
    "org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredLoginCallbackHandler",
];

settings! {
    STORES:
    /// The file with a listener's key and certificates. It is read again when it changes.
    SSL_KEYSTORE_LOCATION = string("ssl.keystore.location");
    /// The key store's format. Ottla goes by the file's content.
    SSL_KEYSTORE_TYPE = string("ssl.keystore.type").within(STORE_TYPES).default("JKS");
    /// The key store's password.
    SSL_KEYSTORE_PASSWORD = password("ssl.keystore.password");
    /// The password of the key in a JKS store or in PEM, if it is not the store's.
    SSL_KEY_PASSWORD = password("ssl.key.password");
    /// The private key as PEM text, in place of a file.
    SSL_KEYSTORE_KEY = password("ssl.keystore.key");
    /// The certificates of `ssl.keystore.key`, as PEM text.
    SSL_KEYSTORE_CERTIFICATE_CHAIN = password("ssl.keystore.certificate.chain");
    /// The file with the certificates to trust. It is read again when it changes.
    SSL_TRUSTSTORE_LOCATION = string("ssl.truststore.location");
    /// The trust store's format. Ottla goes by the file's content.
    SSL_TRUSTSTORE_TYPE = string("ssl.truststore.type").within(STORE_TYPES).default("JKS");
    /// The trust store's password.
    SSL_TRUSTSTORE_PASSWORD = password("ssl.truststore.password");
    /// The certificates to trust as PEM text, in place of a file.
    SSL_TRUSTSTORE_CERTIFICATES = password("ssl.truststore.certificates");
}

settings! {
    TLS:
    /// Whether clients must or may show a certificate. A SASL_SSL listener heeds only its own value.
    SSL_CLIENT_AUTH = string("ssl.client.auth")
        .within(Range::AnyCaseOf(&["required", "requested", "none"])).default("none");
    /// How the subject of a client's certificate becomes a user's name.
    SSL_PRINCIPAL_MAPPING_RULES = string("ssl.principal.mapping.rules").default("DEFAULT");
    /// Unless this is empty, another node's certificate must name the host that was dialled.
    SSL_ENDPOINT_IDENTIFICATION = string("ssl.endpoint.identification.algorithm").default("https");
    /// The versions of TLS to allow. Those before 1.2 are never spoken.
    SSL_ENABLED_PROTOCOLS = list("ssl.enabled.protocols").default("TLSv1.2,TLSv1.3");
    /// The cipher suites to allow, the preferred first. Unless set, all with AES-GCM or ChaCha20 and forward secrecy.
    SSL_CIPHER_SUITES = list("ssl.cipher.suites").default("");
}

settings! {
    SASL:
    /// The mechanisms of a SASL listener: `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `OAUTHBEARER`.
    SASL_ENABLED_MECHANISMS = list("sasl.enabled.mechanisms");
    /// The mechanism by which brokers log in to each other.
    SASL_MECHANISM_INTER_BROKER = string("sasl.mechanism.inter.broker.protocol");
    /// The mechanism by which nodes log in to controllers.
    SASL_MECHANISM_CONTROLLER = string("sasl.mechanism.controller.protocol");
    /// PLAIN's users, and this node's own credentials. It counts only for one mechanism of one listener.
    SASL_JAAS_CONFIG = password("sasl.jaas.config");
    /// One of Kafka's own classes. That of its unsecured validator makes OAUTHBEARER believe unsigned tokens.
    SASL_SERVER_HANDLER = class("sasl.server.callback.handler.class").only(SERVER_HANDLERS, NO_PLUG_INS);
    /// The largest frame before a login.
    SASL_SERVER_MAX_RECEIVE_SIZE = int("sasl.server.max.receive.size").at_least(1).default("524288");
    /// How long a connection has for its TLS handshake and its login.
    OTTLA_LOGIN_TIMEOUT_MS = int("ottla.login.timeout.ms").at_least(1).default("10000");
    /// How long a refused login waits for its answer.
    FAILED_AUTHENTICATION_DELAY_MS = int("connection.failed.authentication.delay.ms").at_least(0).default("100");
    /// How long a login lasts before the client must repeat it. With 0, only a token's expiry ends it.
    CONNECTIONS_MAX_REAUTH_MS = long("connections.max.reauth.ms").at_least(0).default("0");
    /// Where the keys that sign tokens are: an `https:`, `http:` or `file:` URL.
    OAUTH_JWKS_URL = string("sasl.oauthbearer.jwks.endpoint.url");
    /// How often keys are fetched from the web. A token with an unknown key has them fetched at once.
    OAUTH_JWKS_REFRESH_MS = long("sasl.oauthbearer.jwks.endpoint.refresh.ms").at_least(1).default("3600000");
    /// The issuer that a token must name. Unless set, any.
    OAUTH_EXPECTED_ISSUER = string("sasl.oauthbearer.expected.issuer");
    /// The audiences of which a token must name one. Unless set, it must name none.
    OAUTH_EXPECTED_AUDIENCE = list("sasl.oauthbearer.expected.audience").default("");
    /// How far the identity provider's clock may be from this node's.
    OAUTH_CLOCK_SKEW_SECONDS = int("sasl.oauthbearer.clock.skew.seconds").at_least(0).default("30");
    /// The claim that holds the user's name.
    OAUTH_SUB_CLAIM_NAME = string("sasl.oauthbearer.sub.claim.name").default("sub");
    /// Where this node gets the token for its own logins: an `https:`, `http:` or `file:` URL.
    OAUTH_TOKEN_URL = string("sasl.oauthbearer.token.endpoint.url");
    /// This node's id at the identity provider. Unless set, the JAAS option `clientId`.
    OAUTH_CLIENT_ID = string("sasl.oauthbearer.client.credentials.client.id");
    /// This node's secret at the identity provider. Unless set, the JAAS option `clientSecret`.
    OAUTH_CLIENT_SECRET = password("sasl.oauthbearer.client.credentials.client.secret");
    /// The scope that this node asks for. Unless set, the JAAS option `scope`.
    OAUTH_SCOPE = string("sasl.oauthbearer.scope");
    /// With `sasl.login.read.timeout.ms`, how long the identity provider has to answer.
    SASL_LOGIN_CONNECT_TIMEOUT_MS = int("sasl.login.connect.timeout.ms").at_least(1).default("5000");
    /// With `sasl.login.connect.timeout.ms`, how long the identity provider has to answer.
    SASL_LOGIN_READ_TIMEOUT_MS = int("sasl.login.read.timeout.ms").at_least(1).default("5000");
    /// One of Kafka's own classes for OAUTHBEARER. Where the token comes from follows from the other settings.
    SASL_LOGIN_HANDLER = class("sasl.login.callback.handler.class").only(LOGIN_HANDLERS, NO_PLUG_INS);
}

settings! {
    OF_THE_NODE:
    /// The protocol, and so the name, of the inter-broker listener, if `inter.broker.listener.name` is not set.
    SECURITY_INTER_BROKER_PROTOCOL = string("security.inter.broker.protocol")
        .within(Range::AnyCaseOf(&["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]));
    /// The names of the providers whose `${name:path:key}` is replaced in any value.
    CONFIG_PROVIDERS = list("config.providers").default("");
}

without_effect! {
    /// No effect: they tune Kerberos, delegation tokens, signed assertions, or Java's own TLS and logins.
    UNUSED = [
        long("delegation.token.expiry.check.interval.ms"),
        long("delegation.token.expiry.time.ms"),
        long("delegation.token.max.lifetime.ms"),
        string("sasl.kerberos.kinit.cmd"),
        long("sasl.kerberos.min.time.before.relogin"),
        list("sasl.kerberos.principal.to.local.rules"),
        string("sasl.kerberos.service.name"),
        double("sasl.kerberos.ticket.renew.jitter"),
        double("sasl.kerberos.ticket.renew.window.factor"),
        short("sasl.login.refresh.buffer.seconds"),
        short("sasl.login.refresh.min.period.seconds"),
        double("sasl.login.refresh.window.factor"),
        double("sasl.login.refresh.window.jitter"),
        long("sasl.login.retry.backoff.max.ms"),
        long("sasl.login.retry.backoff.ms"),
        string("sasl.oauthbearer.assertion.algorithm"),
        string("sasl.oauthbearer.assertion.claim.aud"),
        int("sasl.oauthbearer.assertion.claim.exp.seconds"),
        string("sasl.oauthbearer.assertion.claim.iss"),
        boolean("sasl.oauthbearer.assertion.claim.jti.include"),
        int("sasl.oauthbearer.assertion.claim.nbf.seconds"),
        string("sasl.oauthbearer.assertion.claim.sub"),
        string("sasl.oauthbearer.assertion.file"),
        string("sasl.oauthbearer.assertion.private.key.file"),
        password("sasl.oauthbearer.assertion.private.key.passphrase"),
        string("sasl.oauthbearer.assertion.template.file"),
        long("sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms"),
        long("sasl.oauthbearer.jwks.endpoint.retry.backoff.ms"),
        string("sasl.oauthbearer.scope.claim.name"),
        boolean("ssl.allow.dn.changes"),
        boolean("ssl.allow.san.changes"),
        string("ssl.keymanager.algorithm"),
        string("ssl.protocol"),
        string("ssl.secure.random.implementation"),
        string("ssl.trustmanager.algorithm"),
    ];
}

pub(in crate::settings) fn for_listeners() -> impl Iterator<Item = &'static Setting> {
    [STORES, TLS, SASL].into_iter().flatten().copied()
}

/// Whether it can be changed for one listener of one broker while that runs.
pub(in crate::settings) fn is_of_a_store(setting: &Setting) -> bool {
    STORES.iter().any(|store| store.name == setting.name)
}
