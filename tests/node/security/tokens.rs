//! OAUTHBEARER.

use std::fs;

use kafka_protocol::ResponseError::SaslAuthenticationFailed;
use serde_json::json;

use super::certificates::{Identity, authority, for_loopback};
use super::provider::{Provider, Signer, claims, encode};
use super::{BEARER_MODULE, Secured};
use crate::client::now_ms;
use crate::fixture::{Port, is_kafka, skip_on_kafka, wait_until};

const VALIDATOR: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler";

impl Secured {
    pub(super) fn with_bearer(options: &str) -> Self {
        let jaas = format!("{BEARER_MODULE} {options};");
        let own = [("sasl.enabled.mechanisms", "OAUTHBEARER"), ("oauthbearer.sasl.jaas.config", &jaas)];
        Self::unformatted("SASL_PLAINTEXT", &own)
    }

    pub(super) fn checking_against(mut self, url: &str) -> Self {
        self.set(&[
            ("oauthbearer.sasl.server.callback.handler.class", VALIDATOR),
            ("oauthbearer.sasl.oauthbearer.jwks.endpoint.url", url),
            ("oauthbearer.sasl.oauthbearer.expected.issuer", "provider"),
            ("oauthbearer.sasl.oauthbearer.expected.audience", "other,cluster"),
        ]);
        self.node.set_java_options(&format!("-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={url}"));
        self.started()
    }

    fn takes(&self, token: &str) -> bool {
        self.connect().log_in_bearer(token).is_ok()
    }
}

fn unsigned_token() -> String {
    format!("{}.{}.", encode(r#"{"alg":"none"}"#), claims(json!({})))
}

#[test]
fn only_a_current_token_from_the_provider_for_this_cluster_is_let_in() {
    let provider = Provider::start(None);
    let secured = Secured::with_bearer("").checking_against(&provider.url);
    let mut client = secured.connect();

    let lifetime = client.log_in_bearer(&provider.token(json!({}))).unwrap();
    assert!((3_000_000..=3_600_000).contains(&lifetime) && client.is_served(), "{lifetime}");

    for (token, reason) in [
        (provider.token(json!({"exp": now_ms() / 1000 - 60})), "the token expired"),
        (provider.token(json!({"iss": "impostor"})), "sasl.oauthbearer.expected.issuer is"),
        (provider.token(json!({"aud": ["web"]})), "sasl.oauthbearer.expected.audience is"),
        (Signer::new().token(json!({})), "is not signed by any of the 1 keys from http://127.0.0.1"),
        (unsigned_token(), "is not signed with a public key"),
    ] {
        let mut client = secured.connect();
        assert_eq!(client.log_in_bearer(&token), Err(SaslAuthenticationFailed), "{reason}");
        assert!(client.gets_closed());
        secured.expect_refusal(reason);
        assert!(is_kafka() || token.split_terminator('.').all(|part| !secured.node.log().contains(part)));
    }
}

#[test]
fn a_provider_is_trusted_by_the_store_in_the_jaas_options_and_its_new_key_is_fetched() {
    skip_on_kafka!("Kafka fetches keys only later");
    let root = Identity::self_signed(authority("root"));
    let provider = Provider::start(Some(&root.issue(for_loopback("provider"))));
    let options = format!("ssl.truststore.certificates=\"{}\"", root.chain_pem());
    let [trusting, wary] = [&options, ""].map(|it| Secured::with_bearer(it).checking_against(&provider.url));
    let earlier = provider.token(json!({}));
    assert!(trusting.takes(&earlier) && !wary.takes(&earlier));
    wary.node.wait_for_log("The keys for OAUTHBEARER stay as they were: cannot fetch https://");

    *provider.signer.lock().unwrap() = Signer::new();

    wait_until("the new key", || trusting.takes(&provider.token(json!({}))));
    assert!(!trusting.takes(&earlier));
}

#[test]
fn keys_come_from_a_file_and_a_session_ends_with_its_token() {
    let (secured, signer) = (Secured::with_bearer(""), Signer::new());
    let path = secured.node.folder().join("keys.json");
    fs::write(&path, signer.key_set().to_string()).unwrap();
    let secured = secured.checking_against(&format!("file://{}", path.display()));
    let mut client = secured.connect();

    client.log_in_bearer(&signer.token(json!({"exp": now_ms() / 1000 + 1}))).unwrap();

    wait_until("the session to end", || !client.is_served());
}

#[test]
fn a_node_starts_while_its_provider_is_away_and_lets_nobody_in() {
    skip_on_kafka!("Kafka does not start");
    let silent = Port::reserve();
    let url = format!("http://{}/keys?key=url-secret", silent.address());

    let secured = Secured::with_bearer("").checking_against(&url);

    assert!(!secured.takes(&Signer::new().token(json!({}))));
    assert!(!secured.node.wait_for_log("cannot fetch http://127.0.0.1")[0].contains("url-secret"));
}

#[test]
fn unsigned_tokens_work_where_they_are_asked_for_with_a_warning() {
    let secured = Secured::with_bearer("unsecuredLoginStringClaim_sub=\"node\"").started();

    assert!(secured.takes(&unsigned_token()));
    assert!(is_kafka() || secured.node.log().contains("The listener SECURE believes unsigned tokens"));
}
