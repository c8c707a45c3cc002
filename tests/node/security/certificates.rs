//! Authorities and their certificates, made for each test.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::*;
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair, SigningKey,
};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DEFAULT_VERSIONS, RootCertStore, ServerConfig, SupportedProtocolVersion};

/// A key and its chain. It is an authority's or a leaf's.
pub(super) struct Identity {
    params: CertificateParams,
    key: KeyPair,
    pub(super) chain: Vec<CertificateDer<'static>>,
}

/// For the subject `CN=<name>,O=Tests`.
pub(super) fn named(name: &str, hosts: &[&str]) -> CertificateParams {
    let mut params =
        CertificateParams::new(hosts.iter().map(|&host| host.to_owned()).collect::<Vec<_>>()).unwrap();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::OrganizationName, "Tests");
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

pub(super) fn for_loopback(name: &str) -> CertificateParams {
    named(name, &["localhost", "127.0.0.1"])
}

pub(super) fn authority(name: &str) -> CertificateParams {
    let mut params = named(name, &[]);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

pub(super) fn expired(mut params: CertificateParams) -> CertificateParams {
    params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    params
}

impl Identity {
    pub(super) fn self_signed(params: CertificateParams) -> Self {
        let key = KeyPair::generate().unwrap();
        Self { chain: vec![params.self_signed(&key).unwrap().into()], params, key }
    }

    pub(super) fn issue(&self, params: CertificateParams) -> Self {
        let key = KeyPair::generate().unwrap();
        let certificate = params.signed_by(&key, &Issuer::from_params(&self.params, &self.key)).unwrap();
        Self { chain: [&[certificate.into()], &self.chain[..]].concat(), params, key }
    }

    /// As `openssl x509 -req` used to: with no version and no extensions.
    pub(super) fn issue_version_1(&self, params: CertificateParams) -> Self {
        let mut issued = self.issue(params);
        issued.chain[0] = self.signed_as_version_1(&issued.chain[0]);
        issued
    }

    /// For one that is self-signed.
    pub(super) fn into_version_1(self) -> Self {
        Self { chain: vec![self.signed_as_version_1(&self.chain[0])], ..self }
    }

    fn signed_as_version_1(&self, certificate: &[u8]) -> CertificateDer<'static> {
        let (fields, rest) = split(split(certificate).0);
        let signed = wrap(0x30, fields.strip_prefix(&[0xa0, 3, 2, 1, 2]).unwrap());
        let signature = wrap(0x03, &[&[0], &self.key.sign(&signed).unwrap()[..]].concat());
        wrap(0x30, &[signed, wrap(0x30, split(rest).0), signature].concat()).into()
    }

    /// Another's certificates with a key of this one's.
    pub(super) fn posing_as(self, other: &Self) -> Self {
        Self { chain: other.chain.clone(), ..self }
    }

    pub(super) fn key_pem(&self) -> String {
        pem("PRIVATE KEY", &self.key.serialize_der())
    }

    /// Of several certificates on one line, Kafka would read only the last.
    pub(super) fn chain_pem(&self) -> String {
        self.chain.iter().map(|certificate| pem("CERTIFICATE", certificate)).collect::<Vec<_>>().join("\\n")
    }

    /// The settings of a key store that needs no file.
    pub(super) fn key_settings(&self) -> [(&'static str, String); 3] {
        [
            ("ssl.keystore.type", "PEM".to_owned()),
            ("ssl.keystore.key", self.key_pem()),
            ("ssl.keystore.certificate.chain", self.chain_pem()),
        ]
    }

    pub(super) fn write_pkcs12(&self, path: &Path, password: &str) {
        let chain = self.chain.iter().map(|certificate| Certificate::from_der(certificate).unwrap());
        let key = PrivateKey::from_der(&self.key.serialize_der()).unwrap();
        let mut store = KeyStore::new();
        store.add_entry("node", KeyStoreEntry::PrivateKeyChain(PrivateKeyChain::new(vec![1], key, chain)));
        fs::write(path, store.writer(password).encryption_iterations(10).mac_iterations(10).write().unwrap())
            .unwrap();
    }

    /// A client that trusts this authority by rustls's own rules.
    pub(super) fn client(&self, own: Option<&Self>) -> ClientConfig {
        self.client_of(DEFAULT_VERSIONS, own)
    }

    pub(super) fn client_of(
        &self,
        versions: &[&'static SupportedProtocolVersion],
        own: Option<&Self>,
    ) -> ClientConfig {
        let mut roots = RootCertStore::empty();
        roots.add(self.chain[0].clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(Arc::new(default_provider()));
        let builder = builder.with_protocol_versions(versions).unwrap().with_root_certificates(roots);
        match own {
            Some(own) => builder.with_client_cert_resolver(own.resolver()),
            None => builder.with_no_client_auth(),
        }
    }

    pub(super) fn server(&self) -> Arc<ServerConfig> {
        let builder = ServerConfig::builder_with_provider(Arc::new(default_provider()));
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        Arc::new(builder.with_cert_resolver(self.resolver()))
    }

    fn resolver(&self) -> Arc<SingleCertAndKey> {
        let key = PrivateKeyDer::Pkcs8(self.key.serialize_der().into());
        let key = default_provider().key_provider.load_private_key(key).unwrap();
        Arc::new(CertifiedKey::new(self.chain.clone(), key).into())
    }
}

/// On one line, as a properties file has it.
fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}----- {} -----END {label}----- ", BASE64_STANDARD.encode(der))
}

/// The content of a DER value, and what follows.
fn split(der: &[u8]) -> (&[u8], &[u8]) {
    match *der {
        [_, 0x82, high, low, ref rest @ ..] => rest.split_at(u16::from_be_bytes([high, low]).into()),
        [_, 0x81, len, ref rest @ ..] | [_, len, ref rest @ ..] => rest.split_at(len.into()),
        _ => panic!("the value is cut short"),
    }
}

fn wrap(tag: u8, content: &[u8]) -> Vec<u8> {
    let header: &[u8] = match (content.len() as u16).to_be_bytes() {
        [0, len @ ..0x80] => &[tag, len],
        [0, len] => &[tag, 0x81, len],
        [high, low] => &[tag, 0x82, high, low],
    };
    [header, content].concat()
}
