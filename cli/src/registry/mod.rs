//! A client of a Schema Registry's REST API, set up from the properties that Confluent's clients read.

mod login;
mod server;
mod tls;

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use ottla_client::Settings;
use ottla_registry::lookup::{Answer, Source, SourceError};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{HeaderValue, Method, Request, StatusCode};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, TcpConnector};
use ureq::{Agent, Timeout};

use self::login::Login;
use self::server::Server;
use self::tls::Tls;
use crate::connection::{Connection, variable};
use crate::error::Error;

const URL: &str = "schema.registry.url";
/// That of `ottla dev`.
const DEFAULT_URL: &str = "http://localhost:8081";
const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 256 << 20;

type Result<T, E = SourceError> = std::result::Result<T, E>;

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Location {
    /// The Schema Registry's addresses, with commas between them [default: $OTTLA_SCHEMA_REGISTRY_URL or http://localhost:8081]
    #[arg(long, alias = "schema-registry-url", global = true, value_name = "URL")]
    registry: Option<String>,
}

/// Its calls block, but for those as a [`Source`].
#[derive(Clone)]
pub(crate) struct Registry {
    agent: Agent,
    /// At least one. Each is asked only if those before it fail.
    servers: Arc<[Server]>,
    login: Arc<Login>,
}

impl Location {
    pub(crate) fn open(&self, connection: &Connection, properties: &Settings) -> Result<Registry, Error> {
        let from_environment = variable("OTTLA_SCHEMA_REGISTRY_URL");
        match self.registry.as_deref().or(properties.get(URL)).or(from_environment.as_deref()) {
            Some(urls) => Registry::new(urls, properties),
            None if connection.is_local(properties) => Registry::new(DEFAULT_URL, properties),
            // Another cluster's registry would have other schemas under the same ids.
            None => Err(Error::Usage(format!(
                "name this cluster's Schema Registry with --registry, as in http://HOST:8081, or set {URL}"
            ))),
        }
    }
}

impl Registry {
    fn new(urls: &str, properties: &Settings) -> Result<Self, Error> {
        // A login that the brokers get only under TLS must not go out in clear for want of a scheme.
        let has_tls =
            properties.get("security.protocol").is_some_and(|it| it.to_uppercase().ends_with("SSL"));
        let servers = Server::list(urls, if has_tls { "https" } else { "http" })?;
        let timeout = properties.number("request.timeout.ms")?.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
        // The login goes only where the user has said: to no proxy, and to no address that an answer names.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(timeout))
            .user_agent(concat!("ottla/", env!("CARGO_PKG_VERSION")))
            .accept(MEDIA_TYPE);
        let tls = if servers.iter().any(Server::has_tls) { Tls::read(properties)? } else { Tls::default() };
        Ok(Self {
            agent: Agent::with_parts(
                config.build(),
                TcpConnector::default().chain(tls),
                DefaultResolver::default(),
            ),
            servers: servers.into(),
            login: Arc::new(Login::read(properties)?),
        })
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(&Method::GET, path, None)
    }

