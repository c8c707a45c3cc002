//! An identity provider on loopback, which publishes its key and gives tokens to the client `node`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::*;
use rustls::{ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::certificates::Identity;
use crate::client::{now_ms, unique_name};

pub(super) struct Signer {
    id: String,
    key: EcdsaKeyPair,
}

pub(super) fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// Those of a good token for an hour, with changes.
pub(super) fn claims(changes: Value) -> String {
    let now = now_ms() / 1000;
    let mut claims =
        json!({"sub": "ann", "iss": "provider", "aud": "cluster", "iat": now - 100, "exp": now + 3600});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    encode(claims.to_string())
}

impl Signer {
    pub(super) fn new() -> Self {
        Self {
            id: unique_name("key"),
            key: EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap(),
        }
    }

    pub(super) fn token(&self, changes: Value) -> String {
        let signed =
            format!("{}.{}", encode(json!({"alg": "ES256", "kid": self.id}).to_string()), claims(changes));
        format!("{signed}.{}", encode(self.key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap()))
    }

    pub(super) fn key_set(&self) -> Value {
        let (x, y) = self.key.public_key().as_ref()[1..].split_at(32);
        json!({"keys": [{"kty": "EC", "crv": "P-256", "kid": self.id, "x": encode(x), "y": encode(y)}]})
    }
}

pub(super) struct Provider {
    pub(super) url: String,
    pub(super) signer: Arc<Mutex<Signer>>,
}

impl Provider {
    /// With an identity it speaks HTTPS. Its thread ends with the tests.
    pub(super) fn start(identity: Option<&Identity>) -> Self {
        let (listener, signer) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Signer::new())));
        let tls = identity.map(Identity::server);
        let scheme = if tls.is_some() { "https" } else { "http" };
        let provider =
            Self { url: format!("{scheme}://{}", listener.local_addr().unwrap()), signer: signer.clone() };
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                _ = match &tls {
                    Some(tls) => {
                        answer(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket), &signer)
                    }
                    None => answer(socket, &signer),
                };
            }
        });
        provider
    }

    pub(super) fn token(&self, changes: Value) -> String {
        self.signer.lock().unwrap().token(changes)
    }
}

fn answer(stream: impl Read + Write, signer: &Mutex<Signer>) -> io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head)? > "\r\n".len() {}
    let body =
        if head.starts_with("POST /token ") && head.contains(&BASE64_STANDARD.encode("node:node-secret")) {
            stream.read_exact(&mut [0; "grant_type=client_credentials".len()])?;
            json!({"access_token": signer.lock().unwrap().token(json!({"sub": "node"}))}).to_string()
        } else {
            signer.lock().unwrap().key_set().to_string()
        };
    write!(
        stream.get_mut(),
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}
