//! A registry's address, as users write it.

use std::fmt;

use ottla_security::Secret;
use percent_encoding::percent_decode_str;
use ureq::http::Uri;

use crate::error::Error;

pub(super) struct Server {
    /// With its scheme, and without a login or a slash at the end.
    base: String,
    /// `USER:PASSWORD`, if the URL has them.
    pub user_info: Option<Secret>,
}

impl Server {
    /// There is at least one. `scheme` is for those that name none.
    pub(super) fn list(text: &str, scheme: &str) -> Result<Vec<Self>, Error> {
        let urls = text.split(',').map(str::trim).filter(|url| !url.is_empty());
        let servers = urls.map(|url| Self::parse(url, scheme)).collect::<Option<Vec<_>>>();
        // The text is not shown, since it may hold a password.
        servers.filter(|servers| !servers.is_empty()).ok_or_else(|| {
            Error::Usage(
                "the Schema Registry's address is no URL. Write it as in http://localhost:8081".into(),
            )
        })
    }

    fn parse(url: &str, scheme: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or((scheme, url));
        let (user_info, place) =
            rest.rsplit_once('@').map_or((None, rest), |(user, place)| (Some(user), place));
        let base = format!("{}://{}", scheme.to_ascii_lowercase(), place.trim_end_matches('/'));
        let uri: Uri = base.parse().ok()?;
        let has_sound_port = uri.port().is_some() || uri.authority()?.as_str() == uri.host()?;
        let is_valid =
            matches!(uri.scheme_str()?, "http" | "https") && has_sound_port && !base.contains(['?', '#']);
        let user_info = user_info.map(|text| Secret::new(percent_decode_str(text).decode_utf8_lossy()));
        is_valid.then_some(Self { base, user_info })
    }

    pub(super) fn has_tls(&self) -> bool {
        self.base.starts_with("https:")
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the registry at {}", self.base)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_taken_out_of_the_url() {
        let servers = Server::list("a:1/, HTTPS://ann:p%40ss@[::1]/under", "http").unwrap();
        let urls: Vec<_> = servers.iter().map(|server| server.url("/subjects")).collect();
        assert_eq!(urls, ["http://a:1/subjects", "https://[::1]/under/subjects"]);
        assert_eq!(servers[1].user_info.as_ref().unwrap().expose(), "ann:p@ss");
    }

    #[test]
    fn what_is_no_url_is_refused() {
        for text in ["", ",", "ftp://a", "http://", "a b", "a:port", "a:65536", "a?b", "a,mock://b"] {
            assert!(Server::list(text, "http").is_err(), "{text}");
        }
    }
}
