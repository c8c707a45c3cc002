//! What the pages of other sites can have a browser send.

use serde_json::json;

use super::assert_refused;
use crate::fixture::{HTTP, Node, REGISTRY, skip_on_kafka};

#[test]
fn both_listeners_serve_only_the_nodes_own_names_and_pages() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP, REGISTRY, ("ottla.http.allowed.hosts", "*.shop.example")]);

    for http in [node.http(), node.registry()] {
        let named = |host| http.clone().header("Host", host);
        assert_refused(&named("other.example").get("/subjects"), 403, "ottla.http.allowed.hosts");
        assert_eq!(named("other.example").get("/health/ready").status, 200);
        assert_eq!(named("ottla.shop.example:443").get("/nothing").status, 404);

        let from = |origin: &str| http.clone().header("Origin", origin);
        let form = from("http://other.example").header("Content-Type", "text/plain");
        assert_refused(
            &form.post("/subjects/a/versions", &json!({"schema": "\"int\""})),
            403,
            "another site",
        );
        assert_refused(&from("null").put("/config", &json!({})), 403, "another site");
        assert_refused(&from("http://localhost:3000").delete("/subjects/a"), 403, "another site");
        let preflight = from("http://other.example").send("OPTIONS", "/subjects/a", b"");
        assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (403, None));

        let own = from(&format!("http://{}", http.address())).post("/nothing", &json!({}));
        assert_eq!((own.status, own.header("x-content-type-options")), (404, Some("nosniff")));
    }
}

#[test]
fn a_browser_that_is_refused_gets_a_page_in_which_the_name_that_it_sent_stays_text() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP]);

    let page = node.http().header("Accept", "text/html,*/*").header("Host", "a&lt;b.example").get("/");

    assert_eq!((page.status, page.header("content-type")), (403, Some("text/html; charset=utf-8")));
    assert!(page.body.contains("a&amp;lt;b.example") && page.body.contains("ottla.http.allowed.hosts"));
    assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
}
