//! `armature migrate`: takes over an installation of Azure Service Operator (ASO) in place, or
//! reverts that.
//!
//! [`inspect`] reads the cluster and builds the report, and [`steps`] changes it. The cluster
//! itself records how far a migration has got, so another run continues where the last one ended.

mod aso;
mod backup;
mod identities;
mod inspect;
mod installed_crd;
mod report;
mod steps;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use armature_api::policy::ReconcilePolicy;

use self::inspect::{Migration, Options};
use self::report::Report;
use crate::cluster::{ClusterArgs, block_on};
use crate::table::{self, Format};
use crate::terminal::{self, RED, YELLOW, apply_style, format_count};

/// Take over the objects of Azure Service Operator (ASO) in place, or hand them back
///
/// Without --apply it only reports. It never calls Azure. If it is interrupted, run it again.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  armature migrate
  armature migrate --apply --backup aso-backup.json
  armature migrate --undo --apply --backup aso-backup.json")]
pub struct Args {
    /// Make the changes
    #[arg(long)]
    apply: bool,
    /// Hand the objects back to ASO, as they are now
    #[arg(long)]
    undo: bool,
    /// Where ASO's CRDs, objects and webhooks are saved. Resuming and --undo need it
    #[arg(long, value_name = "FILE", default_value = "aso-backup.json")]
    backup: PathBuf,
    /// The namespace in which Armature runs, or is going to
    #[arg(long, value_name = "NAME", default_value = "armature-system")]
    operator_namespace: String,
    /// ASO's DEFAULT_RECONCILE_POLICY: manage, detach-on-delete or skip [default: read from its Deployment]
    #[arg(long, value_name = "POLICY")]
    default_reconcile_policy: Option<ReconcilePolicy>,
    /// The form of the report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    let report = block_on(async {
        let options = Options {
            undo: args.undo,
            backup: &args.backup,
            operator_namespace: &args.operator_namespace,
            default_policy: args.default_reconcile_policy,
        };
        let mut migration =
            Migration::inspect(args.cluster.connect().await?.client, options).await?;
        if !args.apply {
            return Ok(migration.build_report());
        }
        migration
            .apply()
            .await
            .context("the migration stopped; fix the cause, then run it again to continue")
    })?;
    match args.output {
        Format::Json => writeln!(out, "{}", terminal::format_json(&report)?)?,
        Format::Text => print_report(args, &report, out)?,
    }
    if !report.blockers.is_empty() {
        out.flush()?;
        bail!("the migration is blocked, and this run has changed no object");
    }
    Ok(ExitCode::SUCCESS)
}

fn print_report(args: &Args, report: &Report, out: &mut impl Write) -> anyhow::Result<()> {
    let rows = report.objects.iter().map(|row| {
        [&*row.namespace, &row.kind, &row.name, row.version, row.on_deletion].map(str::to_owned)
    });
    table::print_table(["NAMESPACE", "KIND", "NAME", "VERSION", "ON DELETION"], rows, out)?;
    for (style, level, lines) in
        [(YELLOW, "note", &report.notes), (RED, "blocked", &report.blockers)]
    {
        for line in lines {
            writeln!(out, "{}", apply_style(style, format_args!("{level}: {line}")))?;
        }
    }
    let (objects, crds) = (report.objects.len(), report.crds.len());
    let counts = format!("{} of {}", format_count(objects, "object"), format_count(crds, "kind"));
    let backup = args.backup.display();
    let summary = match (args.apply, args.undo) {
        _ if !report.blockers.is_empty() => return Ok(()),
        _ if crds == 0 => "There is nothing to migrate.".to_owned(),
        (false, false) => format!("With --apply, {counts} would become Armature's."),
        (false, true) => format!("With --apply, {counts} would go back to ASO."),
        (true, false) => {
            format!("Armature has taken over {counts}. Keep {backup} for the way back.")
        }
        (true, true) => format!("ASO has {counts} again. Start it now."),
    };
    Ok(writeln!(out, "{summary}")?)
}
