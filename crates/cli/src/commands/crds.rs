//! `armature crds`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use armature_catalog::crd;

/// Print CustomResourceDefinitions as YAML
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  armature crds --pattern 'resources.azure.com/*;storage.azure.com/StorageAccount' | kubectl apply -f -
  armature crds | kubectl apply --server-side -f -")]
pub struct Args {
    /// The Azure kinds to print, as globs in any letter case. Armature's own kinds are always printed
    #[arg(long, value_name = "GROUP/KIND;...", default_value = "*")]
    pattern: Vec<String>,
}

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    for crd in crd::list_matching_crds(&args.pattern.join(";")).context("--pattern")? {
        write!(out, "---\n{}", crate::terminal::format_yaml(&crd)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
