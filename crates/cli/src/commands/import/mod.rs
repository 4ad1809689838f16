//! `armature import`.

mod discover;
mod manifests;

use std::io::Write;
use std::process::ExitCode;

use armature_api::{ArmId, Object};
use armature_arm::AzureSettings;
use armature_catalog::any_type::is_arm_type;
use serde_json::{Value, json};

use self::discover::Discovery;
use self::manifests::{Options, build_manifests};
use crate::azure::Session;
use crate::cluster::block_on;
use crate::terminal::{self, print_diagnostic};
use armature_dry_run::check_namespace_name;

/// Print manifests for resources that exist in Azure, with their descendants
#[derive(clap::Args)]
#[command(after_help = "\
It signs in with the AZURE_* variables, or else through `az login`. It writes nothing to Azure.
It exits 1 if something could not be read, after printing the rest.

Examples:
  armature import /subscriptions/$ID/resourceGroups/shop -n shop > shop.yaml
  armature import $SERVER_ID --policy manage --secrets required | armature plan -f -")]
pub struct Args {
    /// The ARM id of a resource or a resource group
    #[arg(value_name = "ID", required = true, value_parser = parse_root_id)]
    ids: Vec<ArmId>,
    /// The namespace to put in each manifest [default: none]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<String>,
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
    /// What the manifests let Armature do
    #[arg(long, value_enum, default_value_t)]
    policy: Policy,
    /// Which write-only values get a reference to a Secret
    #[arg(long, value_enum, default_value_t)]
    secrets: Secrets,
    /// Leave out descendants
    #[arg(long)]
    no_descendants: bool,
    /// The api-version for a type [default: the newest stable one]
    #[arg(long, value_name = "TYPE=VERSION", value_parser = parse_api_version)]
    api_version: Vec<(String, String)>,
    #[command(flatten)]
    azure: AzureSettings,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Yaml,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Policy {
    /// Only read the resources
    #[default]
    Observe,
    /// Adopt them. Deleting an object still leaves its resource
    Manage,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Secrets {
    /// Those that Azure holds, as far as it tells
    #[default]
    Held,
    /// Only those that the kind requires, for when nobody has the values
    Required,
}

fn parse_root_id(text: &str) -> Result<ArmId, String> {
    let id = text.parse::<ArmId>().map_err(|error| error.to_string())?;
    if id.parent().is_none() && id.subscription_id().is_some() {
        return Err("name its groups, as `az group list --query [].id -o tsv` prints them".into());
    }
    Ok(id)
}

fn parse_namespace(text: &str) -> Result<String, &'static str> {
    check_namespace_name(text).map(|()| text.to_owned())
}

fn parse_api_version(text: &str) -> Result<(String, String), &'static str> {
    let parts =
        text.split_once('=').filter(|(name, version)| is_arm_type(name) && !version.is_empty());
    let (name, version) = parts
        .ok_or("write a type and a version, such as Microsoft.Dashboard/grafana=2024-10-01")?;
    Ok((name.to_owned(), version.to_owned()))
}

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    let discovery = block_on(async {
        let mut settings = args.azure.clone();
        let subscription = args.ids.iter().find_map(ArmId::subscription_id).map(str::to_owned);
        settings.azure_subscription_id = subscription.or(settings.azure_subscription_id);
        let client = Session::open(&settings).await?.user_client?;
        Ok(Discovery {
            client: &client,
            api_versions: &args.api_version,
            includes_descendants: !args.no_descendants,
        }
        .run(&args.ids)
        .await)
    })?;
    let options = Options {
        is_observe_only: args.policy == Policy::Observe,
        references_all_secrets: args.secrets == Secrets::Held,
    };
    let (objects, notes) = build_manifests(&discovery.resources, &options);
    let documents =
        objects.into_iter().map(|object| to_document(object, args.namespace.as_deref()));
    match args.output {
        Format::Json => {
            let list =
                json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(documents)});
            writeln!(out, "{}", terminal::format_json(&list)?)?;
        }
        Format::Yaml => {
            for document in documents {
                write!(out, "---\n{}", crate::terminal::format_yaml(&document)?)?;
            }
        }
    }
    out.flush()?;
    discovery.skipped.iter().chain(&notes).for_each(|note| print_diagnostic("note", note));
    for (arm_type, _) in &args.api_version {
        if !discovery
            .resources
            .iter()
            .any(|resource| resource.id.resource_type().eq_ignore_ascii_case(arm_type))
        {
            print_diagnostic(
                "warning",
                format_args!("--api-version names {arm_type}, and nothing of that type was found"),
            );
        }
    }
    discovery.errors.iter().for_each(|error| print_diagnostic("error", error));
    Ok(if discovery.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn to_document(object: Object, namespace: Option<&str>) -> Value {
    let Object { api_version, kind, metadata, spec, .. } = object;
    let metadata = match namespace {
        Some(namespace) => json!({"name": metadata.name, "namespace": namespace}),
        None => json!({"name": metadata.name}),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}
