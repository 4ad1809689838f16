//! Parses a client certificate, and signs client assertions with it.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{KeyPair, RSA_PSS_SHA256, RsaKeyPair};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use p12_keystore::{Pkcs12Archive, Pkcs12Limits};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;

/// An archive sets its own number of key derivation rounds. Common tools use 2,000 to 200,000 in
/// total.
const MAX_KEY_DERIVATION_ROUNDS: u64 = 1_000_000;
const ASSERTION_LIFETIME_SECONDS: i64 = 600;

pub(crate) struct Certificate {
    key: RsaKeyPair,
    /// In DER. The certificate for `key` is first.
    chain: Vec<Vec<u8>>,
}

/// Each message completes a sentence that starts with the certificate's source.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum InvalidCertificate {
    #[error("has no unencrypted private key; add the key to the PEM, or use PKCS#12")]
    NoKey,
    #[error(
        "is neither PEM nor a PKCS#12 archive that AZURE_CLIENT_CERTIFICATE_PASSWORD opens within {MAX_KEY_DERIVATION_ROUNDS} rounds"
    )]
    Unreadable,
    #[error("has a key that Entra does not accept; use RSA with 2048 bits or more")]
    UnsupportedKey,
    #[error("has no certificate for its private key")]
    NoCertificate,
}

impl Certificate {
    /// Parses PEM, or a PKCS#12 archive that `password` decrypts.
    pub fn parse(bytes: &[u8], password: &str) -> Result<Self, InvalidCertificate> {
        let (key, mut chain) = if contains_bytes(bytes, b"-----BEGIN ") {
            parse_pem(bytes)?
        } else {
            parse_pkcs12(bytes, password)?
        };
        let key = match &key {
            PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
            key => RsaKeyPair::from_pkcs8(key.secret_der()),
        };
        let key = key.map_err(|_| InvalidCertificate::UnsupportedKey)?;
        let leaf_index =
            chain.iter().position(|der| contains_bytes(der, key.public_key().as_ref()));
        chain.swap(0, leaf_index.ok_or(InvalidCertificate::NoCertificate)?);
        Ok(Self { key, chain })
    }

    /// Returns a signed JWT with the audience `token_url`. `include_chain` adds the `x5c` header,
    /// without which Entra does not recognize a managed identity's certificate.
    pub fn sign_assertion(
        &self,
        client_id: &str,
        token_url: &str,
        include_chain: bool,
    ) -> Result<String, InvalidCertificate> {
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let leaf = self.chain.first().ok_or(InvalidCertificate::NoCertificate)?;
        let thumbprint = encode(digest(&SHA256, leaf).as_ref());
        let mut header = json!({"alg": "PS256", "typ": "JWT", "x5t#S256": thumbprint});
        if include_chain {
            header["x5c"] = self.chain.iter().map(|der| BASE64_STANDARD.encode(der)).collect();
        }
        let now = azure_core::time::OffsetDateTime::now_utc().unix_timestamp();
        let claims = json!({
            "aud": token_url,
            "iss": client_id,
            "sub": client_id,
            "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now,
            "exp": now + ASSERTION_LIFETIME_SECONDS,
        });
        let signing_input =
            [header, claims].map(|part| encode(part.to_string().as_bytes())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PSS_SHA256, &SystemRandom::new(), signing_input.as_bytes(), &mut signature)
            .map_err(|_| InvalidCertificate::UnsupportedKey)?;
        Ok(format!("{signing_input}.{}", encode(&signature)))
    }
}

type KeyAndChain = (PrivateKeyDer<'static>, Vec<Vec<u8>>);

fn parse_pem(pem: &[u8]) -> Result<KeyAndChain, InvalidCertificate> {
    let key = PrivateKeyDer::from_pem_slice(pem).map_err(|_| InvalidCertificate::NoKey)?;
    let chain = CertificateDer::pem_slice_iter(pem).map_while(Result::ok);
    Ok((key, chain.map(|der| der.to_vec()).collect()))
}

fn parse_pkcs12(bytes: &[u8], password: &str) -> Result<KeyAndChain, InvalidCertificate> {
    let limits = Pkcs12Limits::default().max_kdf_cost(MAX_KEY_DERIVATION_ROUNDS);
    let archive =
        Pkcs12Archive::from_pkcs12_with_limits(bytes, password, &limits.allow_scrypt(false))
            .map_err(|_| InvalidCertificate::Unreadable)?;
    let key = archive.keys.first().ok_or(InvalidCertificate::NoKey)?.key.as_der().to_vec();
    let chain = archive.certs.iter().map(|bag| bag.cert.as_der().to_vec()).collect();
    Ok((PrivateKeyDer::Pkcs8(key.into()), chain))
}

fn contains_bytes(bytes: &[u8], needle: &[u8]) -> bool {
    bytes.windows(needle.len()).any(|window| window == needle)
}
