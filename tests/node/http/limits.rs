//! Large, slow, malformed and many requests.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::assert_refused;
use crate::client::exchange;
use crate::fixture::{HTTP, Node, skip_on_kafka, wait_for};

const MAX_BODY_BYTES: usize = 8 << 20;
const POST: &str = "POST /nothing HTTP/1.1\r\nHost: localhost\r\n";

fn gets_closed(mut socket: TcpStream) -> bool {
    socket
        .read(&mut [0])
        .map_or_else(|error| error.kind() == std::io::ErrorKind::ConnectionReset, |len| len == 0)
}

#[test]
fn what_is_too_large_or_malformed_is_refused() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP]);
    let send = |request: &[u8]| exchange(node.http().connect().unwrap(), request).unwrap();
    assert_eq!(node.http().send("POST", "/nothing", &vec![b' '; MAX_BODY_BYTES]).status, 404);

    assert_refused(
        &send(format!("{POST}Content-Length: {}\r\n\r\n", MAX_BODY_BYTES + 1).as_bytes()),
        413,
        "8388608 bytes",
    );
    let chunk = format!("{MAX_BODY_BYTES:x}\r\n{}\r\n", " ".repeat(MAX_BODY_BYTES));
    assert_refused(
        &send(format!("{POST}Transfer-Encoding: chunked\r\n\r\n{chunk}1\r\n \r\n").as_bytes()),
        413,
        "bytes",
    );
    assert_refused(
        &send(format!("{POST}Transfer-Encoding: chunked\r\n\r\nnonsense\r\n").as_bytes()),
        400,
        "malformed",
    );
    assert_eq!(send(format!("{POST}Cookie: {}\r\n\r\n", "a".repeat(300_000)).as_bytes()).status, 431);
    assert_refused(&send(b"GET / HTTP/1.0\r\n\r\n"), 400, "Host");
    assert_eq!(send(b"\0\0\0\x0e\0\x12\0\0\0\0\0\x01\r\n\r\n").status, 400);

    assert_eq!(node.http().get("/health/ready").status, 200);
}

#[test]
fn a_client_that_falls_silent_is_sent_away() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP, ("ottla.http.timeout.ms", "300")]);
    let [silent, mut headless] = [(); 2].map(|()| node.http().connect().unwrap());
    _ = headless.write_all(POST.as_bytes());

    let half_a_body = format!("{POST}Content-Length: 2\r\n\r\n.");
    let answer = wait_for("an answer", || exchange(node.http().connect().ok()?, half_a_body.as_bytes()).ok());

    assert_refused(&answer, 408, "ottla.http.timeout.ms");
    assert!(gets_closed(silent) && gets_closed(headless));
}

#[test]
fn idle_connections_make_room_for_a_health_check() {
    skip_on_kafka!("it has no HTTP listener");
    let node =
        Node::running(&[HTTP, ("ottla.http.max.connections", "3"), ("ottla.http.timeout.ms", "600000")]);
    let [oldest, _second, newest] = [(); 3].map(|()| node.http().connect().unwrap());

    assert_eq!(node.http().get("/health/live").status, 200);

    assert!(gets_closed(oldest));
    assert_eq!(exchange(newest, format!("{POST}\r\n").as_bytes()).unwrap().status, 404);
    node.wait_for_log("ottla.http.max.connections");
}
