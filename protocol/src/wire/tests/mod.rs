//! Frames as clients send and read them.

mod agreement;
mod new_versions;
mod old_versions;
mod requests;
mod responses;

use std::fmt::Debug;

use bytes::{Bytes, BytesMut};
use kafka_protocol::protocol::{Request, StrBytes};

use super::*;

const BUDGET: usize = 1 << 20;

fn decode_within<R: Api>(version: i16, body: &[u8], budget: usize) -> Result<R, WireError> {
    let header =
        RequestHeader { api_key: R::KEY as i16, version, correlation_id: 1, client_id: StrBytes::new() };
    let header_tags: &[u8] = if R::KEY.request_header_version(version) == 2 { &[0] } else { &[] };
    decode(&header, [header_tags, body].concat().into(), budget)
}

fn decode_body<R: Api>(version: i16, body: &[u8]) -> Result<R, WireError> {
    decode_within(version, body, BUDGET)
}

/// What follows a response's length and correlation id.
fn encode_body<R: Api>(version: i16, response: &R::Response) -> Bytes {
    let mut frame = BytesMut::new();
    encode::<R>(&mut frame, 7, version, response).unwrap();
    let body = frame.split_off(8);
    assert_eq!(frame, [(4 + body.len() as i32).to_be_bytes(), 7_i32.to_be_bytes()].concat());
    body.freeze()
}

fn text(text: &'static str) -> StrBytes {
    text.into()
}
