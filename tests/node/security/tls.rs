//! A listener with TLS: records, clients' certificates, and renewal.

use std::fs;

use kafka_protocol::ResponseError::InvalidRequest;
use rcgen::{ExtendedKeyUsagePurpose, KeyUsagePurpose};
use rustls::ClientConfig;
use rustls::version::{TLS12, TLS13};

use super::certificates::*;
use super::{PLAIN_MODULE, Secured};
use crate::client::*;
use crate::fixture::{is_kafka, skip_on_kafka, wait_until};

impl Secured {
    /// It shows a certificate from `root`, and trusts that.
    pub(super) fn with_tls(protocol: &str, root: &Identity) -> Self {
        let mut secured = Self::unformatted(protocol, &[("ssl.truststore.type", "PEM")]);
        secured.set(&[("ssl.truststore.certificates", &root.chain_pem())]);
        root.issue(for_loopback("node"))
            .key_settings()
            .iter()
            .for_each(|(key, it)| secured.set(&[(key, it)]));
        secured
    }

    /// It shows what is in a PKCS12 file.
    pub(super) fn with_store(identity: &Identity) -> Self {
        let mut secured = Self::unformatted("SSL", &[("ssl.keystore.password", "store-secret")]);
        let path = secured.node.folder().join("node.p12");
        identity.write_pkcs12(&path, "store-secret");
        secured.set(&[("ssl.keystore.location", path.to_str().unwrap())]);
        secured
    }

    fn connect_tls(&self, config: ClientConfig) -> Client {
        self.connect().under_tls(config)
    }

    fn shows(&self, root: &Identity, identity: &Identity) -> bool {
        let mut client = self.connect_tls(root.client(None));
        client.is_served() && client.servers_certificate() == identity.chain[0]
    }
}

pub(super) fn root() -> Identity {
    Identity::self_signed(authority("root"))
}

#[test]
fn records_of_every_size_pass_through_either_version_unchanged() {
    let root = root();
    let secured = Secured::with_tls("SSL", &root).started();

    for version in [&TLS12, &TLS13] {
        let mut client = secured.connect_tls(root.client_of(&[version], None));
        let partitions = [(); 3].map(|()| client.new_partition(&[]));
        let sizes = [1, 16_300, 16_400, 33_000, 900_000, 5, 98_304, 250_000, 7];
        let batches: Vec<_> = (0..).zip(sizes).map(|(seed, size)| Batch::of_noise(size, seed)).collect();
        let requests = batches.iter().zip(partitions.iter().cycle()).map(|(it, to)| produce_request(to, it));
        let (frames, pending): (Vec<_>, Vec<_>) = requests.map(|request| client.frame(12, &request)).unzip();
        client.send_bytes(&frames.concat());
        pending.into_iter().for_each(|pending| _ = client.receive(pending).base_offset().unwrap());

        let all = fetch_request(&partitions.each_ref().map(|partition| (partition, 0)));
        let values = |batches: &[Batch]| {
            let mut values: Vec<_> =
                batches.iter().flat_map(|it| &it.records).map(|it| it.value.clone()).collect();
            values.sort();
            values
        };
        assert!(values(&client.call(&all).batches().unwrap()) == values(&batches));
    }
}

#[test]
fn only_a_certificate_that_is_trusted_current_and_the_clients_own_is_let_in() {
    let (root, other) = (root(), Identity::self_signed(authority("other")));
    let mut secured = Secured::with_tls("SSL", &root);
    secured.set(&[("ssl.client.auth", "required")]);
    let secured = secured.started();
    let (middle, ann) = (root.issue(authority("middle")), root.issue(named("ann", &[])));
    let mut for_servers = named("web", &[]);
    for_servers.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let is_served = |own| secured.connect_tls(root.client(own)).is_served();

    let good = [middle.issue(named("bo", &[])), middle.issue_version_1(named("cy", &[]))];
    assert!(is_served(Some(&ann)) && good.iter().all(|it| is_served(Some(it))));

    let bad = [
        (root.issue(expired(named("old", &[]))), "CN=old,O=Tests\\\" expired on Jan  1 00:00:00 2001"),
        (root.issue_version_1(expired(named("older", &[]))), "CN=older,O=Tests\\\" expired"),
        (other.issue(named("alien", &[])), "issued by \\\"CN=other,O=Tests\\\", which is not trusted"),
        (
            self::root().issue_version_1(named("forged", &[])),
            "CN=forged,O=Tests\\\" is not signed by the trusted",
        ),
        (ann.issue_version_1(named("by-a-leaf", &[])), "CN=by-a-leaf"),
        (root.issue(for_servers), "extendedKeyUsage=serverAuth,clientAuth"),
        (self::root().posing_as(&good[1]), "its handshake is not signed by its certificate's key"),
    ];
    for (identity, reason) in &bad {
        assert!(!is_served(Some(identity)), "{reason}");
        secured.expect_refusal(reason);
    }
    assert!(!is_served(None));
    secured.expect_refusal("it showed no certificate");
    assert!(!secured.connect().is_served());
    secured.expect_refusal("it does not speak TLS");
}

#[test]
fn a_trusted_certificate_that_is_no_authority_vouches_only_for_itself() {
    skip_on_kafka!("Java takes any certificate of version 1 for an authority");
    let (root, old_root) = (root(), Identity::self_signed(named("old-root", &[])).into_version_1());
    let mut for_lists = authority("cy");
    for_lists.key_usages = vec![KeyUsagePurpose::CrlSign];
    let pinned = [
        Identity::self_signed(named("ann", &[])),
        root.issue_version_1(named("bo", &[])),
        Identity::self_signed(for_lists),
    ];
    let trusted: Vec<_> = pinned.iter().chain([&old_root]).map(Identity::chain_pem).collect();
    let mut secured = Secured::with_tls("SSL", &root);
    secured.set(&[("ssl.client.auth", "required"), ("ssl.truststore.certificates", &trusted.concat())]);
    let secured = secured.started();
    let is_served = |own: &Identity| secured.connect_tls(root.client(Some(own))).is_served();

    for identity in &pinned {
        assert!(is_served(identity));
        assert!(!is_served(&identity.issue(named("admin", &[]))));
    }
    secured.expect_refusal("CN=cy,O=Tests\\\", which is not trusted as an authority");
    assert!(is_served(&old_root.issue(named("di", &[]))));
}

