//! PLAIN and SCRAM, and where their passwords come from.

use std::fs;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::DescribeUserScramCredentialsRequest;

use super::{PLAIN_MODULE, SCRAM_MODULE, Secured};
use crate::client::*;
use crate::fixture::{CLUSTER_ID, Node, Process, is_kafka, ottla};

const PROVIDERS: &str = "org.apache.kafka.common.config.provider";

#[test]
fn plain_lets_in_only_a_user_with_its_own_password() {
    let secured = Secured::with_plain().started();
    let mut client = secured.connect();

    assert_eq!(client.log_in_plain("ann", "ann-secret"), Ok(0));
    assert!(client.is_served());

    for (user, reason) in [("bo", "the password is wrong"), ("cy\nfake line", "has no such user")] {
        let mut client = secured.connect();
        assert_eq!(client.log_in_plain(user, "ann-secret"), Err(SaslAuthenticationFailed));
        assert!(client.gets_closed());
        secured.expect_refusal(reason);
    }
    let log = secured.node.log();
    assert!(is_kafka() || !log.contains("-secret") && log.contains(r#"principal="User:cy\nfake line""#));
}

#[test]
fn scram_users_come_from_format_and_the_admin_api_and_outlive_a_restart() {
    let mut secured = Secured::unformatted("SASL_PLAINTEXT", &[]);
    let module = format!("{SCRAM_MODULE};");
    secured.set(&[
        ("sasl.enabled.mechanisms", "SCRAM-SHA-256,SCRAM-SHA-512"),
        ("scram-sha-256.sasl.jaas.config", &module),
        ("scram-sha-512.sasl.jaas.config", &module),
    ]);
    secured.node.set(&[("metadata.log.max.record.bytes.between.snapshots", "1")]);
    let first = "SCRAM-SHA-512=[name=admin,password=\"admin-secret\"]";
    secured.node.format_with(&["--standalone", "-t", CLUSTER_ID, "--add-scram", first]);
    secured.node.start();
    let mut admin = secured.connect();
    admin.log_in_scram(SCRAM_512, "admin", "admin-secret").unwrap();

    for (user, password) in [("ann", "old-secret"), ("ann", "änn-secret"), ("bo", "bo-secret")] {
        admin.alter_user(&[SCRAM_256.upsertion(user, password)], &[]).unwrap();
    }
    assert_eq!(secured.connect().log_in_scram(SCRAM_256, "bo", "bo-secret"), Ok(0));
    admin.alter_user(&[], &[SCRAM_256.deletion("bo")]).unwrap();
    let everyone = admin.call(&DescribeUserScramCredentialsRequest::default().with_users(None)).results;
    assert_eq!(everyone.len(), 2);
    secured.node.restart();

    assert_eq!(secured.connect().log_in_scram(SCRAM_256, "ann", "änn-secret"), Ok(0));
    for (scram, user, password, reason) in [
        (SCRAM_256, "ann", "old-secret", "SCRAM-SHA-256\" reason=\"the password is wrong"),
        (SCRAM_512, "ann", "änn-secret", "SCRAM-SHA-512\" reason=\"no such user"),
        (SCRAM_256, "bo", "bo-secret", "SCRAM-SHA-256\" reason=\"no such user"),
    ] {
        assert_eq!(secured.connect().log_in_scram(scram, user, password), Err(SaslAuthenticationFailed));
        secured.expect_refusal(reason);
    }
    if !is_kafka() {
        let mut dump = Process::spawn(
            ottla().args(["storage", "dump-metadata", "-c"]).arg(secured.node.properties_file()),
        );
        dump.wait_for_exit();
        assert!(dump.log().contains("\"admin\"") && !dump.log().contains("stored_key"), "{}", dump.log());
    }
}

#[test]
fn a_change_of_a_user_that_is_out_of_order_changes_nothing() {
    let (mut client, user) = (Node::shared().client(), unique_name("user"));
    let good = SCRAM_256.upsertion(&user, "a");

    for (upsertions, error) in [
        (vec![good.clone().with_iterations(4095)], UnacceptableCredential),
        (vec![good.clone().with_iterations(16_385)], UnacceptableCredential),
        (vec![good.clone().with_name(text(""))], UnacceptableCredential),
        (vec![good.clone().with_mechanism(3)], UnsupportedSaslMechanism),
        (vec![good.clone(), SCRAM_512.upsertion(&user, "a")], DuplicateResource),
    ] {
        assert_eq!(client.alter_user(&upsertions, &[]), Err(error));
    }

    assert_eq!(client.describe_user(&user), Err(ResourceNotFound));
}

#[test]
fn a_listener_without_a_section_of_its_own_has_the_users_of_the_common_one() {
    let mut secured = Secured::unformatted("SASL_PLAINTEXT", &[("sasl.enabled.mechanisms", "PLAIN")]);
    let path = secured.node.folder().join("jaas.conf");
    fs::write(&path, format!("KafkaServer {{ {PLAIN_MODULE} user_ann=\"secret\"; }};")).unwrap();
    secured.node.set_java_options(&format!("-Djava.security.auth.login.config={}", path.display()));
    let secured = secured.started();

    assert_eq!(secured.connect().log_in_plain("ann", "secret"), Ok(0));
}

#[test]
fn the_jaas_file_gives_a_listener_its_own_section_before_the_common_one() {
    let mut secured = Secured::unformatted("SASL_PLAINTEXT", &[("sasl.enabled.mechanisms", "PLAIN")]);
    let path = secured.node.folder().join("jaas.conf");
    let section =
        |name, user| format!("{name} {{\n  {PLAIN_MODULE}\n  user_{user}=\"secret\"; // a comment\n}};\n");
    fs::write(&path, section("KafkaServer", "ann") + &section("secure.KafkaServer", "bo")).unwrap();
    secured.node.set_java_options(&format!("-Dx=y -Djava.security.auth.login.config={}", path.display()));
    let secured = secured.started();

    assert_eq!(secured.connect().log_in_plain("bo", "secret"), Ok(0));
    assert_eq!(secured.connect().log_in_plain("ann", "secret"), Err(SaslAuthenticationFailed));
}

#[test]
fn passwords_come_from_a_file_a_folder_and_the_environment() {
    let mut secured = Secured::with_plain();
    let folder = secured.node.folder().display().to_string();
    fs::write(format!("{folder}/secrets.properties"), "other=x\nann = from-file\n").unwrap();
    fs::write(format!("{folder}/bo"), "from-folder").unwrap();
    secured.node.set_variable("CY_PASSWORD", "from-variable");
    secured.node.set(&[
        ("config.providers", "file,dir,env"),
        ("config.providers.file.class", &format!("{PROVIDERS}.FileConfigProvider")),
        ("config.providers.dir.class", &format!("{PROVIDERS}.DirectoryConfigProvider")),
        ("config.providers.dir.param.allowed.paths", &folder),
        ("config.providers.env.class", &format!("{PROVIDERS}.EnvVarConfigProvider")),
        ("config.providers.env.param.allowlist.pattern", ".*_PASSWORD"),
    ]);
    let users = format!(
        "{PLAIN_MODULE} user_ann=\"${{file:{folder}/secrets.properties:ann}}\" user_bo=\"${{dir:{folder}:bo}}\" \
         user_cy=\"${{env:CY_PASSWORD}}\";"
    );
    secured.set(&[("plain.sasl.jaas.config", &users)]);
    let secured = secured.started();

    for (user, password) in [("ann", "from-file"), ("bo", "from-folder"), ("cy", "from-variable")] {
        assert_eq!(secured.connect().log_in_plain(user, password), Ok(0), "{user}");
    }
    assert!(is_kafka() || !secured.node.log().contains("is ignored"));
}
