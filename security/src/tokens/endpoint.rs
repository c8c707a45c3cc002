//! Where keys and tokens come from: a file, which is read here, or an identity provider, which the caller asks.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use rustls::pki_types::CertificateDer;

use crate::{Jaas, Secret, SettingError, Settings, files, tls};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

pub enum Endpoint {
    File(PathBuf),
    Web(Web),
}

/// An HTTP request, whose answer's body is wanted.
pub struct Web {
    pub url: String,
    /// For `https`: the trust store among the JAAS options, or else the system's.
    pub authorities: Vec<CertificateDer<'static>>,
    pub timeout: Duration,
    /// The `Authorization` header and the form of a POST. Without them it is a GET.
    pub post: Option<(Secret, String)>,
}

impl Endpoint {
    pub(super) fn read(
        setting: &str,
        settings: &Settings,
        jaas: &Jaas,
    ) -> Result<Option<Self>, SettingError> {
        let Some(url) = settings.get(setting) else { return Ok(None) };
        let authorities = match url.split_once(':') {
            Some(("file", path)) => {
                return Ok(Some(Self::File(path.strip_prefix("//").unwrap_or(path).into())));
            }
            Some(("http", _)) => Vec::new(),
            Some(("https", _)) => tls::authorities(&jaas.to_settings())?,
            _ => return Err(settings.error(setting, "use a URL that begins with https://, http:// or file:")),
        };
        let timeout = |name| Ok(settings.number(name)?.map_or(DEFAULT_TIMEOUT, Duration::from_millis));
        let timeout = timeout("sasl.login.connect.timeout.ms")? + timeout("sasl.login.read.timeout.ms")?;
        Ok(Some(Self::Web(Web { url: url.to_owned(), authorities, timeout, post: None })))
    }

    /// This waits for the disk, or for `ask`.
    pub(super) fn fetch(&self, ask: impl FnOnce(&Web) -> Result<Vec<u8>, String>) -> Result<Vec<u8>, String> {
        match self {
            Self::File(path) => files::read(path),
            Self::Web(web) => ask(web).map_err(|cause| format!("cannot fetch {self}: {cause}")),
        }
    }
}

/// Leaves out the parts of a URL that may be secret.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "{path:?}"),
            Self::Web(Web { url, .. }) => {
                let (scheme, rest) = url.split_once("://").unwrap_or_default();
                let rest = rest.split('?').next().and_then(|rest| rest.rsplit('@').next());
                write!(f, "{scheme}://{}", rest.unwrap_or_default().escape_debug())
            }
        }
    }
}
