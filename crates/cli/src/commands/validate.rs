//! `armature validate`.

use std::io::Write;
use std::process::ExitCode;

use armature_dry_run::{Level, Validation};

use crate::files::{FileArgs, Files, write_findings};
use crate::table::Format;
use crate::terminal::{apply_style, format_count, format_json};

/// Find the errors in manifests, with no cluster and no Azure
#[derive(clap::Args)]
#[command(after_help = "\
It exits 1 if it finds an error. A reference to an object that is not in the files is a warning,
since the cluster may have that object.

Examples:
  armature validate -f infra/ --strict
  kustomize build overlays/prod | armature validate -f - -o json")]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,
    /// Make every warning an error, for files that are complete in themselves
    #[arg(long)]
    strict: bool,
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
}

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    let files = Files::read(&args.files, None);
    let Validation { mut findings, azure_manifests } = files.validate_manifests();
    if args.strict {
        findings.iter_mut().for_each(|finding| finding.level = Level::Error);
    }
    let error_count = findings.iter().filter(|finding| finding.level == Level::Error).count();
    match args.output {
        Format::Json => writeln!(out, "{}", format_json(&findings)?)?,
        Format::Text => {
            write_findings(
                &Vec::from_iter(&findings),
                &files,
                |style, text| apply_style(style, text),
                out,
            )?;
            let objects = format_count(azure_manifests.len(), "Azure object");
            let errors = format_count(error_count, "error");
            let warnings = format_count(findings.len() - error_count, "warning");
            writeln!(out, "{objects}: {errors}, {warnings}")?;
        }
    }
    Ok(if error_count == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