    pub(crate) fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        self.call(&Method::POST, path, Some(body))
    }

    pub(crate) fn put(&self, path: &str, body: &Value) -> Result<()> {
        self.call::<Value>(&Method::PUT, path, Some(body)).map(drop)
    }

    pub(crate) fn delete(&self, path: &str) -> Result<()> {
        self.call::<Value>(&Method::DELETE, path, None).map(drop)
    }

    fn call<T: DeserializeOwned>(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<T> {
        let mut failures = Vec::new();
        for server in self.servers.iter() {
            let (failure, may_have_acted) = match self.exchange(self.request(server, method, path, body)?) {
                Ok((status, body)) if !status.is_server_error() => return understand(server, status, &body),
                Ok((status, body)) => (format!("{server} failed: {}", refusal(server, status, &body)), true),
                Err(error) => (format!("cannot talk to {server}: {}", explain(&error)), !is_unsent(&error)),
            };
            failures.push(failure);
            // All else can be repeated. A second deletion would be refused because of the first.
            if may_have_acted && method == Method::DELETE {
                break;
            }
        }
        Err(SourceError::Unreachable(failures.join("\n")))
    }

    fn request(
        &self,
        server: &Server,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Outgoing> {
        let mut request = Request::builder().method(method).uri(server.url(path));
        for (name, value) in self.login.headers(server).map_err(SourceError::Unreachable)? {
            request = request.header(name, value.expose());
        }
        request.body(body.map(Value::to_string)).map_err(|cause| {
            SourceError::Unreachable(format!("cannot ask {server}: {cause}. Check the subject and the login"))
        })
    }

    fn exchange(&self, request: Outgoing) -> Result<(StatusCode, Vec<u8>), ureq::Error> {
        let (mut head, body) = request.into_parts();
        let mut answer = match body {
            None => self.agent.run(Request::from_parts(head, ())),
            Some(json) => {
                head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE));
                self.agent.run(Request::from_parts(head, json))
            }
        }?;
        Ok((answer.status(), answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?))
    }
}

/// With its JSON, if it has any.
type Outgoing = Request<Option<String>>;

impl Source for Registry {
    #[allow(clippy::disallowed_methods, reason = "a command runs outside the simulation")]
    fn get<'a>(&'a self, path: &'a str) -> Answer<'a> {
        let (registry, path) = (self.clone(), path.to_owned());
        Box::pin(async move {
            let answer = tokio::task::spawn_blocking(move || registry.read(&path)).await;
            answer.unwrap_or_else(|cause| Err(SourceError::Unreachable(cause.to_string())))
        })
    }
}

/// `None` in place of the API's "not found".
pub(crate) fn if_found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        // A bare 404 is about the path, and so about the address.
        Err(SourceError::Refused { code: 40400..=40499, .. }) => Ok(None),
        answer => answer.map(Some),
    }
}

fn understand<T: DeserializeOwned>(server: &Server, status: StatusCode, body: &[u8]) -> Result<T> {
    if !status.is_success() {
        return Err(refusal(server, status, body));
    }
    serde_json::from_slice(body).map_err(|cause| {
        SourceError::Unreachable(format!("{server} gave a strange answer ({cause}). Check the address"))
    })
}

fn refusal(server: &Server, status: StatusCode, body: &[u8]) -> SourceError {
    #[derive(Deserialize)]
    struct Refusal {
        error_code: u32,
        message: String,
    }
    const LOG_IN: &str =
        "Check basic.auth.user.info, bearer.auth.token or schema.registry.ssl.keystore.location";
    match (serde_json::from_slice(body), status == StatusCode::UNAUTHORIZED) {
        (Ok(Refusal { error_code: code, message }), false) => SourceError::Refused { code, message },
        (Ok(Refusal { error_code: code, message }), true) => {
            SourceError::Refused { code, message: format!("{}. {LOG_IN}", message.trim_end_matches('.')) }
        }
        (Err(_), wants_login) => {
            let remedy = if wants_login { LOG_IN } else { "Check the address" };
            SourceError::Unreachable(format!("{server} answers {status}. {remedy}"))
        }
    }
}

fn is_unsent(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(cause) => cause.kind() == ErrorKind::ConnectionRefused,
        ureq::Error::Timeout(stage) => matches!(stage, Timeout::Resolve | Timeout::Connect),
        other => matches!(other, ureq::Error::HostNotFound | ureq::Error::ConnectionFailed),
    }
}

fn explain(error: &ureq::Error) -> String {
    const REMEDY: &str = "Check that it runs there, by http:// or https://, or name another with --registry";
    let tls_problem = |cause: &io::Error| cause.get_ref()?.downcast_ref().map(ottla_security::tls::explain);
    match error {
        ureq::Error::Io(cause) => match tls_problem(cause) {
            Some(problem) => format!("TLS failed: {problem}"),
            None => format!("{cause}. {REMEDY}"),
        },
        other => format!("{other}. {REMEDY}"),
    }
}
