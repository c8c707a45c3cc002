//! The files of `pages/`, built into the binary.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

macro_rules! embedded {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../pages/", $path)))),*]
    };
}

const INDEX: &str = include_str!("../pages/index.html");

const ASSETS: &[(&str, &str)] = embedded![
    "core/api.js",
    "core/diff.js",
    "core/dom.js",
    "core/feed.js",
    "core/format.js",
    "core/history.js",
    "core/json.js",
    "core/monitor.js",
    "core/router.js",
    "core/theme.js",
    "main.js",
    "mark.svg",
    "parts/blocks.js",
    "parts/chart.js",
    "parts/code.js",
    "parts/dialog.js",
    "parts/fields.js",
    "parts/icons.js",
    "parts/palette.js",
    "parts/sections.js",
    "parts/shell.js",
    "parts/shortcuts.js",
    "parts/states.js",
    "parts/table.js",
    "styles/blocks.css",
    "styles/charts.css",
    "styles/code.css",
    "styles/controls.css",
    "styles/dialogs.css",
    "styles/findings.css",
    "styles/shell.css",
    "styles/states.css",
    "styles/tables.css",
    "styles/theme.css",
    "views/groups/group.js",
    "views/groups/list.js",
    "views/groups/reset.js",
    "views/lost.js",
    "views/overview/findings.js",
    "views/overview/overview.js",
    "views/records/browser.js",
    "views/records/detail.js",
    "views/records/list.js",
    "views/records/payload.js",
    "views/records/produce.js",
    "views/records/search.js",
    "views/schemas/list.js",
    "views/schemas/subject.js",
    "views/topics/create.js",
    "views/topics/list.js",
    "views/topics/partitions.js",
    "views/topics/settings.js",
    "views/topics/topic.js",
    "views/topics/traffic.js",
];

pub(crate) fn router() -> Router {
    let index = async |request: HeaderMap| serve("text/html; charset=utf-8", INDEX, &request);
    Router::new().route("/", get(index)).route("/assets/{*path}", get(asset))
}

async fn asset(Path(path): Path<String>, request: HeaderMap) -> Response {
    let Some((_, text)) = ASSETS.iter().find(|(name, _)| *name == path) else {
        return (StatusCode::NOT_FOUND, "The console has no such file.").into_response();
    };
    let media_type = match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    serve(media_type, text, &request)
}

/// A browser asks each time whether its copy is current, so that it never mixes two releases' files.
fn serve(media_type: &str, text: &'static str, request: &HeaderMap) -> Response {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let tag = format!("\"{:x}\"", hasher.finish());
    let headers =
        [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "no-cache"), (header::ETAG, &tag)];
    if request.get(header::IF_NONE_MATCH).is_some_and(|known| *known == *tag) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, text).into_response()
}