#[test]
fn the_mapping_rules_name_the_user_and_without_a_certificate_nobody_is_named() {
    skip_on_kafka!("the audit trail is Ottla's");
    let (root, pinned) = (root(), Identity::self_signed(authority("Pinned")));
    let mut secured = Secured::with_tls("SSL", &root);
    secured.set(&[
        ("ssl.client.auth", "requested"),
        ("ssl.truststore.certificates", &(root.chain_pem() + &pinned.chain_pem())),
        ("ssl.principal.mapping.rules", "RULE:^CN=([A-Z].*),O=Tests$/$1/L"),
    ]);
    let secured = secured.started();

    let (ann, unmatched) = (root.issue(named("Ann, PhD", &[])), root.issue(named("bo", &[])));
    for (own, principal) in
        [(Some(&ann), r"User:ann\\, phd"), (Some(&pinned), "User:pinned"), (None, "User:ANONYMOUS")]
    {
        secured.connect_tls(root.client(own)).alter_user(&[SCRAM_256.upsertion("x", "y")], &[]).unwrap();
        secured.node.wait_for_log(&format!("event=changed principal=\"{principal}\""));
    }
    assert!(!secured.connect_tls(root.client(Some(&unmatched))).is_served());
    secured.expect_refusal("none of ssl.principal.mapping.rules matches");
}

#[test]
fn under_sasl_only_the_listeners_own_setting_demands_a_certificate() {
    let root = root();
    let mut secured = Secured::with_tls("SASL_SSL", &root);
    let users = format!("{PLAIN_MODULE} user_ann=\"a\";");
    secured.set(&[("sasl.enabled.mechanisms", "PLAIN"), ("plain.sasl.jaas.config", &users)]);
    secured.node.set(&[("ssl.client.auth", "required")]);
    let secured = secured.started();

    let mut client = secured.connect_tls(root.client(None));

    assert!(client.log_in_plain("ann", "a").is_ok() && client.is_served());
    assert!(is_kafka() || secured.node.log().contains("ssl.client.auth does not count for SECURE"));
}

#[test]
fn a_client_that_leaves_during_a_long_fetch_gives_its_place_back() {
    skip_on_kafka!("Kafka waits for the fetch to end");
    let root = root();
    let mut secured = Secured::with_tls("SSL", &root);
    secured.node.set(&[("max.connections.per.ip", "1")]);
    let secured = secured.started();
    let mut client = secured.connect_tls(root.client(None));
    let partition = client.new_partition(&[]);
    let _pending = client.send(&long_poll(&[(&partition, 0)]));
    assert!(client.is_kept_waiting());

    client.leave_tls();

    wait_until("room for another", || secured.connect_tls(root.client(None)).is_served());
}

#[test]
fn a_renewed_store_is_picked_up_and_a_damaged_one_is_not() {
    skip_on_kafka!("Kafka must be told");
    let root = root();
    let (first, second) = (root.issue(for_loopback("first")), root.issue(for_loopback("second")));
    let secured = Secured::with_store(&first).started();
    let path = secured.node.folder().join("node.p12");
    let mut earlier = secured.connect_tls(root.client(None));
    assert!(earlier.is_served());

    fs::write(&path, &fs::read(&path).unwrap()[..100]).unwrap();
    secured.node.wait_for_log("The listener SECURE keeps its earlier certificates");
    assert!(secured.shows(&root, &first));

    second.write_pkcs12(&path, "store-secret");
    wait_until("the renewed certificate", || secured.shows(&root, &second));
    assert!(earlier.is_served());
}

#[test]
fn a_store_is_changed_through_the_admin_api_and_its_password_never_shown() {
    let root = root();
    let (first, second) = (root.issue(for_loopback("node")), root.issue(for_loopback("node")));
    let mut secured = Secured::with_store(&first).started();
    let path = secured.node.folder().join("second.p12");
    second.write_pkcs12(&path, "second-secret");
    let [location, password] =
        ["location", "password"].map(|it| format!("listener.name.secure.ssl.keystore.{it}"));
    let change = [Change::Set(&location, path.to_str().unwrap()), Change::Set(&password, "second-secret")];
    let mut admin = secured.node.client();

    assert_eq!(
        admin.alter(&Resource::broker(), &change[..1]),
        Err(InvalidRequest),
        "the password does not fit"
    );
    let mut twice = Resource::broker().alter_request(&change[..1]);
    twice.resources.extend_from_within(..);
    assert!(admin.call(&twice).responses.iter().all(|it| it.error_code == InvalidRequest.code()));
    assert_eq!(admin.alter(&Resource::cluster(), &change), Err(InvalidRequest));
    admin.alter(&Resource::broker(), &change).unwrap();

    wait_until("the other certificate", || secured.shows(&root, &second));
    assert_eq!(admin.setting(&Resource::broker(), &location), (path.display().to_string(), source::BROKER));
    let everything = format!("{:?} {}", admin.settings(&Resource::broker()), secured.node.log());
    assert!(is_kafka() || ["second-secret", "store-secret"].iter().all(|it| !everything.contains(it)));
    secured.node.restart();
    wait_until("the other certificate again", || secured.shows(&root, &second));
}
