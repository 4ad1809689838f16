//! Flags, logs, probes, metrics and shutdown for a controller process.
//!
//! A controller's `main` reads its flags with [`parse_args`] and passes its work to [`run`]. The
//! metrics that any crate registers in prometheus's default registry are served.

mod args;
mod duration;
mod endpoints;
mod logs;
mod memory;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub use args::{ProcessArgs, parse_args};
pub use duration::{SyncPeriod, parse_duration};
pub use endpoints::Readiness;
pub(crate) use memory::release_free_memory;

/// Shorter than the 30 seconds after which the kubelet kills a pod.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(25);

/// A controller's access to its process's shutdown signal and readiness probe.
#[derive(Clone, Debug, Default)]
pub struct ProcessHandle {
    /// Cancelled on SIGTERM or SIGINT. The controller then finishes its work and returns.
    pub shutdown: CancellationToken,
    /// The state that `/readyz` reports.
    pub readiness: Readiness,
}

/// Runs `controller` to completion on this thread. `name` is the name of the binary.
pub fn run(
    name: &str,
    args: &ProcessArgs,
    controller: impl AsyncFnOnce(ProcessHandle) -> anyhow::Result<()>,
) -> ExitCode {
    // Each of these fails only if a default is already installed.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let subscriber = logs::build_subscriber(name, &args.log, args.json_logging, std::io::stderr);
    let _ = tracing::subscriber::set_global_default(subscriber);
    logs::install_panic_hook();

    tracing::info!(version = env!("CARGO_PKG_VERSION"), "{name} is starting");
    // The work is I/O-bound: more threads would only cost CPU and memory.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(run_until_shutdown(args, controller));
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(()) => {
            tracing::info!("{name} has stopped");
            ExitCode::SUCCESS
        }
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run_until_shutdown(
    args: &ProcessArgs,
    controller: impl AsyncFnOnce(ProcessHandle) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut wait_for_signal = async || {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };

    let process = ProcessHandle::default();
    let probe_router = endpoints::build_probe_router(process.readiness.clone());
    endpoints::spawn_server("--health-addr", &args.health_addr, probe_router).await?;
    endpoints::spawn_server(
        "--metrics-addr",
        &args.metrics_addr,
        endpoints::build_metrics_router(),
    )
    .await?;

    let mut controller = std::pin::pin!(controller(process.clone()));
    tokio::select! {
        result = &mut controller => return result,
        () = wait_for_signal() => tracing::info!("shutting down"),
    }
    process.readiness.set_ready(false);
    process.shutdown.cancel();
    tokio::select! {
        result = controller => result,
        () = wait_for_signal() => bail!("stopped immediately on a second signal"),
        () = tokio::time::sleep(SHUTDOWN_TIMEOUT) => bail!("the controller did not stop within {SHUTDOWN_TIMEOUT:?}"),
    }
}
