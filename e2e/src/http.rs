//! HTTP clients for the loopback servers that the harness starts.

use reqwest::{Certificate, Client, ClientBuilder};

use crate::wait::WAIT_TIMEOUT;

/// Returns a client for plain HTTP. It trusts no root certificate and uses no proxy.
pub(crate) fn build_http_client() -> Client {
    new_client_builder().tls_certs_only([]).build().expect("an HTTP client")
}

/// Returns a client that trusts only `certificate_pem` and uses no proxy.
pub(crate) fn build_https_client(certificate_pem: &str) -> Client {
    let root = Certificate::from_pem(certificate_pem.as_bytes()).expect("a PEM certificate");
    new_client_builder().tls_certs_only([root]).build().expect("an HTTPS client")
}

fn new_client_builder() -> ClientBuilder {
    Client::builder().no_proxy().timeout(*WAIT_TIMEOUT)
}
