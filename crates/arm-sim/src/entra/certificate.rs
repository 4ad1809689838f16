//! Checks a client assertion against the certificate that a client was registered with.

use aws_lc_rs::{digest, signature};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use rustls::{
    pki_types::{CertificateDer, pem::PemObject},
    server::ParsedCertificate,
};
use serde_json::Value;

/// Verifies the thumbprint, signature, claims and expiry of `assertion`. The error names the failed
/// check.
pub fn verify_assertion(
    assertion: &str,
    certificate_pem: &str,
    client: &str,
    tenant: &str,
) -> Result<(), &'static str> {
    let parse_error = "The registered certificate cannot be read.";
    let certificate =
        CertificateDer::from_pem_slice(certificate_pem.as_bytes()).or(Err(parse_error))?;
    let key =
        ParsedCertificate::try_from(&certificate).or(Err(parse_error))?.subject_public_key_info();
    let jwt = Jwt::parse(assertion).ok_or("The assertion is not a JWT.")?;

    let matches_thumbprint = |(field, algorithm)| {
        jwt.header[field].as_str().and_then(decode_base64url).is_some_and(|thumbprint| {
            thumbprint == digest::digest(algorithm, &certificate).as_ref()
        })
    };
    if ![("x5t", &digest::SHA1_FOR_LEGACY_USE_ONLY), ("x5t#S256", &digest::SHA256)]
        .into_iter()
        .any(matches_thumbprint)
    {
        return Err("The assertion's thumbprint is not that of the registered certificate.");
    }
    let algorithm = match jwt.header["alg"].as_str() {
        Some("RS256") => &signature::RSA_PKCS1_2048_8192_SHA256,
        Some("PS256") => &signature::RSA_PSS_2048_8192_SHA256,
        _ => return Err("The assertion must be signed with RS256 or PS256."),
    };
    (signature::UnparsedPublicKey::new(algorithm, key)
        .verify(jwt.signing_input.as_bytes(), &jwt.signature))
    .or(Err("The assertion's signature is wrong."))?;

    let audience_matches = jwt.claims["aud"]
        .as_str()
        .is_some_and(|audience| audience.contains(&format!("/{tenant}/")));
    if jwt.claims["iss"] != client || jwt.claims["sub"] != client || !audience_matches {
        return Err("The assertion is for another client or tenant.");
    }
    let is_unexpired = jwt.claims["exp"]
        .as_f64()
        .is_some_and(|expiry| expiry > Timestamp::now().as_second() as f64);
    is_unexpired.ok_or("The assertion has expired.")
}

struct Jwt<'a> {
    header: Value,
    claims: Value,
    signing_input: &'a str,
    signature: Vec<u8>,
}

impl<'a> Jwt<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (signing_input, signature) = text.rsplit_once('.')?;
        let (header, claims) = signing_input.split_once('.')?;
        let parse_json = |part| serde_json::from_slice(&decode_base64url(part)?).ok();
        Some(Self {
            header: parse_json(header)?,
            claims: parse_json(claims)?,
            signing_input,
            signature: decode_base64url(signature)?,
        })
    }
}

fn decode_base64url(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}
