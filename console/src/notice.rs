//! A page for a visitor who is not let in, and so can load none of the console's files.

use axum::http::header;
use axum::response::{Html, IntoResponse};

const STYLE: &str =
    concat!(include_str!("../pages/styles/theme.css"), include_str!("../pages/styles/states.css"));
const MARK: &str = include_str!("../pages/mark.svg");
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";

/// Both texts stay text.
pub fn notice(title: &str, message: &str) -> impl IntoResponse + use<> {
    let [title, message] = [title, message].map(|text| text.replace('&', "&amp;").replace('<', "&lt;"));
    let page = format!(
        r#"<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Ottla</title>
<style>{STYLE}</style>
<main class="state alone">{MARK}<h1>{title}</h1><p>{message}.</p><a href="">Try again</a></main>
"#
    );
    ([(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY)], Html(page))
}
