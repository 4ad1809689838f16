//! `reference-resolver`: publishes what each object's owner, references and inputs resolve to.
//!
//! [`controller`] keeps an index of all targets up to date from watch events. For each object it
//! reads the ConfigMaps and Secrets in [`config_inputs`], calls `armature_references` to resolve the
//! spec, and writes the `resolved` block and its two conditions to the status.

mod config_inputs;
mod controller;

use std::process::ExitCode;

use armature_api::names;
use armature_runtime::process::{self, ProcessArgs};
use armature_runtime::{Manager, ManagerArgs, ManagerConfig, run_controller};

use crate::controller::Resolver;

/// Resolves owners, references, selectors, and ConfigMap and Secret inputs.
#[derive(clap::Parser)]
#[command(version)]
struct Args {
    #[command(flatten)]
    manager: ManagerArgs,
    #[command(flatten)]
    process: ProcessArgs,
}

fn main() -> ExitCode {
    let args: Args = process::parse_args();
    process::run(names::REFERENCE_RESOLVER, &args.process, async |process| {
        let config = ManagerConfig::new(names::REFERENCE_RESOLVER, args.manager)
            .with_kind_registry(armature_catalog::registry::register_kind);
        let manager = Manager::connect(config, &process).await?;
        run_controller(&manager, Resolver::new(manager.clone())).await;
        Ok(())
    })
}
