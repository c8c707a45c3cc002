//! The headers by which a registry knows its caller. The brokers' login is lent only where the properties say so.

use base64::prelude::{BASE64_STANDARD, Engine};
use ottla_client::{Error, Login as SaslLogin};
use ottla_security::sasl::Credentials;
use ottla_security::{Secret, Settings};

use super::Server;

const BASIC_SOURCE: &str = "basic.auth.credentials.source";
const USER_INFO: &str = "basic.auth.user.info";
const BEARER_SOURCE: &str = "bearer.auth.credentials.source";
const TOKEN: &str = "bearer.auth.token";
const ISSUER: &str = "bearer.auth.issuer.endpoint.url";

/// The registry's properties for a provider's token, and Kafka's for the same.
const AS_SASL: [(&str, &str); 4] = [
    (ISSUER, "sasl.oauthbearer.token.endpoint.url"),
    ("bearer.auth.client.id", "sasl.oauthbearer.client.credentials.client.id"),
    ("bearer.auth.client.secret", "sasl.oauthbearer.client.credentials.client.secret"),
    ("bearer.auth.scope", "sasl.oauthbearer.scope"),
];

/// Confluent Cloud wants these beside a token.
const AS_HEADERS: [(&str, &str); 2] = [
    ("bearer.auth.logical.cluster", "target-sr-cluster"),
    ("bearer.auth.identity.pool.id", "confluent-identity-pool-id"),
];

type Header = (&'static str, Secret);

pub(super) struct Login {
    proof: Proof,
    beside: Vec<Header>,
}

enum Proof {
    /// Whatever the URL holds, which may be nothing.
    InUrl,
    /// The value of the `Authorization` header.
    Fixed(Secret),
    Sasl(SaslLogin),
}

impl Login {
    pub(super) fn read(properties: &Settings) -> Result<Self, Error> {
        let own = properties.renamed(|name| Some(name.strip_prefix("schema.registry.").unwrap_or(name)));
        let header = |(name, header)| Some((header, Secret::new(own.get(name)?)));
        Ok(Self {
            proof: Proof::read(&own, properties)?,
            beside: AS_HEADERS.into_iter().filter_map(header).collect(),
        })
    }

    /// This may ask an identity provider, and block.
    pub(super) fn headers(&self, server: &Server) -> Result<Vec<Header>, String> {
        let authorization = match &self.proof {
            Proof::InUrl => server.user_info.as_ref().map(|pair| basic(pair.expose())),
            Proof::Fixed(value) => Some(value.clone()),
            Proof::Sasl(login) => Some(match login.credentials().map_err(|error| error.to_string())? {
                Credentials::Bearer(token) => bearer(token.expose()),
                Credentials::Plain { user, password } | Credentials::Scram { user, password, .. } => {
                    basic(&format!("{user}:{}", password.expose()))
                }
            }),
        };
        Ok(authorization
            .map(|value| ("authorization", value))
            .into_iter()
            .chain(self.beside.clone())
            .collect())
    }
}

impl Proof {
    /// Where no source is named, the credentials that are there decide.
    fn read(own: &Settings, for_brokers: &Settings) -> Result<Self, Error> {
        let source = |name| own.get(name).map(str::to_ascii_uppercase);
        let needed =
            |name| own.get(name).ok_or_else(|| own.error(name, "the registry's login needs it. Set it"));
        let sasl = |properties| SaslLogin::read(properties, ottla_broker::ask_provider).map(Self::Sasl);
        let implied = [(TOKEN, "STATIC_TOKEN"), (ISSUER, "OAUTHBEARER"), (USER_INFO, "USER_INFO")];
        let implied = implied.into_iter().find(|(name, _)| own.get(name).is_some()).map(|(_, source)| source);
        match source(BEARER_SOURCE).or(source(BASIC_SOURCE)).as_deref().or(implied) {
            None | Some("URL") => Ok(Self::InUrl),
            Some("USER_INFO") if needed(USER_INFO)?.contains(':') => {
                Ok(Self::Fixed(basic(needed(USER_INFO)?)))
            }
            Some("USER_INFO") => Err(own.error(USER_INFO, "write USER:PASSWORD").into()),
            Some("STATIC_TOKEN") => Ok(Self::Fixed(bearer(needed(TOKEN)?))),
            Some("SASL_INHERIT" | "SASL_OAUTHBEARER_INHERIT") => sasl(for_brokers),
            Some("OAUTHBEARER") => {
                AS_SASL[..3].iter().try_for_each(|(name, _)| needed(name).map(drop))?;
                let mut properties = own.renamed(|name| Some(AS_SASL.iter().find(|it| it.0 == name)?.1));
                properties.insert("sasl.mechanism", "OAUTHBEARER", BEARER_SOURCE);
                sasl(&properties)
            }
            Some(_) if own.get(BEARER_SOURCE).is_some() => Err(own
                .error(BEARER_SOURCE, "use STATIC_TOKEN, OAUTHBEARER or SASL_OAUTHBEARER_INHERIT")
                .into()),
            Some(_) => Err(own.error(BASIC_SOURCE, "use USER_INFO, URL or SASL_INHERIT").into()),
        }
    }
}

fn basic(user_info: &str) -> Secret {
    Secret::new(format!("Basic {}", BASE64_STANDARD.encode(user_info)))
}

fn bearer(token: &str) -> Secret {
    Secret::new(format!("Bearer {token}"))
}
