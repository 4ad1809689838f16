//! `output-exporter`: writes the ConfigMaps and Secrets that `spec.operatorSpec` declares.
//!
//! It exports once the `Observed` condition is true, regardless of the resource's origin and of the
//! actions that its policy allows. [`controller`] parses the spec and checks [`grants`]. For each
//! destination, [`export`] calls ARM through [`fetch`] and writes through [`destination_io`]. The
//! results are collected in a [`report`] and written to the status. The logic that needs no I/O is in
//! `armature_exports`.
//!
//! No fetched value is kept between reconciles. The destination has the only copy, and a fingerprint
//! in the status shows whether it has been modified.

mod cleanup;
mod controller;
mod credentials;
mod destination_io;
mod error;
mod export;
mod fetch;
mod grants;
mod records;
mod report;

use std::process::ExitCode;

use armature_api::names;
use armature_arm::{AzureSettings, ClientFactory};
use armature_runtime::process::{self, ProcessArgs, SyncPeriod};
use armature_runtime::{Manager, ManagerArgs, ManagerConfig, run_controller};

use crate::controller::Exporter;
use crate::credentials::Credentials;

/// Exports values and keys of Azure resources to ConfigMaps and Secrets.
#[derive(clap::Parser)]
#[command(version)]
struct Args {
    /// How often keys are fetched again: a duration, or `never`.
    #[arg(long, env = "AZURE_SYNC_PERIOD", default_value = "1h")]
    sync_period: SyncPeriod,
    /// A label selector for the namespaces that may use the global credential [default: all]
    #[arg(long, env = "ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES")]
    global_credential_namespaces: Option<String>,
    #[command(flatten)]
    azure: AzureSettings,
    #[command(flatten)]
    manager: ManagerArgs,
    #[command(flatten)]
    process: ProcessArgs,
}

fn main() -> ExitCode {
    let args: Args = process::parse_args();
    process::run(names::OUTPUT_EXPORTER, &args.process, async |process| {
        let credentials = Credentials {
            client_factory: ClientFactory::new(&args.azure)?,
            global_namespace_selector: args.global_credential_namespaces,
        };
        let config = ManagerConfig::new(names::OUTPUT_EXPORTER, args.manager)
            .with_kind_registry(armature_catalog::registry::register_kind);
        let manager = Manager::connect(config, &process).await?;
        if let Some(fingerprint_key) = manager.load_fingerprint_key().await {
            let sync_period = args.sync_period.duration();
            let exporter =
                Exporter::new(manager.clone(), credentials, fingerprint_key, sync_period);
            run_controller(&manager, exporter).await;
        }
        Ok(())
    })
}
