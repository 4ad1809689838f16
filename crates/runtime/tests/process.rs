//! Runs this program again as a controller, and checks its probes, metrics and shutdown.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use armature_runtime::process::{self, ProcessArgs, SyncPeriod};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

const AS_CONTROLLER: &str = "AS_CONTROLLER";

#[derive(clap::Parser)]
struct Args {
    #[command(flatten)]
    process: ProcessArgs,
    #[arg(long, env, default_value = "never")]
    period: SyncPeriod,
}

fn run_controller() -> ExitCode {
    let args: Args = process::parse_args();
    process::run("process", &args.process, async |handle| {
        handle.readiness.set_ready(true);
        tracing::info!("period: {:?}", args.period);
        handle.shutdown.cancelled().await;
        // The shutdown lasts until the test closes the pipe.
        tracing::info!("draining");
        tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
        Ok(())
    })
}

fn send_get(address: &Value, path: &str) -> Result<String> {
    let mut stream = TcpStream::connect(address.as_str().context("no address was logged")?)?;
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n")?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(response)
}

fn main() -> Result<ExitCode> {
    if std::env::var_os(AS_CONTROLLER).is_some() {
        return Ok(run_controller());
    }
    let mut child = Command::new(std::env::current_exe()?)
        .args(["--health-addr", "127.0.0.1:0", "--metrics-addr", "127.0.0.1:0"])
        .envs([(AS_CONTROLLER, "1"), ("ARMATURE_JSON_LOGGING", "true")])
        .envs([("PERIOD", ""), ("ARMATURE_LOG", "")])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let log = BufReader::new(child.stderr.take().context("no log")?).lines();
    let mut log = log.map_while(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
    let mut wait_for_log = |message| log.find(|line| line["message"] == message).context(message);

    let (health, metrics) = (wait_for_log("listening")?, wait_for_log("listening")?);
    wait_for_log("period: Never")?;
    let (ready_response, metrics_response) =
        (send_get(&health["address"], "/readyz"), send_get(&metrics["address"], "/metrics"));
    kill_process(Pid::from_child(&child), Signal::TERM)?;
    assert!(ready_response?.contains("200 OK"));
    assert!(
        metrics_response?.contains("process_resident_memory_bytes") || !cfg!(target_os = "linux")
    );

    wait_for_log("draining")?;
    assert!(send_get(&health["address"], "/readyz")?.contains("503"));
    assert!(send_get(&health["address"], "/healthz")?.contains("200 OK"));
    assert!(child.wait()?.success());
    Ok(ExitCode::SUCCESS)
}
