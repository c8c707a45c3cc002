//! The versions and cipher suites that the settings leave.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::version::{TLS12, TLS13};
use rustls::{
    ConfigBuilder, ConfigSide, SupportedCipherSuite, SupportedProtocolVersion, WantsVerifier, WantsVersions,
};

use crate::{SettingError, Settings};

const PROTOCOLS: &str = "ssl.enabled.protocols";
const CIPHERS: &str = "ssl.cipher.suites";
const VERSIONS: [(&str, &SupportedProtocolVersion); 2] = [("TLSv1.3", &TLS13), ("TLSv1.2", &TLS12)];

pub(super) struct Suites {
    pub provider: Arc<CryptoProvider>,
    versions: Vec<&'static SupportedProtocolVersion>,
}

impl Suites {
    /// What Ottla lacks is left out, which never allows more than was asked for.
    pub(super) fn read(settings: &Settings) -> Result<Self, SettingError> {
        let is_enabled =
            |name| settings.get(PROTOCOLS).is_none() || settings.list(PROTOCOLS).any(|it| it == name);
        let mut versions: Vec<_> = VERSIONS.iter().filter(|it| is_enabled(it.0)).map(|it| it.1).collect();
        if versions.is_empty() {
            return Err(settings.error(PROTOCOLS, "Ottla speaks TLSv1.3 and TLSv1.2. Name one or both"));
        }
        let mut provider = aws_lc_rs::default_provider();
        let mut known = provider.cipher_suites;
        known.retain(|suite| versions.contains(&suite.version()));
        // It takes a fifth less CPU than AES-256.
        known.sort_by_key(|suite| !name(suite).contains("AES_128"));
        provider.cipher_suites = match settings.get(CIPHERS) {
            None => known.clone(),
            Some(_) => {
                settings.list(CIPHERS).flat_map(|it| known.iter().find(|&s| name(s) == it)).copied().collect()
            }
        };
        versions.retain(|&version| provider.cipher_suites.iter().any(|suite| suite.version() == version));
        if versions.is_empty() {
            let names = known.iter().map(name).collect::<Vec<_>>().join(", ");
            return Err(settings.error(CIPHERS, format!("Ottla has none of these. Add one of {names}")));
        }
        Ok(Self { provider: Arc::new(provider), versions })
    }

    pub(super) fn apply<S: ConfigSide>(
        &self,
        begin: fn(Arc<CryptoProvider>) -> ConfigBuilder<S, WantsVersions>,
    ) -> Result<ConfigBuilder<S, WantsVerifier>, SettingError> {
        let builder = begin(self.provider.clone()).with_protocol_versions(&self.versions);
        builder.map_err(|error| SettingError::new(CIPHERS, error))
    }
}

/// As IANA and Java spell it.
fn name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_asked_for_and_known_is_left() {
        let ciphers = "TLS_RSA_WITH_AES_128_CBC_SHA, TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384";
        let suites = Suites::read(&Settings::of(&[(CIPHERS, ciphers)])).unwrap();

        let names: Vec<_> = suites.provider.cipher_suites.iter().map(name).collect();
        assert_eq!(names, ["TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"]);
        assert_eq!(suites.versions, [&TLS12]);
    }

    #[test]
    fn settings_that_leave_nothing_are_refused() {
        let error = |entries| Suites::read(&Settings::of(entries)).err().unwrap().to_string();

        assert!(error(&[(PROTOCOLS, "TLSv1.1,TLSv1")]).contains("Ottla speaks TLSv1.3 and TLSv1.2"));
        let mismatched = [(PROTOCOLS, "TLSv1.3"), (CIPHERS, "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384")];
        assert!(error(&mismatched).contains("Add one of TLS_AES_128_GCM_SHA256"));
    }
}
