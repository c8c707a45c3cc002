//! Version 1 certificates, which `openssl x509 -req` made until OpenSSL 3.2, and which Java takes and webpki does not.
//!
//! One means the same as a version 3 certificate without extensions. So webpki is shown that, and makes every check
//! of its own, while the issuer's signature is checked over the bytes that were signed.

use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
};

use crate::der::{self, FIRST_FIELD, INTEGER, SEQUENCE};

const VERSION_3: [u8; 5] = [FIRST_FIELD, 3, INTEGER, 1, 2];

#[derive(Debug)]
pub(super) struct Upgraded<'a> {
    pub certificate: CertificateDer<'static>,
    shown: Vec<u8>,
    signed: &'a [u8],
}

impl<'a> Upgraded<'a> {
    /// `None` unless the certificate is of version 1, which begins with its serial number.
    pub(super) fn of(certificate: &'a [u8]) -> Option<Self> {
        let (content, []) = der::split(SEQUENCE, certificate)? else { return None };
        let (fields @ [INTEGER, ..], signature) = der::split(SEQUENCE, content)? else { return None };
        let shown = der::value(SEQUENCE, &[&VERSION_3, fields]);
        let certificate = der::value(SEQUENCE, &[&shown, signature]).into();
        Some(Self { certificate, shown, signed: &content[..content.len() - signature.len()] })
    }
}

/// An algorithm that, asked about an upgraded certificate, answers for the original.
#[derive(Debug)]
pub(super) struct OverOriginal<'a> {
    pub algorithm: &'a dyn SignatureVerificationAlgorithm,
    pub upgraded: Option<&'a Upgraded<'a>>,
}

impl SignatureVerificationAlgorithm for OverOriginal<'_> {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let original = self.upgraded.filter(|it| it.shown == message).map_or(message, |it| it.signed);
        self.algorithm.verify_signature(key, original, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
