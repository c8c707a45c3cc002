use aws_lc_rs::hmac;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use serde_json::json;

use super::*;
use crate::sasl::Mechanism;
use crate::{Jaas, Settings, jaas};

const NOW: i64 = 1_000_000;
const PROVIDER: [(&str, &str); 4] = [
    ("sasl.oauthbearer.jwks.endpoint.url", "http://me:hunter2@provider.invalid/keys?hunter2"),
    ("sasl.oauthbearer.expected.issuer", "provider"),
    ("sasl.oauthbearer.expected.audience", "kafka,ottla"),
    ("sasl.oauthbearer.clock.skew.seconds", "30"),
];

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn options(text: &str) -> Jaas {
    let text = format!("{} required {text};", jaas::module_of(Mechanism::Bearer));
    Jaas::read(Mechanism::Bearer, &Settings::of(&[("sasl.jaas.config", &text)]), None, &[]).unwrap()
}

/// Trusts key 1, and is also given a shared secret, a key for encryption and one of no known kind.
fn check(settings: &[(&str, &str)]) -> TokenCheck {
    let public = |seed, usage| json!({"kty": "OKP", "crv": "Ed25519", "use": usage, "kid": "k", "x": encode(key(seed).public_key())});
    let keys = json!({"keys": [{"kty": "new"}, {"kty": "oct", "k": encode([7; 32])}, public(2, "enc"), public(1, "sig")]});
    let check = TokenCheck::read(&Settings::of(settings), &options("")).unwrap();
    check.keys().unwrap().refresh(|_| Ok(keys.to_string().into())).unwrap();
    check
}

/// A good token's header and claims, with some claims changed. Null removes one.
fn content(algorithm: &str, changes: Value) -> String {
    let mut claims = json!({"sub": "ann", "iss": "provider", "aud": ["web", "ottla"], "exp": 1060});
    let all = claims.as_object_mut().unwrap();
    all.extend(changes.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    format!("{}.{}", encode(json!({"alg": algorithm}).to_string()), encode(claims.to_string()))
}

fn signed(seed: u8, changes: Value) -> String {
    let content = content("EdDSA", changes);
    format!("{content}.{}", encode(key(seed).sign(content.as_bytes())))
}

#[test]
fn a_token_is_good_only_from_the_provider_for_this_cluster_and_in_its_time() {
    let check = check(&PROVIDER);
    let outcome = |changes| check.check(&signed(1, changes), NOW).map_err(|refusal| refusal.reason);

    assert_eq!(
        outcome(json!({})).map(|login| (login.user, login.expires)),
        Ok(("ann".into(), Some(1_060_000)))
    );
    assert!(outcome(json!({"aud": "kafka", "exp": 971, "nbf": 1030})).is_ok());
    for (changes, reason) in [
        (json!({"exp": 970}), "expired 30 s ago"),
        (json!({"exp": -1e300}), "expired"),
        (json!({"exp": null}), "has no expiry"),
        (json!({"nbf": 1031}), "is not valid for another 31 s"),
        (json!({"iss": "other"}), "is from \"other\""),
        (json!({"iss": null}), "is from \"\""),
        (json!({"aud": "web"}), "is for [\"web\"]"),
        (json!({"aud": null}), "is for []"),
        (json!({"sub": " "}), "has no claim sub"),
    ] {
        let refusal = outcome(changes).unwrap_err();
        assert!(refusal.starts_with(&format!("the token {reason}")), "{refusal}");
    }
}

#[test]
fn a_token_for_some_audience_is_refused_where_none_is_expected() {
    let check = check(&PROVIDER[..1]);

    assert!(check.check(&signed(1, json!({})), NOW).is_err());
    assert!(check.check(&signed(1, json!({"aud": null})), NOW).is_ok());
}

#[test]
fn only_the_providers_signing_key_makes_a_token() {
    let (check, good) = (check(&PROVIDER), signed(1, json!({})));
    let altered =
        format!("{}.{}", content("EdDSA", json!({"sub": "admin"})), good.rsplit('.').next().unwrap());
    let shared = content("HS256", json!({}));
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &[7; 32]), shared.as_bytes());
    let unsigned = format!("{}.", content("none", json!({})));

    for token in
        [signed(2, json!({})), signed(3, json!({})), altered, format!("{shared}.{}", encode(tag)), unsigned]
    {
        let refusal = check.check(&token, NOW).unwrap_err();
        assert!(refusal.reason.contains("not signed") && !refusal.reason.contains("hunter2"), "{refusal:?}");
    }
}

#[test]
fn a_failed_refresh_keeps_the_keys_and_an_empty_set_withdraws_them() {
    let (check, token) = (check(&PROVIDER), signed(1, json!({})));
    let keys = check.keys().unwrap();

    assert!(keys.refresh(|_| Ok(b"<html>".to_vec())).is_err() && check.check(&token, NOW).is_ok());
    keys.refresh(|_| Ok(br#"{"keys": []}"#.to_vec())).unwrap();
    assert!(check.check(&token, NOW).unwrap_err().lacks_key);
}

#[test]
fn unsigned_tokens_are_believed_only_where_that_is_asked_for() {
    let jaas = options(
        "unsecuredLoginStringClaim_sub=ann unsecuredLoginListClaim_scope=\"|a|b\" unsecuredValidatorRequiredScope=b",
    );
    let token =
        TokenSource::read(&Settings::default(), &jaas).unwrap().fetch(|_| unreachable!(), NOW).unwrap();
    let believes = |settings: &[_], jaas| {
        TokenCheck::read(&Settings::of(settings), jaas)
            .is_ok_and(|it| it.check(token.text.expose(), NOW).is_ok())
    };

    let (silent, demanding) = (options(""), options("unsecuredValidatorRequiredScope=c"));
    assert!(believes(&[], &jaas));
    assert!(!believes(&[], &silent) && !believes(&PROVIDER[..1], &jaas) && !believes(&[], &demanding));
    assert_eq!(token.stale_at, NOW + 48 * 60_000);
}

#[test]
fn a_token_is_fetched_for_the_clients_id_and_secret() {
    let settings = Settings::of(&[("sasl.oauthbearer.token.endpoint.url", "http://provider.invalid/token")]);
    let source = TokenSource::read(&settings, &options("clientId=a clientSecret=b scope=\"c d\"")).unwrap();
    let provider = |web: &Web| {
        let (header, form) = web.post.as_ref().unwrap();
        assert_eq!(
            (header.expose(), form.as_str()),
            ("Basic YTpi", "grant_type=client_credentials&scope=c%20d")
        );
        Ok(json!({"access_token": signed(1, json!({}))}).to_string().into())
    };

    assert_eq!(source.fetch(provider, NOW).unwrap().text.expose(), signed(1, json!({})));
}
