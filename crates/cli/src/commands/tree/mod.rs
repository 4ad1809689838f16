//! `armature tree`.

mod graph;
mod view;

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use armature_api::{Object, ObjectKey, STAGES};
use armature_k8s_client::{ApiKind, KubeClient, RawObject};
use futures::{StreamExt, stream};
use kube_runtime::{WatchStreamExt, watcher};
use tokio::time::{Instant, timeout_at};

use self::graph::Graph;
use self::view::View;
use crate::cluster::{ClusterArgs, block_on};
use crate::leases::ActiveLeases;
use crate::terminal::{self, print_diagnostic};

/// Changes that come this close together are drawn once.
const REDRAW_DEBOUNCE: Duration = Duration::from_millis(200);
/// A Lease expires without any event, so Leases are read at this interval.
const LEASE_CHECK_INTERVAL: Duration = Duration::from_secs(5);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Show objects with their owners, references, exports and bindings, and why any is not ready
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  armature tree -n shop
  armature tree resourcegroup/shop --watch
  armature tree -A -o mermaid")]
pub struct Args {
    /// Show only this object and what it owns
    #[arg(value_name = "KIND/NAME", value_parser = parse_root)]
    root: Option<(String, String)>,
    /// The namespace [default: the context's]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Draw it again whenever it changes
    #[arg(short, long)]
    watch: bool,
    /// The form of the graph
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Mermaid,
    Json,
}

fn parse_root(text: &str) -> Result<(String, String), &'static str> {
    let (kind, name) = text.split_once('/').ok_or("write KIND/NAME, such as resourcegroup/shop")?;
    Ok((kind.to_lowercase(), name.to_owned()))
}

pub fn run(args: &Args, out: &mut impl Write) -> anyhow::Result<ExitCode> {
    block_on(show_tree(args, out)).map(|()| ExitCode::SUCCESS)
}

async fn show_tree(args: &Args, out: &mut impl Write) -> anyhow::Result<()> {
    let cluster = args.cluster.connect().await?;
    let namespace = args.namespace.as_deref().unwrap_or(cluster.client.default_namespace());
    let namespace = (!args.all_namespaces).then_some(namespace);
    let mut kinds = cluster.discover_kinds().await?;
    kinds.retain(|kind| kind.kind != "ReferenceGrant");
    let list = cluster.client.list_kinds(&kinds, namespace.as_slice(), "").await?;
    let objects = list.items.into_iter().map(to_entry).collect();
    let tree = Tree { args, client: &cluster.client, kinds, namespace };
    if args.watch {
        return tree.watch(objects, out).await;
    }
    let (output, is_empty) = tree.render(&objects, &tree.list_stopped_components().await);
    if is_empty {
        if let Some((kind, name)) = &args.root {
            bail!("there is no {kind}/{name} {}", tree.describe_scope());
        }
        print_diagnostic("note", format_args!("there are no objects {}", tree.describe_scope()));
    }
    Ok(write!(out, "{output}")?)
}

fn to_entry(mut object: Object) -> (ObjectKey, Object) {
    object.strip_apply_metadata();
    (ObjectKey::from_object(&object), object)
}

type Objects = BTreeMap<ObjectKey, Object>;

struct Tree<'a> {
    args: &'a Args,
    client: &'a KubeClient,
    kinds: Vec<ApiKind>,
    namespace: Option<&'a str>,
}

