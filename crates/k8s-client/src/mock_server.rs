//! An in-process API server for unit tests.

use std::convert::Infallible;

use kube::client::Body;

use crate::client::{ClientOptions, KubeClient};

/// Returns a client whose responses come from `respond`, which maps a URI to a status code and body.
pub(crate) fn create_client(respond: fn(&str) -> (u16, String)) -> KubeClient {
    let server = tower::service_fn(move |request: http::Request<Body>| {
        let (status_code, body) = respond(&request.uri().to_string());
        let response = http::Response::builder().status(status_code);
        std::future::ready(Ok::<_, Infallible>(
            response.body(Body::from(body.into_bytes())).unwrap(),
        ))
    });
    KubeClient::new(kube::Client::new(server, "default"), ClientOptions::CLI)
}
