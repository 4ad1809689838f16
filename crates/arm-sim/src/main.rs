//! The `arm-sim` binary: parses the flags, starts a [`Sim`], prints its environment variables, and
//! runs until SIGINT or SIGTERM.

use std::{fs, net::SocketAddr, path::PathBuf};

use anyhow::Context;
use arm_sim::{Identity, Settings, Sim};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

/// Simulates Azure Resource Manager and its token endpoint.
///
/// Once it is listening, it prints the environment variables that configure a client to use it.
#[derive(Parser)]
#[command(version)]
struct Flags {
    /// Address to listen on; port 0 selects a free port. Any client that can connect controls the
    /// simulator
    #[arg(long, default_value = "127.0.0.1:8443")]
    listen: SocketAddr,
    /// Where to write the certificate that clients must trust [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    ca_out: Option<PathBuf>,
    /// An additional DNS name or IP address for the generated certificate; repeatable
    #[arg(long, value_name = "NAME", conflicts_with = "tls_cert")]
    san: Vec<String>,
    /// A PEM certificate chain to serve instead of a generated one
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Initial settings, for example '{"operationMillis": 5000, "throttle": {}}'
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |json: &str| serde_json::from_str::<Settings>(json))]
    settings: Settings,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let read_file = |path: &PathBuf| {
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let identity = match flags.tls_cert.zip(flags.tls_key) {
        Some((chain, key)) => Identity {
            chain: read_file(&chain)?,
            key: read_file(&key)?,
            authority: read_file(&chain)?,
        },
        None => Identity::generate(&flags.san)?,
    };
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let sim = Sim::start_on(flags.listen, identity)
        .with_context(|| format!("cannot serve on {}", flags.listen))?;
    sim.configure(|settings| *settings = flags.settings);
    if let Some(path) = &flags.ca_out {
        fs::write(path, sim.ca_pem())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    for (name, value) in sim.env() {
        match &flags.ca_out {
            Some(path) if name == "SSL_CERT_FILE" => {
                println!("{name}={}", std::path::absolute(path)?.display())
            }
            _ => println!("{name}={value}"),
        }
    }
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}
