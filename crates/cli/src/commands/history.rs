//! `armature history` and `armature rollback`, on the revisions that `annotation-syncer` keeps.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, bail};
use armature_api::{ConfigKind, Object};
use armature_k8s_client::{ApiKind, ClientError, KubeClient, ObjectKey};
use armature_rollout::history::{self, Revision};
use armature_rollout::{ConfigObject, Source, SourceId, Workload, WorkloadKind, undo};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::cluster::{ClusterArgs, block_on};
use crate::table::{self, Format};
use crate::terminal::{escape_control_characters, print_diagnostic};

#[derive(clap::Args)]
struct SourceArgs {
    /// configmap/NAME or secret/NAME
    #[arg(value_name = "KIND/NAME", value_parser = parse_source)]
    source: SourceId,
    /// The namespace [default: the context's]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

/// List the revisions of a ConfigMap or Secret, and the workloads that run each
///
/// It prints the names of keys, and never a value.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  armature history configmap/settings
  armature history secret/database -n shop -o json")]
pub struct HistoryArgs {
    #[command(flatten)]
    source_args: SourceArgs,
    /// The form of the list
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

/// Give a ConfigMap or Secret the data of one of its revisions, and name the workloads that will roll
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  armature rollback configmap/settings --dry-run
  armature rollback secret/database --to-revision 3 -n shop")]
pub struct RollbackArgs {
    #[command(flatten)]
    source_args: SourceArgs,
    /// The number that `armature history` gives it [default: the newest with other data]
    #[arg(long, value_name = "NUMBER")]
    to_revision: Option<u64>,
    /// Only say what would happen
    #[arg(long)]
    dry_run: bool,
    /// Go ahead although no revision holds the present data, which is then lost
    #[arg(long)]
    discard_current: bool,
}

fn parse_source(text: &str) -> Result<SourceId, &'static str> {
    let usage = "write configmap/NAME or secret/NAME";
    let (kind, name) = text.split_once('/').ok_or(usage)?;
    let kind = match kind.to_lowercase().as_str() {
        "cm" | "configmap" | "configmaps" => ConfigKind::ConfigMap,
        "secret" | "secrets" => ConfigKind::Secret,
        _ => return Err(usage),
    };
    SourceId::new(kind, name).ok_or("no object can have that name")
}

struct History {
    client: KubeClient,
    key: ObjectKey,
    live: ConfigObject,
    /// Oldest first.
    revisions: Vec<(Revision, ConfigObject)>,
    workloads: Vec<(WorkloadKind, Object)>,
}

impl History {
    async fn read(source_args: &SourceArgs) -> anyhow::Result<Self> {
        let (cluster, id) = (source_args.cluster.connect().await?, &source_args.source);
        let namespace =
            source_args.namespace.as_deref().unwrap_or(cluster.client.default_namespace());
        let client = cluster.client.clone();
        let kind = match id.kind {
            ConfigKind::ConfigMap => ApiKind::config_maps(),
            ConfigKind::Secret => ApiKind::secrets(),
        };
        let key = kind.key(namespace, &id.name);
        let live =
            client.get::<ConfigObject>(&key).await.with_context(|| format!("cannot read {id}"))?;
        let live = live.with_context(|| format!("there is no {id} in namespace {namespace}"))?;
        let revision_objects = client
            .list::<ConfigObject>(kind, namespace, &history::format_label_selector(&live.metadata))
            .await;
        let revision_objects = revision_objects.context("cannot list its revisions")?.into_iter();
        let read = |body: ConfigObject| {
            Some((Revision::from_metadata(&body.metadata, &live.metadata)?, body))
        };
        let mut revisions: Vec<_> = revision_objects.filter_map(read).collect();
        if revisions.is_empty() {
            bail!("{id} has no revisions; annotation-syncer keeps them once a workload follows it");
        }
        revisions.sort_by_key(|(revision, _)| revision.sequence);
        let mut workloads = Vec::new();
        for kind in WorkloadKind::ALL {
            let (group, name, plural) = kind.names();
            let listed = client.list(&ApiKind::new(group, "v1", name, plural), namespace, "").await;
            let listed = listed.with_context(|| format!("cannot list {plural}"))?;
            workloads.extend(listed.into_iter().map(|object| (kind, object)));
        }
        Ok(Self { client, key, live, revisions, workloads })
    }

    fn list_workloads(&self) -> impl Iterator<Item = (String, Workload<'_>)> {
        self.workloads.iter().map(|(kind, object)| {
            (format!("{}/{}", kind.names().1, object.metadata.name), Workload::new(*kind, object))
        })
    }

    fn find_revision(
        &self,
        id: &SourceId,
        number: Option<u64>,
    ) -> anyhow::Result<&(Revision, ConfigObject)> {
        let mut newest_first = self.revisions.iter().rev();
        match number {
            Some(number) => {
                newest_first.find(|(revision, _)| revision.sequence == number).with_context(|| {
                    format!("{id} has no revision {number}; `armature history {id}` lists them")
                })
            }
            None => (newest_first.find(|(_, body)| !body.has_same_data(&self.live)))
                .with_context(|| format!("{id} has no revision with other data")),
        }
    }

