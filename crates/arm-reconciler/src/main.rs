//! `arm-reconciler`: observes, creates, updates and deletes resources in ARM.
//!
//! `armature-arm-provider` plans, and this crate executes the plan:
//!
//! 1. [`controller`] keeps the index of claims from watch events, and queues objects.
//! 2. [`cluster_view`] gives the planner and the executor their access to Kubernetes.
//! 3. [`execute`] polls a running operation, asks the planner, stores the intent, and sends the request.
//! 4. [`status_builder`] collects the results, which one status write stores at the end.

mod cascade_marker;
mod claims;
mod cluster_view;
mod controller;
mod credential_secret;
mod execute;
mod list_cache;
mod metadata;
mod metrics;
mod object_store;
mod settings;
mod shared_state;
mod status_builder;

use std::process::ExitCode;

use armature_api::names;
use armature_arm::{AzureSettings, ClientFactory};
use armature_runtime::process::{self, ProcessArgs};
use armature_runtime::{Manager, ManagerArgs, ManagerConfig, run_controller};

use crate::controller::ArmController;
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::shared_state::SharedState;

/// Observes, creates, updates and deletes resources in Azure Resource Manager.
#[derive(clap::Parser)]
#[command(version)]
struct Args {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    azure: AzureSettings,
    #[command(flatten)]
    manager: ManagerArgs,
    #[command(flatten)]
    process: ProcessArgs,
}

fn main() -> ExitCode {
    let args: Args = process::parse_args();
    process::run(names::ARM_RECONCILER, &args.process, async |process| {
        let clients = ClientFactory::new(&args.azure)?;
        if let Err(problem) = clients.get_global_client() {
            tracing::warn!("{problem}");
        }
        let config = ManagerConfig::new(names::ARM_RECONCILER, args.manager)
            .with_kind_registry(armature_catalog::registry::register_kind);
        let manager = Manager::connect(config, &process).await?;
        if let Some(key) = manager.load_fingerprint_key().await {
            let metrics = Metrics::register(prometheus::default_registry())?;
            let state = SharedState::new(args.settings, clients, key, metrics);
            run_controller(&manager, ArmController::new(manager.clone(), state)).await;
        }
        Ok(())
    })
}
