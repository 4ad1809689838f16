//! The reconciler's own flags.

use armature_api::policy::ReconcilePolicy;
use armature_runtime::process::SyncPeriod;

#[derive(clap::Args)]
pub struct Settings {
    /// How often each resource is checked for drift, or `never`
    #[arg(long, env = "AZURE_SYNC_PERIOD", default_value = "1h")]
    pub sync_period: SyncPeriod,

    /// The policy where neither an object nor its Namespace has one: manage, detach-on-delete or skip
    #[arg(long, env = "DEFAULT_RECONCILE_POLICY")]
    pub default_reconcile_policy: Option<ReconcilePolicy>,

    /// A label selector for the namespaces that may use the global credential [default: all]
    #[arg(long, env = "ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES")]
    pub global_credential_namespaces: Option<String>,
}
