//! SCRAM's messages. The input is a byte that chooses a role, and a part for each message. `NONCE` in a message stands
//! for the one that the other side has just sent.
//!
//! Without the password neither side is convinced. With it, any name logs in as itself.

use ottla_security::Secret;
use ottla_security::sasl::scram::{self, Credential, Hash};
use ottla_security::sasl::{Authority, Credentials, Step};

use crate::{Target, input};

pub(crate) const TARGET: Target = Target { name: "scram", seeds, check };

const HASH: Hash = Hash::Sha256;
const PASSWORD: &str = "pencil";
static SERVER: Authority = Authority::Scram(HASH);

fn check(input: &[u8]) {
    let Some((&role, rest)) = input.split_first() else { return };
    input::choose(&[play_client, play_server, log_in, add_user], role)(rest);
}

fn play_client(messages: &[u8]) {
    let known = Credential::of_salted(HASH, b"what no input holds", b"salt".to_vec(), 4096);
    let (mut server, mut challenge) = (SERVER.begin(), String::new());
    for message in input::parts(messages) {
        let look_up = |user: &str, _| (user == "ann").then(|| known.clone());
        let Ok(Step { reply, login }) = server.step(&answering(&challenge, message), look_up, 0) else {
            return;
        };
        assert_eq!(login, None);
        challenge = reply;
    }
}

fn play_server(messages: &[u8]) {
    let (mut client, first) = credentials("ann").begin();
    for message in input::parts(messages) {
        let Ok(answer) = client.step(&answering(&first, message)) else { return };
        assert!(answer.is_some(), "the client took a forged signature");
    }
}

fn log_in(name: &[u8]) {
    let name = String::from_utf8_lossy(name);
    if name.is_empty() {
        return;
    }
    let known = Credential::of_salted(HASH, &HASH.salted(PASSWORD, b"salt", 4096), b"salt".to_vec(), 4096);
    let (mut server, (mut client, first)) = (SERVER.begin(), credentials(&name).begin());
    let mut send =
        |message: String| server.step(message.as_bytes(), |user, _| (user == name).then(|| known.clone()), 0);
    let challenge = send(first).unwrap().reply;
    let last = send(client.step(challenge.as_bytes()).unwrap().unwrap()).unwrap();
    assert_eq!(last.login.unwrap().user, name);
    assert_eq!(client.step(last.reply.as_bytes()), Ok(None));
}

/// As `format --add-scram` does.
fn add_user(text: &[u8]) {
    if let Ok((name, credential)) = scram::parse_user(&String::from_utf8_lossy(text)) {
        assert!(!name.is_empty() && scram::ITERATIONS.contains(&credential.iterations));
    }
}

fn credentials(user: &str) -> Credentials {
    Credentials::Scram { hash: HASH, user: user.to_owned(), password: Secret::new(PASSWORD) }
}

fn answering(received: &str, message: &[u8]) -> Vec<u8> {
    let nonce = received.split(',').find_map(|field| field.strip_prefix("r=")).unwrap_or_default();
    str::from_utf8(message).map_or_else(|_| message.to_vec(), |text| text.replace("NONCE", nonce).into())
}

fn seeds() -> Vec<Vec<u8>> {
    let digest = format!("{}=", "A".repeat(43));
    vec![
        input::join(&["\0n,,n=ann,r=abc", &format!("c=biws,r=NONCE,p={digest}")]),
        input::join(&["\0y,a=b=2C=3D,n=bo,r=abc,tokenauth=false", "c=biws,r=abcNONCE,p="]),
        input::join(&["\x01r=NONCEabc,s=c2FsdA==,i=4096", &format!("v={digest}")]),
        "\x02a,b=2C é".into(),
        format!("\x03SCRAM-SHA-256=[name=\"ann\",iterations=4096,salt=c2FsdA==,saltedpassword={digest}]")
            .into(),
    ]
}
