//! Logging in, and managing SCRAM users.

use std::num::NonZero;

use aws_lc_rs::{digest, hmac, pbkdf2};
use base64::prelude::*;
use kafka_protocol::messages::alter_user_scram_credentials_request::{
    ScramCredentialDeletion, ScramCredentialUpsertion,
};
use kafka_protocol::messages::describe_user_scram_credentials_request::UserName;
use kafka_protocol::messages::*;

use super::{Client, Outcome, only, outcome, text};

#[derive(Clone, Copy)]
pub(crate) struct Scram {
    pub(crate) name: &'static str,
    pub(crate) number: i8,
    mac: hmac::Algorithm,
    derivation: pbkdf2::Algorithm,
}

pub(crate) const SCRAM_256: Scram = Scram {
    name: "SCRAM-SHA-256",
    number: 1,
    mac: hmac::HMAC_SHA256,
    derivation: pbkdf2::PBKDF2_HMAC_SHA256,
};
pub(crate) const SCRAM_512: Scram = Scram {
    name: "SCRAM-SHA-512",
    number: 2,
    mac: hmac::HMAC_SHA512,
    derivation: pbkdf2::PBKDF2_HMAC_SHA512,
};

impl Scram {
    pub(crate) fn upsertion(self, user: &str, password: &str) -> ScramCredentialUpsertion {
        ScramCredentialUpsertion::default()
            .with_name(text(user))
            .with_mechanism(self.number)
            .with_iterations(4096)
            .with_salt("salt".into())
            .with_salted_password(self.salted(password, b"salt", 4096).into())
    }

    pub(crate) fn deletion(self, user: &str) -> ScramCredentialDeletion {
        ScramCredentialDeletion::default().with_name(text(user)).with_mechanism(self.number)
    }

    fn salted(self, password: &str, salt: &[u8], iterations: u32) -> Vec<u8> {
        let mut salted = vec![0; self.mac.digest_algorithm().output_len()];
        pbkdf2::derive(
            self.derivation,
            NonZero::new(iterations).unwrap(),
            salt,
            password.as_bytes(),
            &mut salted,
        );
        salted
    }

    fn sign(self, key: &[u8], message: &str) -> Vec<u8> {
        hmac::sign(&hmac::Key::new(self.mac, key), message.as_bytes()).as_ref().to_vec()
    }
}

pub(crate) fn handshake_request(mechanism: &str) -> SaslHandshakeRequest {
    SaslHandshakeRequest::default().with_mechanism(text(mechanism))
}

pub(crate) fn authenticate_request(message: &str) -> SaslAuthenticateRequest {
    SaslAuthenticateRequest::default().with_auth_bytes(message.to_owned().into())
}

/// Each login returns the milliseconds that its session lasts, or 0.
impl Client {
    pub(crate) fn log_in_plain(&mut self, user: &str, password: &str) -> Outcome<i64> {
        outcome(self.call(&handshake_request("PLAIN")).error_code)?;
        let (reply, lifetime) = self.authenticate(&format!("\0{user}\0{password}"))?;
        assert_eq!(reply, "");
        Ok(lifetime)
    }

    pub(crate) fn log_in_bearer(&mut self, token: &str) -> Outcome<i64> {
        outcome(self.call(&handshake_request("OAUTHBEARER")).error_code)?;
        let (error, lifetime) = self.authenticate(&format!("n,,\x01auth=Bearer {token}\x01\x01"))?;
        if error.is_empty() {
            return Ok(lifetime);
        }
        assert_eq!(error, r#"{"status":"invalid_token"}"#);
        Err(self.authenticate("\x01").unwrap_err())
    }

    pub(crate) fn log_in_scram(&mut self, scram: Scram, user: &str, password: &str) -> Outcome<i64> {
        outcome(self.call(&handshake_request(scram.name)).error_code)?;
        let first = format!("n={user},r=the-clients-nonce");
        let (challenge, _) = self.authenticate(&format!("n,,{first}"))?;
        let fields: Vec<_> = challenge.split(',').map(|field| &field[2..]).collect();
        let salted =
            scram.salted(password, &BASE64_STANDARD.decode(fields[1]).unwrap(), fields[2].parse().unwrap());
        let (last, key) = (format!("c=biws,r={}", fields[0]), scram.sign(&salted, "Client Key"));
        let transcript = format!("{first},{challenge},{last}");
        let signature = scram.sign(digest::digest(scram.mac.digest_algorithm(), &key).as_ref(), &transcript);
        let proof: Vec<_> = key.iter().zip(signature).map(|(a, b)| a ^ b).collect();
        let (reply, lifetime) = self.authenticate(&format!("{last},p={}", BASE64_STANDARD.encode(proof)))?;
        let servers_proof = scram.sign(&scram.sign(&salted, "Server Key"), &transcript);
        assert_eq!(reply, format!("v={}", BASE64_STANDARD.encode(servers_proof)));
        Ok(lifetime)
    }

    fn authenticate(&mut self, message: &str) -> Outcome<(String, i64)> {
        let response = self.call(&authenticate_request(message));
        outcome(response.error_code)?;
        Ok((String::from_utf8(response.auth_bytes.into()).unwrap(), response.session_lifetime_ms))
    }

    /// All the changes are for one user.
    pub(crate) fn alter_user(
        &mut self,
        upsertions: &[ScramCredentialUpsertion],
        deletions: &[ScramCredentialDeletion],
    ) -> Outcome {
        let request = AlterUserScramCredentialsRequest::default()
            .with_upsertions(upsertions.into())
            .with_deletions(deletions.into());
        outcome(only(self.call(&request).results).error_code)?;
        self.let_kafka_catch_up();
        Ok(())
    }

    /// The number and the iterations of each of its mechanisms.
    pub(crate) fn describe_user(&mut self, user: &str) -> Outcome<Vec<(i8, i32)>> {
        let users = vec![UserName::default().with_name(text(user))];
        let result =
            only(self.call(&DescribeUserScramCredentialsRequest::default().with_users(Some(users))).results);
        outcome(result.error_code)?;
        let mut infos: Vec<_> =
            result.credential_infos.iter().map(|it| (it.mechanism, it.iterations)).collect();
        infos.sort_unstable();
        Ok(infos)
    }
}
