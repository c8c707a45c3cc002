//! Where a client gets its token: from a file, from a provider for its id and secret, or made up and unsigned.

use base64::prelude::*;
use serde_json::{Value, json};

use super::{Endpoint, Jwt, Object, Web};
use crate::{Jaas, Secret, SettingError, Settings};

const TOKEN_URL: &str = "sasl.oauthbearer.token.endpoint.url";
const CLIENT_ID: &str = "sasl.oauthbearer.client.credentials.client.id";
const CLIENT_SECRET: &str = "sasl.oauthbearer.client.credentials.client.secret";
const UNSECURED_LIFETIME_SECONDS: u32 = 3600;

pub enum TokenSource {
    Fetched(Endpoint),
    Unsecured { claims: Object, lifetime_seconds: u32 },
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: Secret,
    /// In milliseconds since 1970.
    pub expires: i64,
    /// When four fifths of its life are over.
    pub stale_at: i64,
}

impl TokenSource {
    pub fn read(settings: &Settings, jaas: &Jaas) -> Result<Self, SettingError> {
        match Endpoint::read(TOKEN_URL, settings, jaas)? {
            Some(Endpoint::Web(web)) => Ok(Self::Fetched(Endpoint::Web(Web {
                post: Some(client_credentials(settings, jaas)?),
                ..web
            }))),
            Some(file) => Ok(Self::Fetched(file)),
            None if jaas.prefixed("unsecuredLogin").next().is_some() => unsecured(jaas),
            None => Err(settings.error(TOKEN_URL, "there is no token to log in with. Set this")),
        }
    }

    /// This may block. `now` is in milliseconds since 1970.
    pub fn fetch(
        &self,
        ask: impl FnOnce(&Web) -> Result<Vec<u8>, String>,
        now: i64,
    ) -> Result<Token, String> {
        let text = match self {
            Self::Fetched(endpoint @ Endpoint::File(_)) => {
                String::from_utf8_lossy(&endpoint.fetch(ask)?).trim().to_owned()
            }
            Self::Fetched(endpoint) => {
                let answer = serde_json::from_slice::<Value>(&endpoint.fetch(ask)?).unwrap_or_default();
                answer["access_token"]
                    .as_str()
                    .ok_or_else(|| format!("{endpoint} gave no access_token"))?
                    .to_owned()
            }
            Self::Unsecured { claims, lifetime_seconds } => unsigned(claims.clone(), *lifetime_seconds, now),
        };
        let expires = Jwt::parse(&text).and_then(|token| token.time("exp"));
        let expires = expires.ok_or("the token is no JWT with an expiry")?;
        let stale_at = now.saturating_add(expires.saturating_sub(now) / 5 * 4);
        Ok(Token { text: Secret::new(text), expires, stale_at })
    }
}

/// RFC 6749's grant of that name.
fn client_credentials(settings: &Settings, jaas: &Jaas) -> Result<(Secret, String), SettingError> {
    let either = |setting, option| settings.get(setting).or_else(|| jaas.get(option));
    let Some((id, secret)) = either(CLIENT_ID, "clientId").zip(either(CLIENT_SECRET, "clientSecret")) else {
        let problem =
            format!("Ottla gets tokens only for client credentials. Set {CLIENT_ID} and {CLIENT_SECRET}");
        return Err(settings.error(TOKEN_URL, problem));
    };
    let scope =
        either("sasl.oauthbearer.scope", "scope").map(|scope| format!("&scope={}", url_encoded(scope)));
    let header = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
    Ok((Secret::new(header), format!("grant_type=client_credentials{}", scope.unwrap_or_default())))
}

fn url_encoded(text: &str) -> String {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

fn unsecured(jaas: &Jaas) -> Result<TokenSource, SettingError> {
    let texts = jaas.prefixed("unsecuredLoginStringClaim_").map(|(name, text)| (name, json!(text)));
    let numbers =
        jaas.prefixed("unsecuredLoginNumberClaim_").map(|(name, it)| (name, json!(it.parse::<f64>().ok())));
    // A list begins with the sign that separates its items.
    let lists = jaas.prefixed("unsecuredLoginListClaim_").map(|(name, list)| {
        (name, list.split(list.chars().next().unwrap_or(',')).skip(1).collect::<Value>())
    });
    let lifetime = jaas.to_settings().number("unsecuredLoginLifetimeSeconds")?;
    Ok(TokenSource::Unsecured {
        claims: texts.chain(numbers).chain(lists).map(|(name, value)| (name.to_owned(), value)).collect(),
        lifetime_seconds: lifetime.unwrap_or(UNSECURED_LIFETIME_SECONDS),
    })
}

fn unsigned(mut claims: Object, lifetime_seconds: u32, now: i64) -> String {
    let issued = now as f64 / 1000.0;
    claims
        .extend([("iat".into(), json!(issued)), ("exp".into(), json!(issued + f64::from(lifetime_seconds)))]);
    let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    format!("{}.{}.", encode(json!({"alg": "none"})), encode(claims.into()))
}