impl Tree<'_> {
    fn describe_scope(&self) -> String {
        self.namespace.map_or("in the cluster".to_owned(), |name| format!("in namespace {name}"))
    }

    /// Without permission to list Leases this is empty, and only the objects' conditions say what
    /// they wait for.
    async fn list_stopped_components(&self) -> Vec<&'static str> {
        let Ok(leases) = ActiveLeases::read(self.client).await else { return Vec::new() };
        STAGES
            .iter()
            .map(|stage| stage.component)
            .filter(|component| leases.list_component_namespaces(component).is_empty())
            .collect()
    }

    /// Whether `key` is the object asked for, by its kind or plural, with or without its group.
    fn is_selected(&self, key: &ObjectKey) -> bool {
        let Some((kind_name, name)) = &self.args.root else { return true };
        let (kind_name, group) = kind_name.split_once('.').unwrap_or((kind_name, ""));
        let kind = key.kind();
        let is_plural =
            |api_kind: &ApiKind| api_kind.kind == *kind.kind && api_kind.plural == kind_name;
        key.name() == name
            && kind.group.starts_with(group)
            && (kind.kind.eq_ignore_ascii_case(kind_name) || self.kinds.iter().any(is_plural))
    }

    /// Returns the rendered graph, and whether it has no object.
    fn render(&self, objects: &Objects, stopped_components: &[&str]) -> (String, bool) {
        let graph = Graph::from_objects(objects.values(), stopped_components);
        let view = View::from_graph(&graph, self.namespace, |key| self.is_selected(key));
        let output = match self.args.output {
            Format::Text => view.to_text(),
            Format::Mermaid => view.to_mermaid(),
            Format::Json => terminal::format_json(&view.to_json()).unwrap_or_default() + "\n",
        };
        (output, view.is_empty())
    }

    async fn watch(&self, mut objects: Objects, out: &mut impl Write) -> anyhow::Result<()> {
        let streams = self.kinds.iter().enumerate().map(|(index, kind)| {
            let api = self.client.raw_object_api(kind, self.namespace.unwrap_or_default());
            let events = watcher(api, watcher::Config::default()).default_backoff();
            events.map(move |event| (index, event)).boxed()
        });
        let mut events = pin!(stream::select_all(streams).chain(stream::pending()));
        let mut relisted = BTreeMap::<usize, Objects>::new();
        let (mut shown, mut stopped_components, mut check_at) = (None, Vec::new(), Instant::now());
        loop {
            if Instant::now() >= check_at {
                (stopped_components, check_at) =
                    (self.list_stopped_components().await, Instant::now() + LEASE_CHECK_INTERVAL);
            }
            let output = self.render(&objects, &stopped_components).0;
            if shown.as_ref() != Some(&output) {
                let separator = if shown.is_some() { "\n" } else { "" };
                write!(
                    out,
                    "{}{output}",
                    if io::stdout().is_terminal() { CLEAR_SCREEN } else { separator }
                )?;
                out.flush()?;
                shown = Some(output);
            }
            let mut draw_at = check_at;
            while let Ok(Some((index, event))) = timeout_at(draw_at, events.next()).await {
                draw_at = draw_at.min(Instant::now() + REDRAW_DEBOUNCE);
                let kind = &self.kinds[index];
                match event {
                    Ok(event) => {
                        apply_event(&mut objects, relisted.entry(index).or_default(), kind, event)?
                    }
                    Err(error) => print_diagnostic(
                        "warning",
                        format_args!("cannot watch {}: {error}", kind.plural),
                    ),
                }
            }
        }
    }
}

/// Applies a watch event of `kind` to `objects`. `relisted` collects a list until it is complete.
fn apply_event(
    objects: &mut Objects,
    relisted: &mut Objects,
    kind: &ApiKind,
    event: watcher::Event<RawObject>,
) -> anyhow::Result<()> {
    match event {
        watcher::Event::Apply(raw) => objects.extend([to_entry(raw.decode()?)]),
        watcher::Event::Delete(raw) => drop(objects.remove(&raw.key(kind).to_unversioned())),
        watcher::Event::Init => relisted.clear(),
        watcher::Event::InitApply(raw) => relisted.extend([to_entry(raw.decode()?)]),
        watcher::Event::InitDone => {
            objects.retain(|_, object| object.group() != kind.group || object.kind != kind.kind);
            objects.append(relisted);
        }
    }
    Ok(())
}
