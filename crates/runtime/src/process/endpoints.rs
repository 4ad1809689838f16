//! Probes and metrics over HTTP.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;

use super::args::ListenAddress;

/// The state that `/readyz` reports. It starts as not ready.
#[derive(Clone, Debug, Default)]
pub struct Readiness(Arc<AtomicBool>);

impl Readiness {
    /// Makes `/readyz` respond with HTTP 200 if `is_ready`, and otherwise with 503.
    pub fn set_ready(&self, is_ready: bool) {
        self.0.store(is_ready, Ordering::Relaxed);
    }
}

pub(super) fn build_probe_router(readiness: Readiness) -> Router {
    let handle_readyz = async |State(readiness): State<Readiness>| {
        if readiness.0.load(Ordering::Relaxed) {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
        }
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(handle_readyz))
        .with_state(readiness)
}

pub(super) fn build_metrics_router() -> Router {
    let handle_scrape = async || {
        prometheus::TextEncoder::new()
            .encode_to_string(&prometheus::gather())
            .map(|text| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
            .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
    };
    Router::new().route("/metrics", get(handle_scrape))
}

/// Serves `router` until the process ends, unless `address` is empty. `flag` names it in messages.
pub(super) async fn spawn_server(
    flag: &str,
    address: &ListenAddress,
    router: Router,
) -> anyhow::Result<()> {
    let Some(last_address) = address.0.last() else { return Ok(()) };
    let listener = TcpListener::bind(address.0.as_slice())
        .await
        .with_context(|| format!("cannot listen on {last_address}; give {flag} another address"))?;
    tracing::info!(flag, address = %listener.local_addr()?, "listening");
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(())
}
