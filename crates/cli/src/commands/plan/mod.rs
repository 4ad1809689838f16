//! `armature plan`.

mod print;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use armature_arm::AzureSettings;
use armature_dry_run::report::Report;
use armature_dry_run::{
    AzureAccess, ClusterReader, Level, OperatorOverrides, PruneScope, SimulationInput,
    simulate_manifests,
};

use crate::azure::{RetryingReader, Session};
use crate::cluster::{Cluster, ClusterArgs, block_on};
use crate::files::{FileArgs, Files, write_findings};
use crate::terminal::{create_progress_bar, escape_control_characters, format_json};

const INVALID_MANIFESTS_NOTE: &str = "The manifests have errors, which `armature validate` lists.";
const NO_CLUSTER_NOTE: &str = "No cluster was read (see --cluster), so this plan cannot see policies and credentials \
    that are not in the files, fields that a manifest has dropped, or whether a resource is managed already.";

/// Show what applying manifests would do in Azure. It writes nothing
#[derive(clap::Args)]
#[command(after_help = "\
It signs in with the AZURE_* variables, or else through `az login`. It reads a cluster only if
KUBECONFIG is set, or with --cluster, --context, --kubeconfig or --prune.
It exits 0 for no change, 2 for changes and 1 for an error.

Examples:
  armature plan -f infra/
  armature plan -f infra/ --context prod --prune -l app=shop -o markdown > plan.md
  helm template ./chart | armature plan -f - --no-cluster -o json")]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
    /// Read the kubeconfig's current cluster, for Secrets, policies and what was last applied
    #[arg(long = "cluster")]
    use_cluster: bool,
    /// Read no cluster, even if KUBECONFIG is set
    #[arg(long, conflicts_with_all = ["use_cluster", "kubeconfig", "context", "prune"])]
    no_cluster: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
    /// Also show the deletion of objects that the files' namespaces have and the files do not
    #[arg(long, requires = "prunable")]
    prune: bool,
    /// Prune only objects with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", group = "prunable", requires = "prune")]
    selector: Option<String>,
    /// Prune whatever the labels
    #[arg(long, group = "prunable", requires = "prune")]
    all: bool,
    #[command(flatten)]
    operator: OperatorArgs,
    #[command(flatten)]
    azure: AzureSettings,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The operator")]
struct OperatorArgs {
    /// Where the controllers run. Their settings and the reconciler's key are read there
    #[arg(long, env = "POD_NAMESPACE", value_name = "NAME", default_value = "armature-system")]
    operator_namespace: String,
    /// The policy where neither an object nor its Namespace has one [default: the reconciler's]
    #[arg(long, env = "DEFAULT_RECONCILE_POLICY", value_name = "POLICY")]
    default_reconcile_policy: Option<String>,
    /// The namespaces that the controllers watch [default: the reconciler's]
    #[arg(long, env = "AZURE_TARGET_NAMESPACES", value_name = "NAME,...")]
    target_namespaces: Option<String>,
    /// The labels of the namespaces that may use the global credential [default: the reconciler's]
    #[arg(long, env = "ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES", value_name = "SELECTOR")]
    global_credential_namespaces: Option<String>,
}

impl OperatorArgs {
    fn to_overrides(&self) -> OperatorOverrides {
        OperatorOverrides {
            namespace: self.operator_namespace.clone(),
            default_reconcile_policy: self.default_reconcile_policy.clone(),
            target_namespaces: self.target_namespaces.clone(),
            global_credential_namespaces: self.global_credential_namespaces.clone(),
        }
    }
}

struct PlanOutcome {
    report: Report,
    has_invalid_manifests: bool,
}

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    let PlanOutcome { report, has_invalid_manifests } = block_on(compute_plan(args))?;
    match args.output {
        Format::Text => print::print_text(&report, out)?,
        Format::Json => writeln!(out, "{}", format_json(&report)?)?,
        Format::Markdown => print::print_markdown(&report, out)?,
    }
    Ok(if has_invalid_manifests || report.has_errors() {
        ExitCode::FAILURE
    } else if report.has_changes() {
        ExitCode::from(2)
    } else {
        ExitCode::SUCCESS
    })
}

async fn compute_plan(args: &Args) -> anyhow::Result<PlanOutcome> {
    let cluster = connect_if_requested(args).await?;
    let mut cluster_reader = None;
    if let Some(cluster) = &cluster {
        let reader = create_cluster_reader(cluster).await;
        cluster_reader =
            Some(reader.context("cannot read the cluster; --no-cluster plans without it")?);
    }
    let files = Files::read(
        &args.files,
        cluster.as_ref().map(|cluster| cluster.client.default_namespace()),
    );
    let validation = files.validate_manifests();
    let errors =
        Vec::from_iter(validation.findings.iter().filter(|finding| finding.level == Level::Error));
    write_findings(&errors, &files, |_, text| escape_control_characters(text), &mut io::stderr())?;
    // An object that could not be read would look as if it had been removed.
    if !files.errors.is_empty() {
        bail!("there is no plan, because some of the input could not be read");
    }

    let session = Session::open(&args.azure).await?;
    let mut notes = Vec::new();
    if cluster.is_none() {
        session.user_client.clone()?;
        notes.push(NO_CLUSTER_NOTE.to_owned());
    }
    if !errors.is_empty() {
        notes.push(INVALID_MANIFESTS_NOTE.to_owned());
    }
    let progress_bar = create_progress_bar("Reading Azure", 0);
    let mut report = simulate_manifests(SimulationInput {
        manifests: &files.manifests,
        azure_manifests: &validation.azure_manifests,
        cluster: cluster_reader.as_ref(),
        operator: &args.operator.to_overrides(),
        prune: args.prune.then(|| PruneScope {
            namespace: args.files.namespace.as_deref(),
            label_selector: args.selector.as_deref().unwrap_or_default(),
        }),
        azure: AzureAccess {
            clients: &session.clients,
            user_client: &session.user_client,
            reader: &RetryingReader,
        },
        on_progress: &|planned_count, total_count| {
            progress_bar.update(|state| {
                state.set_len(total_count as u64);
                state.set_pos(planned_count as u64);
            });
        },
    })
    .await?;
    report.cluster = cluster.map(|cluster| cluster.server);
    report.notes.splice(..0, notes);
    Ok(PlanOutcome { report, has_invalid_manifests: !errors.is_empty() })
}

async fn create_cluster_reader(cluster: &Cluster) -> anyhow::Result<ClusterReader> {
    Ok(ClusterReader::new(cluster.client.clone(), cluster.discover_kinds().await?).await?)
}

/// A kubeconfig at the default path is not read unless a flag asks for it, since its current context
/// may be any cluster.
async fn connect_if_requested(args: &Args) -> anyhow::Result<Option<Cluster>> {
    let ClusterArgs { kubeconfig, context } = &args.cluster;
    let has_content = |path: PathBuf| path.metadata().is_ok_and(|metadata| metadata.len() > 0);
    let is_in_environment = std::env::var_os("KUBECONFIG")
        .is_some_and(|paths| std::env::split_paths(&paths).any(has_content));
    let is_requested = args.use_cluster || args.prune || kubeconfig.is_some() || context.is_some();
    if is_requested || is_in_environment && !args.no_cluster {
        args.cluster.connect().await.map(Some)
    } else {
        Ok(None)
    }
}
