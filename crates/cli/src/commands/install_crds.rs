//! `armature install_crds-crds`, which the chart runs before each install and upgrade.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use armature_api::names::crd_label;
use armature_catalog::crd;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use kube_runtime::conditions::is_crd_established;
use kube_runtime::wait::{Condition, await_condition};
use serde_json::Value;

use crate::cluster::{ClusterArgs, block_on};

const ESTABLISHED_TIMEOUT: Duration = Duration::from_secs(120);
/// A CRD's metadata may hold a copy of its schema, which `kubectl apply` left there.
const PAGE_SIZE: u32 = 20;

/// Install CustomResourceDefinitions in the cluster, and upgrade those that Armature has there
///
/// It removes none. If one of them belongs to something else, such as Azure Service Operator, it changes nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  armature install-crds --pattern 'resources.azure.com/*;storage.azure.com/*'
  armature install-crds --context staging")]
pub struct Args {
    /// The Azure kinds to add, as globs in any letter case. Armature's own kinds are always installed
    #[arg(long, value_name = "GROUP/KIND;...")]
    pattern: Vec<String>,
    /// A label for every CRD
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = parse_label)]
    label: Vec<(String, String)>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').ok_or("write KEY=VALUE")? {
        (crd_label::KIND | crd_label::STORAGE_VERSION, _) => Err("Armature sets this label itself"),
        (key, value) => Ok((key.trim().to_owned(), value.trim().to_owned())),
    }
}

/// The labels of each CRD in the cluster, by its name.
type InstalledCrds = BTreeMap<String, BTreeMap<String, String>>;

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    block_on(install_crds(args, out)).map(|()| ExitCode::SUCCESS)
}

async fn install_crds(args: &Args, out: &mut impl Write) -> anyhow::Result<()> {
    let api = Api::all(args.cluster.connect().await?.client.raw().clone());
    let installed_crds =
        list_installed_crds(&api).await.context("cannot list the cluster's CRDs")?;
    let pattern = extend_pattern(&args.pattern, &installed_crds);
    // All the schemas together are large, so they are made twice and never kept.
    let desired = || crd::list_matching_crds(&pattern).context("--pattern");
    reject_foreign_crds(desired()?.map(|crd| get_crd_name(&crd)), &installed_crds)?;

    let mut pending = Vec::new();
    for mut crd in desired()? {
        let name = get_crd_name(&crd);
        if let Some(Value::Object(labels)) = crd.pointer_mut("/metadata/labels") {
            labels
                .extend(args.label.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
        }
        let params = PatchParams::apply("armature").force();
        let applied = api.patch(&name, &params, &Patch::Apply(crd)).await;
        let applied = applied.with_context(|| format!("cannot apply the CRD {name}"))?;
        let outcome = if installed_crds.contains_key(&name) { "up to date" } else { "created" };
        writeln!(out, "{name} {outcome}")?;
        out.flush()?;
        if !is_crd_established().matches_object(Some(&applied)) {
            pending.push(name);
        }
    }
    for name in pending {
        let established = await_condition(api.clone(), &name, is_crd_established());
        tokio::time::timeout(ESTABLISHED_TIMEOUT, established).await.with_context(|| {
            format!("the API server does not serve {name}; `kubectl describe crd {name}` says why")
        })??;
    }
    Ok(())
}

async fn list_installed_crds(api: &Api<CustomResourceDefinition>) -> kube::Result<InstalledCrds> {
    let (mut installed_crds, mut params) =
        (InstalledCrds::new(), ListParams::default().limit(PAGE_SIZE));
    loop {
        let page = api.list_metadata(&params).await?;
        installed_crds.extend(page.iter().map(|crd| (crd.name_any(), crd.labels().clone())));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(installed_crds);
        }
    }
}

fn get_crd_name(crd: &Value) -> String {
    crd["metadata"]["name"].as_str().unwrap_or_default().to_owned()
}

/// A CRD left behind by a narrower pattern must still match the controllers that watch it.
fn extend_pattern(patterns: &[String], installed_crds: &InstalledCrds) -> String {
    let installed = installed_crds.iter().filter_map(|(name, labels)| {
        let (group, kind) = (name.split_once('.')?.1, labels.get(crd_label::KIND)?);
        armature_catalog::list_builtin_kinds()
            .any(|builtin| builtin == (group, kind))
            .then(|| format!("{group}/{kind}"))
    });
    patterns.iter().cloned().chain(installed).collect::<Vec<_>>().join(";")
}

fn reject_foreign_crds(
    desired: impl Iterator<Item = String>,
    installed_crds: &InstalledCrds,
) -> anyhow::Result<()> {
    let foreign: Vec<_> = desired
        .filter_map(|name| {
            let labels =
                installed_crds.get(&name).filter(|labels| !labels.contains_key(crd_label::KIND))?;
            let owner = match labels.get("app.kubernetes.io/name").map(String::as_str) {
                Some("azure-service-operator") => "Azure Service Operator's",
                _ => "not Armature's",
            };
            Some(format!("  {name} is {owner}"))
        })
        .collect();
    if !foreign.is_empty() {
        bail!(
            "nothing was changed, because these CRDs belong to something else:\n{}\n\
             Overwriting them could lose the objects stored under them, and two operators would \
             manage the same Azure resources. Leave these kinds out of the pattern (the chart's \
             crdPattern), or take Azure Service Operator's over with `armature migrate`.",
            foreign.join("\n")
        );
    }
    Ok(())
}
