//! Flags and environment variables.

use std::time::Duration;

use armature_binding::{DEFAULT_DENIED_KEYS, DEFAULT_TARGET_KINDS};
use armature_rollout::Window;
use armature_runtime::ManagerArgs;
use armature_runtime::process::{ProcessArgs, parse_duration};

/// Applies AnnotationBindings, and rolls workloads when their ConfigMaps and Secrets change
#[derive(clap::Parser)]
#[command(version)]
pub struct Args {
    #[command(flatten)]
    pub bindings: BindingArgs,
    #[command(flatten)]
    pub rollouts: RolloutArgs,
    #[command(flatten)]
    pub manager: ManagerArgs,
    #[command(flatten)]
    pub process: ProcessArgs,
}

#[derive(clap::Args)]
pub struct BindingArgs {
    /// The kinds that a binding may target, each as Kind or Kind.group
    #[arg(long, env = "ARMATURE_BINDING_TARGET_KINDS", value_delimiter = ',', default_value = DEFAULT_TARGET_KINDS)]
    pub binding_target_kinds: Vec<String>,

    /// Annotation and label keys that no binding may set, besides Armature's own; * is any text
    #[arg(long, env = "ARMATURE_BINDING_DENIED_KEYS", value_delimiter = ',', default_value = DEFAULT_DENIED_KEYS)]
    pub binding_denied_keys: Vec<String>,
}

#[derive(clap::Args)]
pub struct RolloutArgs {
    /// Stamp the workloads of every Namespace that is not labelled armature.dev/config-sync=disabled
    #[arg(long, env = "ARMATURE_CONFIG_SYNC_EVERYWHERE")]
    pub config_sync_everywhere: bool,

    /// Treat a workload without Reloader's auto annotation as if it had it
    #[arg(long, env = "ARMATURE_AUTO_RELOAD_ALL")]
    pub auto_reload_all: bool,

    /// How long a workload's sources must stay unchanged before it rolls
    #[arg(long, env = "ARMATURE_ROLLOUT_DEBOUNCE", default_value = "2s", value_parser = parse_duration)]
    pub rollout_debounce: Duration,

    /// How many workloads may roll at once; 0 is no limit
    #[arg(long, env = "ARMATURE_MAX_CONCURRENT_ROLLOUTS", default_value_t = 0)]
    pub max_concurrent_rollouts: usize,

    /// How long an unfinished rollout counts towards that limit
    #[arg(long, env = "ARMATURE_ROLLOUT_TIMEOUT", default_value = "30m", value_parser = parse_duration)]
    pub rollout_timeout: Duration,

    /// When rollouts may start, such as "22:00-04:00" (UTC) or "Mon-Fri 22:00-04:00 Europe/Oslo" [default: always]
    #[arg(long, env = "ARMATURE_ROLLOUT_WINDOW")]
    pub rollout_window: Option<Window>,

    /// How many revisions of a source to keep, besides those that an undo could ask for; 0 makes none
    #[arg(long, env = "ARMATURE_CONFIG_HISTORY", default_value_t = 10)]
    pub config_history: usize,
}
