//! Security settings that cannot be honoured stop the start.

use super::certificates::{Identity, authority, for_loopback};
use super::{BEARER_MODULE, PLAIN_MODULE, Secured};
use crate::fixture::{Process, ottla, skip_on_kafka};

/// What a start with these lines more prints as it fails.
#[track_caller]
fn refusal(secured: &Secured, lines: &[&str]) -> String {
    let mut command = ottla();
    command.arg("start").arg(secured.node.properties_file());
    let mut process = Process::spawn(command.args(lines.iter().flat_map(|line| ["--override", line])));
    assert_eq!(process.wait_for_exit().code(), Some(1), "{lines:?}");
    assert!(!process.log().contains("-secret"), "{}", process.log());
    process.log()
}

#[test]
fn sasl_that_cannot_work_is_refused_with_the_setting_and_the_remedy() {
    skip_on_kafka!("the messages are Ottla's");
    let secured = Secured::with_plain();
    secured.node.format();
    let own = |line: &str| format!("listener.name.secure.{line}");
    let jaas = |text: &str| own(&format!("plain.sasl.jaas.config={text}"));
    let env = "config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider";
    let bearer = own(&format!("oauthbearer.sasl.jaas.config={BEARER_MODULE};"));
    let between = "inter.broker.listener.name=SECURE";
    let cases: [(&[&str], &str); 13] = [
        (&[&own("sasl.enabled.mechanisms=PLAIN,GSSAPI")], "sasl.enabled.mechanisms: Ottla has no Kerberos"),
        (&[&own("plain.sasl.server.callback.handler.class=org.example.Ldap")], "cannot run Java classes"),
        (&["delegation.token.secret.key=a-secret"], "Ottla has no delegation tokens"),
        (&[&jaas("org.example.Ldap required bind=\"a-secret\";")], "cannot run the login module"),
        (&[&jaas(&format!("{PLAIN_MODULE} user_a=\"a-secret\""))], "the ; that ends a login module"),
        (&[&jaas("")], "listener.name.secure.plain.sasl.jaas.config: PLAIN has no users"),
        (
            &[&own("sasl.enabled.mechanisms=OAUTHBEARER"), &bearer],
            "OAUTHBEARER has no keys to check tokens with",
        ),
        (&[between], "sasl.mechanism.inter.broker.protocol: it is not set"),
        (&[between, "sasl.mechanism.inter.broker.protocol=SCRAM-SHA-256"], "SECURE lacks SCRAM-SHA-256"),
        (&[between, "sasl.mechanism.inter.broker.protocol=PLAIN"], "nothing to log in with"),
        (&["ssl.key.password=${vault:a:b}"], "it names a provider that config.providers lacks"),
        (&["config.providers=v", "config.providers.v.class=org.example.Vault"], "cannot run Java classes"),
        (
            &["config.providers=env", env, "ssl.key.password=${env:OTTLA_UNSET}"],
            "no text for \"OTTLA_UNSET\"",
        ),
    ];

    for (lines, cause) in cases {
        let output = refusal(&secured, lines);
        assert!(output.contains(cause), "{cause:?} is not in:\n{output}");
    }
}

#[test]
fn a_store_that_cannot_be_used_is_refused_with_the_setting_and_the_remedy() {
    skip_on_kafka!("the messages are Ottla's");
    let root = Identity::self_signed(authority("root"));
    let secured = Secured::unformatted("SSL", &[]);
    secured.node.format();
    let path = secured.node.folder().join("node.p12");
    root.write_pkcs12(&path, "store-secret");
    let (store, password) =
        (format!("ssl.keystore.location={}", path.display()), "ssl.keystore.password=store-secret");
    let key = format!("ssl.keystore.key={}", root.key_pem());
    let others = format!("ssl.keystore.certificate.chain={}", root.issue(for_loopback("other")).chain_pem());
    let others = others.split_inclusive("END CERTIFICATE-----").next().unwrap();
    let not_a_store =
        format!("ssl.keystore.location={}", secured.node.log_dir().join("meta.properties").display());
    let cases: [(&[&str], &str); 9] = [
        (&[], "ssl.keystore.location: a TLS listener needs a key store"),
        (&[&format!("{store}.gone")], "node.p12.gone\": No such file"),
        (&[&not_a_store], "is not a PEM, PKCS12 or JKS store"),
        (&[&store, "ssl.keystore.password=wrong-secret"], "is not opened by ssl.keystore.password"),
        (&[&store, password, "ssl.keystore.type=PKCS11"], "Use one of JKS, PKCS12, PEM"),
        (&[&store, password, "ssl.client.auth=required"], "nothing says whom to trust"),
        (&[&store, password, "ssl.principal.mapping.rules=RULE:x"], "is no rule"),
        (&[&key, others], "no certificate there belongs to the private key"),
        (&[&key[..100]], "has a PEM block that is cut short"),
    ];

    for (lines, cause) in cases {
        let output = refusal(&secured, lines);
        assert!(output.contains(cause), "{cause:?} is not in:\n{output}");
    }
}
