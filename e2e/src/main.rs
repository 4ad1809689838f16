//! `armature-e2e`: runs the demo, the benchmark, the soak test or a shared control plane.
//!
//! Each subcommand starts its processes through the `armature_e2e` library, prints its results to
//! standard output, and removes its processes and files on exit.

#![expect(
    clippy::expect_used,
    clippy::panic,
    reason = "the harness reports a failure by panicking"
)]

mod bench;
mod demo;
mod process_usage;
mod soak;

use std::process::ExitCode;

use armature_e2e::{CONTROL_PLANE_VARIABLE, ControlPlane, clean_up_sandbox};
use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Time each feature on a local control plane and the ARM simulator
    Bench(bench::Args),
    /// Run a control plane until interrupted, for test runs to share
    ControlPlane,
    /// Apply an example on a local control plane and the ARM simulator, and wait until it is ready
    Demo {
        /// Keep everything running until interrupted
        #[arg(long)]
        stay: bool,
    },
    /// Apply, edit and delete random resource graphs under faults, and check the logs
    Soak(soak::Args),
}

fn main() -> ExitCode {
    let exit_code = match Command::parse() {
        Command::Bench(args) => bench::run_benchmark(args),
        Command::ControlPlane => {
            let control_plane = ControlPlane::start();
            println!("export {CONTROL_PLANE_VARIABLE}={}", control_plane.directory().display());
            wait_for_interrupt()
        }
        Command::Demo { stay } => {
            let environment = demo::run_demo();
            if stay {
                demo::print_kubectl_instructions(&environment);
                wait_for_interrupt()
            }
            ExitCode::SUCCESS
        }
        Command::Soak(args) => soak::run_soak_test(&args),
    };
    clean_up_sandbox();
    exit_code
}

/// The signal terminates this process, and the sandbox then removes its children and files.
fn wait_for_interrupt() -> ! {
    loop {
        std::thread::park();
    }
}
