//! HTTPS, and logins by HTTP as the users of the clients' listeners.

use serde_json::json;

use super::certificates::*;
use super::provider::{Provider, Signer};
use super::tls::root;
use super::{PLAIN_MODULE, SCRAM_MODULE, Secured};
use crate::client::*;
use crate::fixture::{AUTHORIZER, HTTP, Node, REGISTRY, skip_on_kafka, wait_until};

impl Secured {
    fn with_http(mut self) -> Self {
        self.node.set(&[HTTP, REGISTRY, ("connection.failed.authentication.delay.ms", "0")]);
        self
    }
}

/// Whether a request gets past the login, to a path that has nothing.
#[track_caller]
fn is_let_in(http: Http) -> bool {
    let answer = http.get("/nothing");
    assert!([401, 404].contains(&answer.status), "{answer:?}");
    answer.status == 404
}

#[test]
fn plain_and_scram_users_log_in_by_their_current_passwords() {
    skip_on_kafka!("it has no HTTP listener");
    let mut secured = Secured::with_plain().with_http();
    let module = format!("{SCRAM_MODULE};");
    secured.set(&[
        ("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-512"),
        ("scram-sha-512.sasl.jaas.config", &module),
    ]);
    let node = secured.started().node;
    let mut admin = node.client();
    admin.alter_user(&[SCRAM_512.upsertion("cy", "cÿ:secret")], &[]).unwrap();
    admin.alter_user(&[SCRAM_256.upsertion("di", "di-secret")], &[]).unwrap();

    for http in [node.http(), node.registry()] {
        let logs_in = |user, password| is_let_in(http.clone().basic(user, password));
        assert!(logs_in("ann", "ann-secret") && logs_in("cy", "cÿ:secret"));
        assert!(!logs_in("ann", "bo-secret") && !logs_in("cy", "") && !logs_in("ANONYMOUS", ""));
        assert!(!logs_in("di", "di-secret"), "no listener has her mechanism");
        assert!(!is_let_in(http.clone().bearer("a-secret")));
        assert!(!is_let_in(http.clone().header("Authorization", "Basic !")));
        assert!(http.get("/").header("www-authenticate").unwrap().starts_with("Basic realm="));
        assert_eq!(http.get("/health/ready").status, 200);
    }
    let named =
        |http: Http| http.basic("ann", "ann-secret").header("Host", "proxy.example").get("/nothing").status;
    assert_eq!((named(node.http()), named(node.registry())), (403, 404));

    admin.alter_user(&[SCRAM_512.upsertion("cy", "new-secret")], &[]).unwrap();
    assert!(
        !is_let_in(node.http().basic("cy", "cÿ:secret")) && is_let_in(node.http().basic("cy", "new-secret"))
    );
    admin.alter_user(&[], &[SCRAM_512.deletion("cy")]).unwrap();
    assert!(!is_let_in(node.http().basic("cy", "new-secret")));
    let refusal = &node.wait_for_log(r#"event=login_refused principal="User:cy""#)[0];
    assert!(refusal.contains(r#"listener="HTTP""#) && refusal.contains(r#"mechanism="Basic""#), "{refusal}");
    assert!(!node.log().contains("secret"));
}

#[test]
fn an_authorizer_alone_demands_a_login_which_scram_users_have() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP, AUTHORIZER, ("super.users", "User:ANONYMOUS")]);

    node.client().alter_user(&[SCRAM_256.upsertion("ann", "ann-secret")], &[]).unwrap();

    assert!(!is_let_in(node.http()) && is_let_in(node.http().basic("ann", "ann-secret")));
}

#[test]
fn a_current_token_from_the_provider_logs_in() {
    skip_on_kafka!("it has no HTTP listener");
    let provider = Provider::start(None);
    let node = Secured::with_bearer("").with_http().checking_against(&provider.url).node;
    let takes = |token: String| is_let_in(node.registry().bearer(&token));

    assert!(takes(provider.token(json!({}))));

    assert!(
        !takes(provider.token(json!({"exp": now_ms() / 1000 - 60})))
            && !takes(Signer::new().token(json!({})))
    );
    assert!(node.registry().get("/").header("www-authenticate").unwrap().starts_with("Bearer"));
    node.wait_for_log(r#"mechanism="Bearer" reason="the token expired"#);
}

#[test]
fn a_certificate_logs_in_and_health_checks_need_none() {
    skip_on_kafka!("it has no HTTP listener");
    let (root, stranger) = (root(), Identity::self_signed(authority("other")).issue(named("eve", &[])));
    let mut secured = Secured::with_tls("SSL", &root).with_http();
    secured.set(&[("ssl.client.auth", "required")]);
    let node = secured.started().node;
    let showing = |own| node.http().tls(root.client(own));
    let ann = root.issue(named("ann", &[]));

    assert!(is_let_in(showing(Some(&ann))) && !is_let_in(showing(None)));
    assert!(showing(Some(&stranger)).try_send("GET", "/nothing", b"").is_err());
    node.wait_for_log(r#"listener="HTTP" client_id="" mechanism="SSL""#);

    assert_eq!(showing(None).get("/health/ready").status, 200);
    assert_eq!(node.http().get("/health/ready").status, 200);
    let unencrypted = node.http().get("/");
    assert!(unencrypted.status == 400 && unencrypted.body.contains("https://"), "{unencrypted:?}");
}

#[test]
fn a_listener_that_wants_a_certificate_and_a_password_lends_its_users_on_those_terms() {
    skip_on_kafka!("it has no HTTP listener");
    let (root, users) = (root(), format!("{PLAIN_MODULE} user_ann=\"ann-secret\";"));
    let mut secured = Secured::with_tls("SASL_SSL", &root).with_http();
    secured.set(&[
        ("ssl.client.auth", "required"),
        ("sasl.enabled.mechanisms", "PLAIN"),
        ("plain.sasl.jaas.config", &users),
    ]);
    let (node, laptop) = (secured.started().node, root.issue(named("laptop", &[])));
    let showing = |own| node.registry().tls(root.client(own));

    assert!(is_let_in(showing(Some(&laptop)).basic("ann", "ann-secret")));

    assert!(!is_let_in(showing(Some(&laptop))) && !is_let_in(showing(None).basic("ann", "ann-secret")));
}

#[test]
fn https_shows_a_renewed_certificate_and_a_scheme_overrules_the_listeners() {
    skip_on_kafka!("it has no HTTP listener");
    let (first, second) = (root(), Identity::self_signed(authority("second")));
    let mut secured = Secured::with_store(&first.issue(for_loopback("node"))).with_http();
    secured.node.set(&[(REGISTRY.0, &format!("http://{}", REGISTRY.1))]);
    let node = secured.started().node;
    let is_trusted_by =
        |root: &Identity| node.http().tls(root.client(None)).try_send("GET", "/nothing", b"").is_ok();
    assert!(is_trusted_by(&first) && !is_trusted_by(&second) && is_let_in(node.registry()));

    second.issue(for_loopback("node")).write_pkcs12(&node.folder().join("node.p12"), "store-secret");

    wait_until("the renewed certificate", || is_trusted_by(&second));
}

#[test]
fn https_needs_no_other_listener_with_tls() {
    skip_on_kafka!("it has no HTTP listener");
    let (root, listener) = (root(), format!("https://{}", HTTP.1));
    let store = root.issue(for_loopback("node")).key_settings();
    let settings: Vec<_> =
        store.iter().map(|(key, value)| (*key, value.as_str())).chain([(HTTP.0, &*listener)]).collect();

    let node = Node::running(&settings);

    assert!(is_let_in(node.http().tls(root.client(None))));
}
