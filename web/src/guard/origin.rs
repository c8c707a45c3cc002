//! The guard against forged requests, which a page of another site has its visitor's browser send.
//!
//! A browser names the page's origin in every request but a plain GET, and no page can change that. Programs name none.

use axum::http::{HeaderMap, HeaderValue, Method, header};

use crate::refusal::Refusal;

pub(super) fn check(method: &Method, headers: &HeaderMap) -> Result<(), Refusal> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_from_elsewhere = !matches!(text("sec-fetch-site"), None | Some("same-origin" | "none"));
    let follows_a_link = method == Method::GET && text("sec-fetch-dest") == Some("document");
    let is_own = |origin: &HeaderValue| {
        let authority = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        authority.zip(text("host")).is_some_and(|((_, origin), host)| origin.eq_ignore_ascii_case(host))
    };
    if is_from_elsewhere && !follows_a_link || !headers.get_all(header::ORIGIN).iter().all(is_own) {
        return Err(Refusal::Forged);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(method: Method, headers: &[(&'static str, &'static str)]) -> bool {
        let all = headers.iter().chain(&[("host", "localhost:8080")]);
        let headers = all.map(|&(name, value)| (name.parse().unwrap(), HeaderValue::from_static(value)));
        check(&method, &headers.collect()).is_ok()
    }

    #[test]
    fn programs_the_nodes_own_pages_and_links_pass() {
        assert!(passes(Method::POST, &[]));
        assert!(passes(
            Method::POST,
            &[("origin", "http://localhost:8080"), ("sec-fetch-site", "same-origin")]
        ));
        assert!(passes(Method::GET, &[("sec-fetch-site", "none")]));
        assert!(passes(Method::GET, &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")]));
    }

    #[test]
    fn another_sites_forms_scripts_and_frames_do_not() {
        for origin in ["http://other.example", "http://localhost:3000", "http://localhost", "null", ""] {
            assert!(!passes(Method::POST, &[("origin", origin)]), "{origin}");
        }
        assert!(!passes(Method::POST, &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")]));
        assert!(!passes(Method::GET, &[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "script")]));
        assert!(!passes(Method::GET, &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "iframe")]));
    }
}
