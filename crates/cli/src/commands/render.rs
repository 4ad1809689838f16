//! `armature render`.

use std::collections::HashMap;
use std::io::Write;
use std::process::ExitCode;

use armature_api::{ArmId, InvalidArmId, ObjectKey};
use armature_dry_run::{Manifest, RenderResult, RenderedRequest, render_manifests};
use serde::Serialize;
use serde_json::Value;

use crate::files::{FileArgs, Files};
use crate::terminal::{format_json, format_yaml, print_diagnostic};

/// Print the ARM request that each manifest stands for, with no cluster and no Azure
#[derive(clap::Args)]
#[command(after_help = "\
References resolve among the given files. What only a cluster or Azure knows, and any secret, is a <placeholder>.
A file may have 64 MiB and nest 72 deep. It exits 1 if a file or an object has an error.

Examples:
  armature render -f infra/ --subscription 00000000-0000-0000-0000-000000000000
  helm template ./chart | armature render -f - -o json")]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,
    /// The subscription in which resource groups are placed
    #[arg(long, value_name = "ID", value_parser = parse_subscription_id)]
    subscription: Option<String>,
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    Json,
    #[default]
    Yaml,
}

fn parse_subscription_id(text: &str) -> Result<String, InvalidArmId> {
    ArmId::from_subscription(text).map(|_| text.to_owned())
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Entry<'a> {
    Rendered {
        kind: &'a str,
        name: &'a str,
        namespace: &'a str,
        id: ArmId,
        api_version: &'a str,
        body: Value,
    },
    Failed {
        kind: &'a str,
        name: &'a str,
        error: String,
    },
}

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    let Files { manifests, errors, .. } = Files::read(&args.files, None);
    let mut errors = Vec::from_iter(errors.iter().map(ToString::to_string));
    let rendered = render_manifests(&manifests, args.subscription.as_deref());
    let azure_manifests = rendered.iter().map(|(manifest, _)| *manifest);
    let mut warnings = find_duplicates(azure_manifests.clone());
    warnings.extend(
        azure_manifests
            .filter_map(|manifest| Some(manifest.format_problem(&manifest.validate_name()?))),
    );
    let entries =
        rendered.into_iter().map(|(manifest, result)| build_entry(manifest, result, &mut errors));
    let entries = Vec::from_iter(entries);
    match args.output {
        Format::Json => writeln!(out, "{}", format_json(&entries)?)?,
        Format::Yaml => write!(out, "{}", format_yaml(&entries)?)?,
    }
    out.flush()?;

    warnings.iter().for_each(|warning| print_diagnostic("warning", warning));
    errors.iter().for_each(|error| print_diagnostic("error", error));
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Adds the problems of a failed `result` to `errors` too.
fn build_entry<'a>(
    manifest: &'a Manifest,
    result: RenderResult,
    errors: &mut Vec<String>,
) -> Entry<'a> {
    let (kind, metadata) = (&manifest.object.kind, &manifest.object.metadata);
    let (name, namespace) = (&metadata.name, &metadata.namespace);
    match result {
        Ok(RenderedRequest { id, api_version, body }) => {
            Entry::Rendered { kind, name, namespace, id, api_version, body }
        }
        Err(problems) => {
            let messages =
                Vec::from_iter(problems.iter().map(|problem| manifest.format_problem(problem)));
            let error = messages.join("\n");
            errors.extend(messages);
            Entry::Failed { kind, name, error }
        }
    }
}

/// Returns a warning for each manifest that replaces an earlier one for the same object.
fn find_duplicates<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> Vec<String> {
    let mut manifests_by_key = HashMap::new();
    let describe_duplicate = |manifest: &'a Manifest| {
        let key = ObjectKey::from_object(&manifest.object);
        let earlier_location = manifests_by_key.insert(key.clone(), manifest)?.format_location();
        Some(format!(
            "{}: {key} replaces the one at {earlier_location}",
            manifest.format_location()
        ))
    };
    manifests.filter_map(describe_duplicate).collect()
}
