//! Around the example exchange of RFC 7677.

use super::*;
use crate::Secret;

const CLIENT_NONCE: &str = "rOprNGfwEbeRWgbNEkqO";
const SERVER_NONCE: &str = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
const USER: &str = "SCRAM-SHA-256=[name=user, password=\"pencil\",salt=W22ZaJ0SNY7soEsUEjb6gQ==]";

fn begin(user: &str, password: &str) -> (Proving, Challenged) {
    let (client, first) = Proving::new(Hash::Sha256, user, &Secret::new(password), CLIENT_NONCE);
    let (known, credential) = parse_user(USER).unwrap();
    let look_up = |name: &str, _| (name == known).then_some(credential);
    (client, Challenged::new(Hash::Sha256, &first, look_up, SERVER_NONCE).unwrap())
}

#[test]
fn both_sides_say_what_the_standard_shows() {
    let (mut client, server) = begin("user", "pencil");

    let proof = client.step(&server.challenge).unwrap().unwrap();
    let (signature, login) = server.check(&proof).unwrap();

    assert!(proof.ends_with(",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="), "{proof}");
    assert_eq!(signature, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
    assert_eq!((client.step(&signature), login.user.as_str()), (Ok(None), "user"));
}

#[test]
fn a_stranger_is_challenged_like_a_user_and_only_the_log_tells_them_apart() {
    for (user, reason) in [("user", "the password is wrong"), ("a,b=c", "no such user")] {
        let (mut client, server) = begin(user, "pen");
        assert_eq!(server.challenge, begin(user, "other").1.challenge);

        let proof = client.step(&server.challenge).unwrap().unwrap();
        let refusal = server.check(&proof).unwrap_err();

        assert!(refusal.reason.starts_with(reason) && refusal.user.as_deref() == Some(user), "{refusal:?}");
    }
}

#[test]
fn the_nonce_comes_back_as_it_is_or_after_the_clients_and_in_no_other_form() {
    let nonce = format!("{CLIENT_NONCE}{SERVER_NONCE}");
    let is_taken = |nonce: &str| {
        let server = begin("user", "pencil").1;
        let (hash, signed) = (Hash::Sha256, format!("c=biws,r={nonce}"));
        let key = hash.client_key(&hash.salted("pencil", &parse_user(USER).unwrap().1.salt, 4096));
        let transcript = format!("n=user,r={CLIENT_NONCE},{},{signed}", server.challenge);
        let proof = BASE64_STANDARD.encode(xor(&key, &hash.sign(&hash.digest(&key), &transcript)));
        server.check(&format!("{signed},p={proof}")).is_ok()
    };

    assert!(is_taken(&nonce) && is_taken(&format!("{CLIENT_NONCE}{nonce}")));
    for other in [CLIENT_NONCE, SERVER_NONCE, &format!("x{nonce}"), &format!("{nonce}x"), &nonce.repeat(2)] {
        assert!(!is_taken(other), "{other}");
    }
}

#[test]
fn a_client_leaves_a_server_that_cheats() {
    for challenge in ["r=other,s=AA==,i=4096".to_owned(), format!("r={CLIENT_NONCE}x,s=AA==,i=1")] {
        assert!(begin("user", "pencil").0.step(&challenge).is_err(), "{challenge}");
    }
    let (mut client, server) = begin("user", "pencil");
    client.step(&server.challenge).unwrap();
    assert_eq!(client.step("v=AAAA"), Err("it cannot prove that it knows the user"));
}

#[test]
fn a_user_is_given_by_password_or_already_salted() {
    let salted = BASE64_STANDARD.encode(Hash::Sha512.salted("pencil", b"abc", 8192));
    let text = format!("SCRAM-SHA-512=[name=a,iterations=8192,salt=\"YWJj\",saltedpassword={salted}]");

    let (_, credential) = parse_user(&text).unwrap();

    assert!(credential.is_of("pencil") && !credential.is_of("pen"));
    for wrong in
        ["[name=a]", "[password=b]", "[name=a,password=b,iterations=9]", "[name=a,password=b,c=d]", "a"]
    {
        assert!(parse_user(&format!("SCRAM-SHA-256={wrong}")).is_err(), "{wrong}");
    }
}
