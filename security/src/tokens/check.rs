//! Decides whether a token is good, and whose it is.

use std::time::Duration;

use super::{Endpoint, Jwt, Keys, MAX_TOKEN_BYTES};
use crate::sasl::{Login, Refusal};
use crate::{Jaas, SettingError, Settings};

const HANDLER: &str = "sasl.server.callback.handler.class";
const KEYS_URL: &str = "sasl.oauthbearer.jwks.endpoint.url";
const ISSUER: &str = "sasl.oauthbearer.expected.issuer";
const AUDIENCE: &str = "sasl.oauthbearer.expected.audience";
const UNSECURED_HANDLER: &str = ".OAuthBearerUnsecuredValidatorCallbackHandler";

pub struct TokenCheck {
    validator: Validator,
    user_claim: String,
    skew_ms: i64,
}

enum Validator {
    Signed {
        keys: Keys,
        issuer: Option<String>,
        audiences: Vec<String>,
    },
    /// Kafka's stand-in for development, which believes whatever a token says.
    Unsecured {
        scope_claim: String,
        required_scopes: Vec<String>,
    },
}

impl TokenCheck {
    /// Kafka believes unsigned tokens unless told otherwise. Here that takes its class, or one of its JAAS options.
    pub(crate) fn read(settings: &Settings, jaas: &Jaas) -> Result<Self, SettingError> {
        let is_unsecured = match settings.get(HANDLER) {
            Some(class) => class.ends_with(UNSECURED_HANDLER),
            None => settings.get(KEYS_URL).is_none() && jaas.prefixed("unsecured").next().is_some(),
        };
        if is_unsecured { Self::unsecured(&jaas.to_settings()) } else { Self::signed(settings, jaas) }
    }

    fn signed(settings: &Settings, jaas: &Jaas) -> Result<Self, SettingError> {
        let endpoint = Endpoint::read(KEYS_URL, settings, jaas)?.ok_or_else(|| {
            settings.error(
                KEYS_URL,
                "OAUTHBEARER has no keys to check tokens with. Set this to the provider's JWKS",
            )
        })?;
        let interval = settings.number("sasl.oauthbearer.jwks.endpoint.refresh.ms")?;
        let keys = Keys::new(endpoint, interval.map_or(Duration::MAX, Duration::from_millis));
        if let Endpoint::File(_) = keys.endpoint {
            keys.refresh(|_| Ok(Vec::new())).map_err(|problem| settings.error(KEYS_URL, problem))?;
        }
        let (issuer, audiences) =
            (settings.get(ISSUER), settings.list(AUDIENCE).map(str::to_owned).collect());
        let skew: u32 = settings.number("sasl.oauthbearer.clock.skew.seconds")?.unwrap_or(0);
        Ok(Self {
            validator: Validator::Signed { keys, issuer: issuer.map(str::to_owned), audiences },
            user_claim: settings.get("sasl.oauthbearer.sub.claim.name").unwrap_or("sub").to_owned(),
            skew_ms: i64::from(skew) * 1000,
        })
    }

    fn unsecured(options: &Settings) -> Result<Self, SettingError> {
        let option = |name: &str, default: &str| options.get(name).unwrap_or(default).to_owned();
        let scopes = option("unsecuredValidatorRequiredScope", "");
        Ok(Self {
            validator: Validator::Unsecured {
                scope_claim: option("unsecuredValidatorScopeClaimName", "scope"),
                required_scopes: scopes.split_whitespace().map(str::to_owned).collect(),
            },
            user_claim: option("unsecuredValidatorPrincipalClaimName", "sub"),
            skew_ms: options.number::<u32>("unsecuredValidatorAllowableClockSkewMs")?.unwrap_or(0).into(),
        })
    }

    /// `None` if tokens are believed unsigned.
    pub fn keys(&self) -> Option<&Keys> {
        match &self.validator {
            Validator::Signed { keys, .. } => Some(keys),
            Validator::Unsecured { .. } => None,
        }
    }

    /// `now` is in milliseconds since 1970.
    pub fn check(&self, token: &str, now: i64) -> Result<Login, Refusal> {
        let unreadable =
            || Refusal::new(None, format!("the token is no JWT of up to {MAX_TOKEN_BYTES} bytes"));
        let token = Jwt::parse(token).ok_or_else(unreadable)?;
        match self.keys() {
            Some(keys) => keys.verify(&token)?,
            None if token.header("alg") == Some("none") && token.signature.is_empty() => {}
            None => {
                return Err(Refusal::new(None, format!("the token is signed, and {KEYS_URL} is not used")));
            }
        }
        let user = token.text(&self.user_claim).map(str::trim).filter(|user| !user.is_empty());
        let user =
            user.ok_or_else(|| Refusal::new(None, format!("the token has no claim {}", self.user_claim)))?;
        let expires = self.validator.check_address(&token).and_then(|()| self.check_times(&token, now));
        let expires = expires.map_err(|reason| Refusal::new(Some(user), format!("the token {reason}")))?;
        Ok(Login { user: user.to_owned(), expires: Some(expires) })
    }

    fn check_times(&self, token: &Jwt<'_>, now: i64) -> Result<i64, String> {
        let expires = token.time("exp").ok_or("has no expiry")?;
        let starts = token.time("nbf").unwrap_or(now);
        if now.saturating_sub(self.skew_ms) >= expires {
            Err(format!("expired {} s ago", now.saturating_sub(expires) / 1000))
        } else if now.saturating_add(self.skew_ms) < starts {
            Err(format!("is not valid for another {} s", starts.saturating_sub(now) / 1000))
        } else {
            Ok(expires)
        }
    }
}

impl Validator {
    /// Whether the token is meant for this cluster. As in Kafka, one that names an audience needs one to be expected.
    fn check_address(&self, token: &Jwt<'_>) -> Result<(), String> {
        match self {
            Self::Signed { issuer: Some(issuer), .. } if token.text("iss") != Some(issuer) => Err(format!(
                "is from {:?}, and {ISSUER} is {issuer:?}",
                token.text("iss").unwrap_or_default()
            )),
            Self::Signed { audiences, .. } => {
                let named = token.texts("aud");
                let is_for_anyone = audiences.is_empty() && !token.claims.contains_key("aud");
                let fits = is_for_anyone || audiences.iter().any(|it| named.contains(&it.as_str()));
                if fits { Ok(()) } else { Err(format!("is for {named:?}, and {AUDIENCE} is {audiences:?}")) }
            }
            Self::Unsecured { scope_claim, required_scopes } => {
                let scopes: Vec<_> =
                    token.texts(scope_claim).into_iter().flat_map(str::split_whitespace).collect();
                let missing = required_scopes.iter().find(|it| !scopes.contains(&it.as_str()));
                missing.map_or(Ok(()), |scope| Err(format!("lacks the scope {scope:?}")))
            }
        }
    }
}
