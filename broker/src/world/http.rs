//! Requests to an identity provider. The simulation has none.

use std::sync::Arc;

use ottla_security::tokens::Web;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// Far above any set of keys.
const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// The body of a successful answer. This blocks.
pub fn ask(web: &Web) -> Result<Vec<u8>, String> {
    let authorities: Vec<_> =
        web.authorities.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .root_certs(RootCerts::new_with_certs(&authorities));
    // Only the configured URL is asked: no proxy of the environment's, and no address that an answer names.
    let config = Agent::config_builder().tls_config(tls.build()).proxy(None).max_redirects(0);
    let agent = config.http_status_as_error(false).timeout_global(Some(web.timeout)).build().new_agent();
    let answer = match &web.post {
        None => agent.get(&web.url).call(),
        Some((authorization, form)) => agent
            .post(&web.url)
            .header("Authorization", authorization.expose())
            .content_type("application/x-www-form-urlencoded")
            .send(form),
    };
    let mut answer = answer.map_err(describe)?;
    if !answer.status().is_success() {
        return Err(format!("it answers {}", answer.status()));
    }
    answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec().map_err(describe)
}

fn describe(error: ureq::Error) -> String {
    match error {
        // Its text has the URL, which may hold a secret.
        ureq::Error::BadUri(_) => "the URL is malformed".to_owned(),
        other => other.to_string(),
    }
}