    async fn restore(&self, old: &ConfigObject) -> Result<(), ClientError> {
        let before: Value =
            self.client.get_metadata(&self.key).await?.ok_or(ClientError::Conflict)?;
        let written: ConfigObject =
            self.client.merge_patch(&self.key, &self.live.build_restore_patch(old)).await?;
        if self
            .client
            .merge_patch::<IgnoredAny>(&self.key, &written.build_managed_fields_patch(&before))
            .await
            .is_err()
        {
            print_diagnostic("warning", "its next server-side apply may need --force-conflicts");
        }
        Ok(())
    }
}

/// The keys that differ, as `+added`, `-removed` and `~changed`.
fn list_changed_keys(from: &ConfigObject, to: &ConfigObject) -> Vec<String> {
    let keys = [from, to].into_iter().flat_map(|config_object| {
        config_object.data.keys().chain(config_object.binary_data.keys())
    });
    let change = |key: &String| match [from, to]
        .map(|body| body.data.get(key).or(body.binary_data.get(key)))
    {
        [before, after] if before == after => None,
        [None, _] => Some(format!("+{key}")),
        [_, None] => Some(format!("-{key}")),
        _ => Some(format!("~{key}")),
    };
    BTreeSet::from_iter(keys).into_iter().filter_map(change).collect()
}

pub fn run_history(args: &HistoryArgs, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    let (history, id) = (block_on(History::read(&args.source_args))?, &args.source_args.source);
    let (mut previous, mut rows, mut entries) = (&ConfigObject::default(), Vec::new(), Vec::new());
    for (revision, body) in &history.revisions {
        let runs = |(_, workload): &(_, Workload)| {
            workload.get_running_version(id) == Some(&revision.version)
        };
        let run_by = Vec::from_iter(history.list_workloads().filter(runs).map(|(name, _)| name));
        let (keys, is_current) =
            (list_changed_keys(previous, body), body.has_same_data(&history.live));
        let created = body.metadata.creation_timestamp.map(|time| time.to_string());
        entries.push(json!({
            "revision": revision.sequence, "name": revision.name, "created": created,
            "current": is_current, "keys": keys, "runBy": run_by,
        }));
        let number = format!("{}{}", revision.sequence, if is_current { " (current)" } else { "" });
        rows.push([number, created.unwrap_or_default(), keys.join(" "), run_by.join(" ")]);
        previous = body;
    }
    match args.output {
        Format::Json => writeln!(out, "{:#}", Value::from(entries))?,
        Format::Text => {
            table::print_table(["REVISION", "CREATED", "KEYS", "RUN BY"], rows.into_iter(), out)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn run_rollback(args: &RollbackArgs, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    block_on(restore_revision(args, out)).map(|()| ExitCode::SUCCESS)
}

async fn restore_revision(args: &RollbackArgs, out: &mut impl Write) -> anyhow::Result<()> {
    let (history, id) = (History::read(&args.source_args).await?, &args.source_args.source);
    let (live, (revision, old)) = (&history.live, history.find_revision(id, args.to_revision)?);
    let number = revision.sequence;
    if old.has_same_data(live) {
        return Ok(writeln!(out, "{id} has the data of revision {number} already")?);
    }
    let source = Source::new(&live.metadata, String::new(), live.immutable);
    undo::check_rewritable(&source).with_context(|| format!("{id} keeps its data"))?;
    if !args.discard_current
        && !history.revisions.iter().any(|(_, config_object)| config_object.has_same_data(live))
    {
        bail!("no revision holds the present data of {id}; add --discard-current to lose it");
    }
    if !args.dry_run {
        // The API server's message is not shown, because it may quote a Secret.
        match history.restore(old).await {
            Err(ClientError::Conflict) => bail!("{id} changed just now; look at its history again"),
            Err(error) if id.kind == ConfigKind::Secret && error.status().is_some() => {
                bail!("the API server refused to write {id}; check your rights and its policies")
            }
            result => result.with_context(|| format!("cannot write {id}"))?,
        }
    }
    let (outcome, modal_verb) = if args.dry_run { ("would go", "would") } else { ("went", "will") };
    let keys = escape_control_characters(list_changed_keys(live, old).join(" "));
    writeln!(out, "{id} {outcome} back to revision {number}: {keys}")?;
    for (name, workload) in history.list_workloads() {
        let effect = match workload.get_running_version(id) {
            Some(version) if version == revision.version => "runs that revision already".to_owned(),
            Some(_) if workload.restarts_pods() => format!("{modal_verb} roll"),
            Some(_) => format!("{modal_verb} use it for its next pods"),
            None if workload.list_referenced_sources().contains(id) => {
                format!("reads it and does not follow it, so it {modal_verb} not roll")
            }
            None => continue,
        };
        writeln!(out, "{name} {effect}")?;
    }
    Ok(())
}
