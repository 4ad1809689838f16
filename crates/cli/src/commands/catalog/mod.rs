//! `armature catalog`.

mod field_trees;
mod kind;
mod naming;
#[cfg(test)]
mod tests;
mod type_files;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use armature_catalog::bicep::Resource;

use self::type_files::{TypeFiles, TypeVersion};
use crate::terminal::print_diagnostic;

/// Make typed kinds for ARM types that are not built in
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Add(AddArgs),
}

/// Print the CRD of a new kind, made from Bicep's type files. Running controllers pick it up
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
struct AddArgs {
    /// An ARM type and an api-version. Several api-versions of a type make one kind
    #[arg(value_name = "TYPE@VERSION", required = true)]
    type_versions: Vec<TypeVersion>,
    /// A checkout of Azure/bicep-types-az, or any directory that holds types.json or types.json.gz files
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    types: PathBuf,
}

const EXAMPLES: &str = "\
Examples:
  armature catalog add Microsoft.Dashboard/grafana@2025-08-01 --types bicep-types-az | kubectl apply -f -";

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    let Command::Add(args) = &args.command;
    let type_files = TypeFiles::open(&args.types)?;
    let mut by_type = BTreeMap::<_, Vec<Resource>>::new();
    for type_version in &args.type_versions {
        by_type
            .entry(type_version.arm_type.to_lowercase())
            .or_default()
            .push(type_files.find(type_version)?);
    }
    // Nothing is printed until all are made, so that a pipe to kubectl gets all or none.
    let mut crds = Vec::new();
    for (arm_type, resources) in by_type {
        resources
            .iter()
            .filter_map(kind::describe_limitation)
            .for_each(|limitation| print_diagnostic("warning", limitation));
        crds.push(crate::terminal::format_yaml(&kind::build_crd(resources).context(arm_type)?)?);
    }
    for crd in crds {
        write!(out, "---\n{crd}")?;
    }
    Ok(ExitCode::SUCCESS)
}
