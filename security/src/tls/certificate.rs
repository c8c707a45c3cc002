//! What a certificate says, with names as Java writes them, since ACLs and mapping rules are made for those.

use x509_parser::asn1_rs::{Any, Tag};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;
use x509_parser::time::ASN1Time;
use x509_parser::x509::{AttributeTypeAndValue, X509Name, X509Version};

use super::explain::Flaw;
use crate::der;

/// The attributes that RFC 2253 has words for.
const KEYWORDS: [(&str, &str); 9] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
];

#[derive(Clone)]
pub(super) struct Certificate {
    pub subject: String,
    pub issuer: String,
    pub public_key: Vec<u8>,
    pub not_before: ASN1Time,
    pub not_after: ASN1Time,
    /// The most specific common name, unless there are DNS names, which take its place.
    pub host_by_common_name: Option<String>,
    pub constrains_names: bool,
    pub is_authority: bool,
}

impl Certificate {
    pub(super) fn parse(der: &[u8]) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(der).ok()?;
        let mut names =
            parsed.subject_alternative_name().ok()?.into_iter().flat_map(|it| &it.value.general_names);
        let has_dns_names = names.any(|name| matches!(name, GeneralName::DNSName(_)));
        let common_name = parsed.subject().iter_common_name().last().and_then(|it| text(it.attr_value()));
        Some(Self {
            subject: distinguished_name(parsed.subject()),
            issuer: distinguished_name(parsed.issuer()),
            public_key: parsed.public_key().raw.to_vec(),
            not_before: parsed.validity().not_before,
            not_after: parsed.validity().not_after,
            host_by_common_name: common_name.filter(|_| !has_dns_names),
            constrains_names: !matches!(parsed.name_constraints(), Ok(None)),
            is_authority: is_authority(&parsed),
        })
    }

    /// `now` is in seconds since 1970.
    pub(super) fn check_dates(&self, now: i64) -> Result<(), Flaw> {
        match now {
            _ if now < self.not_before.timestamp() => Err(Flaw::Early(self.not_before)),
            _ if now > self.not_after.timestamp() => Err(Flaw::Expired(self.not_after)),
            _ => Ok(()),
        }
    }

    /// A star stands for the first label.
    pub(super) fn has_common_name_of(&self, host: &str) -> bool {
        let Some(name) = &self.host_by_common_name else { return false };
        match (name.strip_prefix("*."), host.split_once('.')) {
            (Some(domain), Some((_, hosts))) => domain.contains('.') && domain.eq_ignore_ascii_case(hosts),
            _ => name.eq_ignore_ascii_case(host),
        }
    }
}

/// Whether it may certify others. Version 1 has no way to say so, and there a root counts.
fn is_authority(certificate: &X509Certificate<'_>) -> bool {
    if certificate.version() == X509Version::V1 {
        return certificate.subject().as_raw() == certificate.issuer().as_raw();
    }
    let may_sign = certificate.key_usage().is_ok_and(|usage| usage.is_none_or(|it| it.value.key_cert_sign()));
    certificate.is_ca() && may_sign
}

/// RFC 2253, as `X500Principal.getName` writes it.
fn distinguished_name(name: &X509Name<'_>) -> String {
    let mut parts: Vec<_> =
        name.iter().map(|part| part.iter().map(attribute).collect::<Vec<_>>().join("+")).collect();
    parts.reverse();
    parts.join(",")
}

fn attribute(attribute: &AttributeTypeAndValue<'_>) -> String {
    let (id, value) = (attribute.attr_type().to_id_string(), attribute.attr_value());
    let keyword = KEYWORDS.iter().find(|(known, _)| *known == id).map(|&(_, keyword)| keyword);
    if let Some((keyword, text)) = keyword.zip(text(value)) {
        return format!("{keyword}={}", escaped(&text));
    }
    let encoded = der::value(value.tag().0 as u8, &[value.data]);
    let hex: String = encoded.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{}=#{hex}", keyword.unwrap_or(&id))
}

fn text(value: &Any<'_>) -> Option<String> {
    match value.tag() {
        Tag::Utf8String | Tag::PrintableString | Tag::Ia5String | Tag::GeneralString => {
            String::from_utf8(value.data.to_vec()).ok()
        }
        Tag::T61String => Some(value.data.iter().copied().map(char::from).collect()),
        Tag::BmpString => {
            let (pairs, []) = value.data.as_chunks() else { return None };
            char::decode_utf16(pairs.iter().copied().map(u16::from_be_bytes)).collect::<Result<_, _>>().ok()
        }
        _ => None,
    }
}

fn escaped(text: &str) -> String {
    const BLANKS: [char; 2] = [' ', '\r'];
    let inner = text.len() - text.trim_start_matches(BLANKS).len()..text.trim_end_matches(BLANKS).len();
    let escape = |(position, c): (usize, char)| match c {
        '\0' => "\\00".to_owned(),
        _ if ",=+<>#;\"\\".contains(c) || !inner.contains(&position) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.char_indices().map(escape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_cannot_pose_as_more_attributes() {
        assert_eq!(super::escaped(" a,OU=b + c\0 "), r"\ a\,OU\=b \+ c\00\ ");
    }
}
