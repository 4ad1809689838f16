//! The server's certificate.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::TlsAcceptor;

use crate::Error;

/// The server's TLS identity.
pub struct Identity {
    /// The PEM certificate chain that the server presents.
    pub chain: String,
    /// The PEM private key of the first certificate in `chain`.
    pub key: String,
    /// The PEM certificate that clients must trust.
    pub authority: String,
}

impl Identity {
    /// Generates a CA, and a server certificate that is valid for the loopback names and `names`.
    pub fn generate(names: &[String]) -> Result<Self, Error> {
        let mut authority = CertificateParams::default();
        // The name is unique because several simulators may share a root bundle, where CAs with
        // equal subjects shadow each other.
        authority
            .distinguished_name
            .push(DnType::CommonName, format!("arm-sim CA {}", uuid::Uuid::new_v4()));
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let loopback = ["localhost", "127.0.0.1", "::1"].map(String::from);
        let mut server = CertificateParams::new([&loopback, names].concat())?;
        server.distinguished_name.push(DnType::CommonName, "arm-sim");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python's strict certificate verification requires this extension.
        server.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Self {
            chain: server.signed_by(&key, &authority)?.pem(),
            key: key.serialize_pem(),
            authority: authority.pem(),
        })
    }

    pub(crate) fn build_acceptor(&self) -> Result<TlsAcceptor, Error> {
        let chain =
            CertificateDer::pem_slice_iter(self.chain.as_bytes()).collect::<Result<_, _>>()?;
        let config = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(self.key.as_bytes())?)?;
        Ok(Arc::new(config).into())
    }
}
