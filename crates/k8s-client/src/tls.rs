//! A transport that trusts the same servers as kubectl.
//!
//! An API server may present the same certificate that its clients use as their CA, as one made by
//! `openssl req -x509` does. Go accepts that, whereas rustls rejects a CA as an end entity.

use std::sync::Arc;

use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tower::{BoxError, ServiceBuilder};

/// Builds kube's default client, unless a trusted CA certificate is valid for the server's name.
pub(crate) fn build_client(config: Config) -> kube::Result<Client> {
    let Some((name, verifier)) = create_verifier(&config) else { return config.try_into() };
    let _already_installed = default_provider().install_default();
    let mut tls = config.rustls_client_config()?;
    tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_only()
        .with_server_name_resolver(FixedServerNameResolver::new(name))
        .enable_http1()
        .wrap_connector(tcp);
    let transport = legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(transport);
    Ok(Client::new(service, config.default_namespace))
}

fn create_verifier(config: &Config) -> Option<(ServerName<'static>, SelfSignedVerifier)> {
    if config.proxy_url.is_some() || config.accept_invalid_certs {
        return None;
    }
    let host = config.tls_server_name.as_deref().or(config.cluster_url.host())?;
    let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).ok()?;
    let verifier = SelfSignedVerifier::for_server(&name, config.root_cert.as_deref()?)?;
    Some((name, verifier))
}

/// Runs the standard checks, but accepts a trusted CA certificate as the server's own certificate.
#[derive(Debug)]
struct SelfSignedVerifier {
    authorities: Vec<CertificateDer<'static>>,
    standard_verifier: Arc<WebPkiServerVerifier>,
}

impl SelfSignedVerifier {
    /// Returns `None` if no certificate in `authorities` is valid for `name`: the standard checks suffice.
    fn for_server(name: &ServerName, authorities: &[Vec<u8>]) -> Option<Self> {
        let authorities: Vec<_> = authorities.iter().cloned().map(CertificateDer::from).collect();
        authorities.iter().find(|authority| check_server_name(authority, name).is_ok())?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.clone());
        let standard_verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), default_provider().into());
        Some(Self { authorities, standard_verifier: standard_verifier.build().ok()? })
    }
}

fn check_server_name(certificate: &CertificateDer, name: &ServerName) -> Result<(), Error> {
    verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
}

impl ServerCertVerifier for SelfSignedVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.standard_verifier.verify_server_cert(certificate, chain, name, ocsp, now) {
            // webpki checks the validity period before it returns this error.
            Err(Error::InvalidCertificate(CertificateError::Other(error)))
                if matches!(error.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
                    && self
                        .authorities
                        .iter()
                        .any(|authority| authority[..] == certificate[..]) =>
            {
                check_server_name(certificate, name).map(|()| ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard_verifier.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard_verifier.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard_verifier.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    /// Returns a self-signed CA certificate for `name`, valid from 2020 to 2030.
    fn create_authority(name: &str) -> Vec<u8> {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_before = date_time_ymd(2020, 1, 1);
        params.not_after = date_time_ymd(2030, 1, 1);
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().der().to_vec()
    }

    #[test]
    fn ca_certificate_is_accepted_only_if_trusted_unexpired_and_valid_for_the_name() {
        let name = ServerName::try_from("10.96.0.1").unwrap();
        let trusted = [create_authority("10.96.0.1"), create_authority("elsewhere")];
        assert!(SelfSignedVerifier::for_server(&name, &trusted[1..]).is_none());

        let verifier = SelfSignedVerifier::for_server(&name, &trusted).unwrap();
        let is_accepted = |certificate: &[u8], year: u64| {
            let now = UnixTime::since_unix_epoch(Duration::from_hours((year - 1970) * 365 * 24));
            verifier.verify_server_cert(&certificate.into(), &[], &name, &[], now).is_ok()
        };
        assert!(is_accepted(&trusted[0], 2025));
        assert!(!is_accepted(&trusted[0], 2019) && !is_accepted(&trusted[0], 2031));
        assert!(!is_accepted(&trusted[1], 2025));
        assert!(!is_accepted(&create_authority("10.96.0.1"), 2025));
    }
}
