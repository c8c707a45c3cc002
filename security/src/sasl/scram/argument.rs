//! A user as `format --add-scram` takes one. No error quotes the text, which holds a password.

use std::collections::BTreeMap;

use base64::prelude::*;

use super::{Credential, Hash, ITERATIONS, new_salt};
use crate::sasl::Mechanism;

const FORM: &str = "write it as SCRAM-SHA-256=[name=NAME,password=PASSWORD], or with SCRAM-SHA-512";
const KEYS: [&str; 5] = ["name", "password", "salt", "saltedpassword", "iterations"];

type Fields<'a> = BTreeMap<&'a str, &'a str>;

/// The user's name and credential, or the remedy.
pub fn parse_user(text: &str) -> Result<(String, Credential), &'static str> {
    let (hash, fields) = split(text).ok_or(FORM)?;
    if !fields.keys().all(|key| KEYS.contains(key)) {
        return Err("give only name, password, salt, saltedpassword and iterations, and no comma in a value");
    }
    let name = fields.get("name").filter(|name| !name.is_empty()).ok_or(FORM)?;
    let iterations = fields.get("iterations").map_or(Some(*ITERATIONS.start()), |count| count.parse().ok());
    let iterations = iterations.filter(|it| ITERATIONS.contains(it)).ok_or("use 4096 to 16384 iterations")?;
    let (salted, salt) =
        match (fields.get("password"), bytes(&fields, "saltedpassword")?, bytes(&fields, "salt")?) {
            (Some(&""), ..) => return Err("give a password that is not empty"),
            (Some(password), _, salt) => {
                let salt = salt.unwrap_or_else(new_salt);
                (hash.salted(password, &salt, iterations), salt)
            }
            (None, Some(salted), Some(salt)) => (salted, salt),
            (None, ..) => return Err("give a password, or both salt and saltedpassword"),
        };
    Ok(((*name).to_owned(), Credential::of_salted(hash, &salted, salt, iterations)))
}

fn split(text: &str) -> Option<(Hash, Fields<'_>)> {
    let (mechanism, list) = text.trim().split_once('=')?;
    let Mechanism::Scram(hash) = Mechanism::named(mechanism)? else { return None };
    let fields = list.strip_prefix('[')?.strip_suffix(']')?.split(',').map(|field| {
        let (key, value) = field.trim().split_once('=')?;
        Some((key, value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value)))
    });
    Some((hash, fields.collect::<Option<_>>()?))
}

fn bytes(fields: &Fields<'_>, key: &str) -> Result<Option<Vec<u8>>, &'static str> {
    let decoded = fields.get(key).map(|text| BASE64_STANDARD.decode(text));
    decoded.transpose().map_err(|_| "write salt and saltedpassword in base64")
}
