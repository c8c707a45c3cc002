use super::*;
use crate::{Jaas, jaas};

fn authority(mechanism: Mechanism) -> Authority {
    let options = "user_ann=\"sécret\" user_bo=\"\" unsecuredLoginStringClaim_sub=x";
    let text = format!("{} required {options};", jaas::module_of(mechanism));
    let settings = Settings::of(&[("sasl.jaas.config", &text)]);
    Authority::read(mechanism, &settings, &Jaas::read(mechanism, &settings, None, &[]).unwrap()).unwrap()
}

fn plain(message: &str) -> Result<String, String> {
    let step = authority(Mechanism::Plain).begin().step(message.as_bytes(), |_, _| None, 0);
    step.map(|step| step.login.unwrap().user).map_err(|refusal| refusal.reason)
}

#[test]
fn plain_takes_exactly_the_users_own_password() {
    assert_eq!(plain("\0ann\0sécret").as_deref(), Ok("ann"));
    assert_eq!(plain("ann\0ann\0sécret").as_deref(), Ok("ann"));
    for (message, reason) in [
        ("\0ann\0sécre", "the password is wrong"),
        ("\0bo\0", "the password is wrong"),
        ("\0cy\0", "the listener's JAAS text has no such user"),
        ("bo\0ann\0sécret", "it asked to act as another user"),
        ("\0ann\0sécret\0", "its message is not one of PLAIN"),
    ] {
        assert_eq!(plain(message).unwrap_err(), reason);
    }
}

#[test]
fn no_scrap_of_a_message_logs_in_or_panics() {
    let scraps =
        ["n,a=é=2C,n=é,r=é,x", "c=biws,r=é,p=AA==", "n,,\x01auth=Bearer e30.e30.\x01\x01", "é\0é\0é"];
    for authority in Mechanism::ALL.map(authority) {
        for scrap in scraps.map(str::as_bytes).into_iter().flat_map(|it| (0..=it.len()).map(|len| &it[..len]))
        {
            let mut exchange = authority.begin();
            for message in [b"n,,n=ann,r=x", scrap, scrap] {
                assert!(!exchange.step(message, |_, _| None, 0).is_ok_and(|step| step.login.is_some()));
            }
        }
    }
}

#[test]
fn kerberos_is_refused_by_name_and_as_the_default() {
    let read =
        |value| Mechanism::read(&Settings::of(&[("m", value)]), "m").map_err(|error| error.to_string());

    assert_eq!(read("plain, OAUTHBEARER"), Ok(vec![Mechanism::Plain, Mechanism::Bearer]));
    assert!(read("PLAIN,GSSAPI").unwrap_err().contains("no Kerberos"));
    assert!(read("").unwrap_err().contains("means Kerberos"));
}
