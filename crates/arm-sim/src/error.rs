//! The error type of the public API.

/// An error from starting the simulator, or from a control operation.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Binding the listener, writing the CA file or starting the server thread failed.
    #[error("cannot start the simulator: {0}")]
    Start(#[from] std::io::Error),
    /// Generating the CA or server certificate failed.
    #[error("cannot make a certificate: {0}")]
    MakeCertificate(#[from] rcgen::Error),
    /// The certificate chain or private key is not valid PEM.
    #[error("cannot read the certificate or its key: {0}")]
    ReadCertificate(#[from] rustls::pki_types::pem::Error),
    /// rustls rejected the certificate chain or private key.
    #[error("cannot use the certificate and its key: {0}")]
    UseCertificate(#[from] rustls::Error),
    /// The string is not the id of a resource or resource group.
    #[error("{0:?} is not the id of a resource")]
    InvalidId(String),
    /// The body or patch for this resource id is not a JSON object.
    #[error("the body for {0} is not a JSON object")]
    InvalidBody(String),
    /// The named resource or fault does not exist.
    #[error("{0} does not exist")]
    NotFound(String),
    /// A wait exceeded [`Settings::wait_seconds`](crate::Settings::wait_seconds).
    #[error("timed out waiting for {what}; the last requests were:\n{recent}")]
    TimedOut {
        /// The condition that was awaited.
        what: String,
        /// The most recent requests, one per line.
        recent: String,
    },
}
