//! JAAS text. The input is tried as a setting, as a file, and as a password.
//!
//! A setting means the same within a file's section, and any password that is quoted comes out as it went in.

use std::io::Write;

use ottla_security::sasl::{Credentials, Mechanism};
use ottla_security::{Jaas, SettingError, Settings};
use tempfile::NamedTempFile;

use crate::Target;

pub(crate) const TARGET: Target = Target { name: "jaas", seeds, check };

const MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
const SECTION: &str = "KafkaClient";

fn check(input: &[u8]) {
    let _ = login(from_file(input));
    let Ok(text) = str::from_utf8(input) else { return };

    // A file may not name Java's properties, and a comment that is left open would swallow the section's end.
    if let Some(expected) = login(from_setting(text)).filter(|_| !text.contains('$') && !text.contains("/*"))
    {
        assert_eq!(login(from_file(format!("{SECTION} {{ {text}\n}};").as_bytes())), Some(expected));
    }
    if !text.is_empty() {
        let quoted = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let setting = format!("{MODULE} required username=ann password=\"{quoted}\";");
        assert_eq!(login(from_setting(&setting)), Some(("ann".to_owned(), text.to_owned())));
    }
}

fn from_setting(text: &str) -> Result<Jaas, SettingError> {
    let mut settings = Settings::default();
    settings.insert("sasl.jaas.config", text, "the input");
    Jaas::read(Mechanism::Plain, &settings, None, &[])
}

fn from_file(content: &[u8]) -> Result<Jaas, SettingError> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    Jaas::read(Mechanism::Plain, &Settings::default(), Some(file.path()), &[SECTION])
}

fn login(jaas: Result<Jaas, SettingError>) -> Option<(String, String)> {
    match jaas.and_then(|jaas| Credentials::read(Mechanism::Plain, &jaas)) {
        Ok(Some(Credentials::Plain { user, password })) => Some((user, password.expose().to_owned())),
        Ok(other) => panic!("PLAIN was asked for: {other:?}"),
        Err(error) => {
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
            None
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let module = format!("{MODULE} Required // who\n username=ann password='s\\'é\\n' user_bo=\"x\";");
    let file = format!("\u{feff}Other {{ a.B optional; }}; /* ours */ {SECTION} {{\n{module}\n}};");
    vec![module.repeat(2).into(), module.into(), file.into()]
}
