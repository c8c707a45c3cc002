//! Finds out who calls, from the `Authorization` header or else from the client's certificate.

use axum::http::{HeaderMap, HeaderValue, header};
use base64::prelude::*;
use ottla_broker::{Caller, Handle, Proof};
use ottla_security::Secret;

use crate::refusal::Refusal;
use crate::server::Arrival;

pub(super) async fn log_in(
    handle: &Handle,
    headers: &HeaderMap,
    arrival: &Arrival,
) -> Result<Caller, Refusal> {
    let refusal = || Refusal::NotLoggedIn(handle.login_schemes());
    let proof =
        headers.get(header::AUTHORIZATION).map(|value| parse(value).ok_or_else(refusal)).transpose()?;
    handle.log_in(arrival.address, proof, arrival.certificate.as_deref()).await.ok_or_else(refusal)
}

fn parse(authorization: &HeaderValue) -> Option<Proof> {
    let (scheme, rest) = authorization.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(Proof::Token(Secret::new(rest.trim()))),
        "basic" => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(rest.trim()).ok()?).ok()?;
            let (user, password) = pair.split_once(':')?;
            Some(Proof::Password { user: user.to_owned(), password: Secret::new(password) })
        }
        _ => None,
    }
}
