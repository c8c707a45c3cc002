//! What a connection may do before its login, and when that runs out.

use std::io::ErrorKind;
use std::iter;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::ApiVersionsRequest;

use super::Secured;
use crate::client::*;
use crate::fixture::{skip_on_kafka, wait_until};

#[test]
fn before_a_login_only_its_own_requests_are_answered() {
    let secured = Secured::with_plain().started();

    let mut client = secured.connect();
    assert_eq!(outcome(client.call(&api_versions_request()).error_code), Ok(()));
    assert!(!client.is_served());
    secured.expect_refusal("it sent DescribeCluster in place of a login");

    let mut client = secured.connect();
    let _pending = client.send(&authenticate_request("\0ann\0ann-secret"));
    assert!(client.gets_closed());

    let mut client = secured.connect();
    let refusal = client.call(&handshake_request("GSSAPI"));
    assert_eq!(
        (outcome(refusal.error_code), refusal.mechanisms),
        (Err(UnsupportedSaslMechanism), vec![text("PLAIN")])
    );
    assert!(client.gets_closed());
    secured.expect_refusal("and sasl.enabled.mechanisms is PLAIN");

    let mut client = secured.connect();
    client.log_in_plain("ann", "ann-secret").unwrap();
    assert_eq!(client.log_in_plain("bo", "bo-secret"), Err(IllegalSaslState));
}

#[test]
fn after_the_first_version_of_the_handshake_messages_are_bare_frames() {
    let secured = Secured::with_plain().started();
    let after_sending = |message: &str| {
        let mut client = secured.connect();
        assert_eq!(outcome(client.call_at(0, &handshake_request("PLAIN")).error_code), Ok(()));
        client.send_bytes(&framed(message.as_bytes()));
        client
    };

    let mut client = after_sending("\0ann\0ann-secret");
    assert!(client.read_frame().unwrap().is_empty() && client.is_served());
    assert!(after_sending("\0ann\0wrong").gets_closed());
}

#[test]
fn after_the_second_version_of_the_handshake_success_and_failure_have_empty_bytes_in_every_version() {
    let secured = Secured::with_plain().started();

    for version in 0..=2 {
        for (password, expected) in [("ann-secret", Ok(())), ("wrong", Err(SaslAuthenticationFailed))] {
            let mut client = secured.connect();
            assert_eq!(outcome(client.call_at(1, &handshake_request("PLAIN")).error_code), Ok(()));

            // The codec refuses null in this field.
            let answer = client.call_at(version, &authenticate_request(&format!("\0ann\0{password}")));

            assert_eq!((outcome(answer.error_code), answer.auth_bytes.len()), (expected, 0), "v{version}");
        }
    }
}

#[test]
fn a_frame_may_be_large_only_after_the_login() {
    let secured = Secured::with_plain().started();

    let mut stranger = secured.connect();
    stranger.send_bytes(&((512_u32 << 10) + 1).to_be_bytes());
    assert!(stranger.gets_closed());
    secured.expect_refusal("sasl.server.max.receive.size allows 0 to 524288");

    let mut client = secured.connect();
    client.log_in_plain("ann", "ann-secret").unwrap();
    let partition = client.new_partition(&[]);
    assert_eq!(client.produce(&partition, &Batch::of_noise(900_000, 1)), Ok(0));
}

#[test]
fn a_login_has_a_deadline() {
    skip_on_kafka!("Kafka has none");
    let mut secured = Secured::with_plain();
    secured.set(&[("ottla.login.timeout.ms", "50")]);
    let secured = secured.started();

    assert!(secured.connect().gets_closed());
    secured.expect_refusal("it did not log in within ottla.login.timeout.ms");
}

#[test]
fn the_deadline_holds_for_a_client_that_reads_no_answer() {
    skip_on_kafka!("Kafka has none");
    let mut secured = Secured::with_plain();
    secured.set(&[("ottla.login.timeout.ms", "1000")]);
    secured.node.set(&[("socket.send.buffer.bytes", "4096")]);
    let secured = secured.started();
    let mut deaf = secured.connect();

    let mut sends = iter::repeat_with(|| deaf.try_send_at(0, &ApiVersionsRequest::default()));
    let end = sends.find_map(Result::err).unwrap();

    assert!(matches!(end.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe), "{end}");
}

#[test]
fn half_frames_before_a_login_take_no_memory_from_requests() {
    skip_on_kafka!("the log line is Ottla's");
    let mut secured = Secured::with_plain();
    secured.node.set(&[("queued.max.request.bytes", "1048576"), ("socket.request.max.bytes", "1048576")]);
    let secured = secured.started();
    let mut producer = secured.node.client();
    let partition = producer.new_partition(&[]);

    let mut strangers = [(); 8].map(|()| secured.connect());
    for stranger in &mut strangers {
        stranger.offer_bytes(&Body::new().i32(500_000).raw(&vec![0; 400_000]));
    }
    strangers[7].pause();

    assert!(producer.produce(&partition, &Batch::of(&[vec![0; 900_000]])).is_ok());
    assert!(!secured.node.log().contains("stalled or crawled"));
}

#[test]
fn a_session_ends_unless_the_same_user_logs_in_again() {
    let mut secured = Secured::with_plain();
    secured.set(&[("plain.connections.max.reauth.ms", "1500")]);
    let secured = secured.started();
    let [mut faithful, mut fickle, mut forgetful] = [(); 3].map(|()| {
        let mut client = secured.connect();
        assert_eq!(client.log_in_plain("ann", "ann-secret"), Ok(1500));
        client
    });

    wait_until("the session to end", || !forgetful.is_served());
    secured.expect_refusal("it did not log in again");

    assert_eq!(fickle.log_in_plain("bo", "bo-secret"), Err(SaslAuthenticationFailed));
    secured.expect_refusal("it first logged in as User:ann");
    assert_eq!(faithful.log_in_plain("ann", "ann-secret"), Ok(1500));
    assert!(faithful.is_served());
}
