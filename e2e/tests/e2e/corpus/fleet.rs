//! Many objects in many namespaces, which are created, updated and deleted together.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::time::{Duration, Instant};

use arm_sim::{CLIENT, Match, TENANT};
use armature_api::Object;
use armature_api::Reason;
use armature_api::names::annotation::{DELETE_CONTENTS, REFRESH};
use armature_catalog::Kind;
use armature_e2e::{
    ApiClient, AuditEvent, Component, Reconciler, TestEnvironment, fixtures, parse_object,
    wait_until,
};
use serde_json::{Value, json};

use super::exceptions::{DETACHED, PERMANENT, REJECTED, SUPPLIED, UNCHANGED};
use super::generated::get_owner_kind;
use super::{list_all_kinds, run_in_parallel};

/// A wait ends when no object has made progress for this long.
const PROGRESS_TIMEOUT: Duration = Duration::from_secs(90);

/// Watching every kind would cost the API server more than listing the unfinished ones in turn.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The path of every object of a kind, whatever version it was applied as.
pub fn get_collection_path(kind: &Kind) -> String {
    format!("/apis/{}/{}/{}", kind.group, kind.storage_version().name, kind.plural)
}

#[derive(Clone)]
pub struct Member {
    root: String,
    plural: String,
    collection: String,
    pub kind: String,
    namespace: String,
    name: String,
    /// The sample's file, or the set that it was generated for.
    source: String,
}

impl Member {
    pub fn of(manifest: &Value, namespace: &str, source: &str) -> Self {
        let object = parse_object(manifest);
        let kind = armature_catalog::find_kind(object.group(), &object.kind);
        let collection = kind.map(get_collection_path).unwrap_or_default();
        let root = match object.api_version.as_str() {
            "v1" => "/api/v1".to_owned(),
            api_version => format!("/apis/{api_version}"),
        };
        let plural =
            kind.map_or(format!("{}s", object.kind.to_lowercase()), |kind| kind.plural.to_owned());
        let (namespace, source) = (namespace.to_owned(), source.to_owned());
        Self {
            root,
            plural,
            collection,
            kind: object.kind,
            namespace,
            name: object.metadata.name,
            source,
        }
    }

    pub fn path(&self) -> String {
        format!("{}/namespaces/{}/{}/{}", self.root, self.namespace, self.plural, self.name)
    }
}

impl fmt::Display for Member {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({} {})", self.source, self.kind, self.name)
    }
}

pub struct Fleet<'a> {
    pub environment: &'a TestEnvironment,
    /// The value in every Secret that the test supplies.
    pub password: String,
    pub members: Vec<Member>,
    pub failures: Vec<String>,
    pub sets: BTreeSet<String>,
    pub supplied: BTreeSet<(String, String)>,
    refused: BTreeSet<String>,
    ready: BTreeSet<String>,
    namespaces: usize,
    started: Instant,
    unsent: Vec<(Member, Value)>,
}

impl<'a> Fleet<'a> {
    pub fn new(environment: &'a TestEnvironment) -> Self {
        Self {
            environment,
            password: environment.track_secret("Supplied-by-the-user-1"),
            members: Vec::new(),
            failures: Vec::new(),
            sets: BTreeSet::new(),
            supplied: BTreeSet::new(),
            refused: BTreeSet::new(),
            ready: BTreeSet::new(),
            namespaces: 0,
            started: Instant::now(),
            unsent: Vec::new(),
        }
    }

    pub fn kube(&self) -> &'a ApiClient {
        self.environment.control_plane().client()
    }

    pub fn start_controllers(&self) {
        for replica in
            Component::AZURE.map(|component| self.environment.spawn_replica(component, &[]))
        {
            replica.wait_until_ready();
        }
    }

    /// Makes a namespace whose credential is for `subscription`, or for one of its own.
    pub fn open(&mut self, set: &str, subscription: Option<String>) -> String {
        let namespace = set.replace(['/', '.'], "-").to_lowercase();
        let annotations = (set == DETACHED).then(|| json!({DELETE_CONTENTS: "true"}));
        let manifest = json!({"metadata": {"name": namespace, "annotations": annotations}});
        self.kube().post("/api/v1/namespaces", &manifest).unwrap();
        self.namespaces += 1;
        let own = format!("00000000-0000-0000-0000-{:012}", self.namespaces);
        let credential = [
            ("AZURE_SUBSCRIPTION_ID", subscription.as_deref().unwrap_or(&own)),
            ("AZURE_TENANT_ID", TENANT),
            ("AZURE_CLIENT_ID", CLIENT),
            ("AZURE_CLIENT_SECRET", "the-namespace-secret"),
        ];
        self.put(&namespace, fixtures::secret("aso-credential", &credential).0);
        namespace
    }

    /// The manifest is applied by the next [`flush`](Self::flush).
    pub fn put(&mut self, namespace: &str, manifest: Value) {
        self.unsent.push((Member::of(&manifest, namespace, ""), manifest));
    }

    pub fn flush(&mut self) {
        let rejections =
            run_in_parallel(&std::mem::take(&mut self.unsent), |(member, manifest)| {
                let path = member.path();
                self.kube()
                    .apply(&path, "e2e", manifest)
                    .err()
                    .map(|error| format!("{path}: {}", error.message))
            });
        self.failures.extend(rejections.into_iter().flatten());
    }

    pub fn has(&self, kind: &Kind, namespace: &str, name: &str) -> bool {
        let mut duplicates = self
            .members
            .iter()
            .filter(|member| member.namespace == namespace && member.name == name);
        duplicates.any(|member| member.collection == get_collection_path(kind))
    }

    pub fn add(&mut self, namespace: &str, source: &str, manifest: Value) -> Member {
        let member = Member::of(&manifest, namespace, source);
        self.put(namespace, manifest);
        self.members.push(member.clone());
        member
    }

    /// Records that a file was rejected with this message, which is a failure unless it is listed.
    pub fn refused(&mut self, file: &str, message: &str) {
        if !REJECTED.iter().any(|(listed, words)| *listed == file && message.contains(words)) {
            self.failures.push(format!("{file}: {}", message.trim()));
        }
        self.refused.insert(file.to_owned());
    }

    /// Waits until `is_done` accepts every member, or progress stops. Returns the last read of
    /// each.
    fn wait_for_all(
        &self,
        is_done: impl Fn(&Member, Option<&Object>) -> bool,
    ) -> Vec<Option<Object>> {
        let mut seen = vec![None; self.members.len()];
        let mut pending = BTreeMap::<_, Vec<_>>::new();
        for (at, member) in self.members.iter().enumerate() {
            pending.entry(&member.collection).or_default().push(at);
        }
        let mut pending = VecDeque::from_iter(pending);
        let (mut moved, mut unchanged_poll_count) = (Instant::now(), 0);
        while (moved.elapsed() < PROGRESS_TIMEOUT || unchanged_poll_count < pending.len())
            && let Some((collection, mut waiting)) = pending.pop_front()
        {
            let objects = Vec::from_iter(self.kube().list(collection).iter().map(parse_object));
            let before = waiting.len();
            waiting.retain(|&at| {
                let member = &self.members[at];
                let is_it = |candidate: &&Object| {
                    (&candidate.metadata.namespace, &candidate.metadata.name)
                        == (&member.namespace, &member.name)
                };
                seen[at] = objects.iter().find(is_it).cloned();
                !is_done(member, seen[at].as_ref())
            });
            unchanged_poll_count += 1;
            if waiting.len() < before {
                (moved, unchanged_poll_count) = (Instant::now(), 0);
            }
            if !waiting.is_empty() {
                pending.push_back((collection, waiting));
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        seen
    }

    pub fn wait_until_ready(&mut self) {
        let ready =
            |object: Option<&Object>| object?.current_condition(armature_api::ConditionType::Ready);
        let seen = self.wait_for_all(|member, object| {
            ready(object).is_some_and(|ready| {
                let is_listed = |(file, words): &(&str, &str)| {
                    *file == member.source && ready.message.contains(words)
                };
                ready.is_true()
                    || REJECTED.iter().any(is_listed)
                    || ready.reason == Reason::InvalidSpec
            })
        });
        for (member, object) in self.members.clone().iter().zip(seen) {
            if json!(object).to_string().contains(&self.password) {
                self.failures.push(format!("{member} shows a secret"));
            }
            match ready(object.as_ref()) {
                Some(ready) if ready.is_true() => drop(self.ready.insert(member.source.clone())),
                Some(ready) if member.source.ends_with(".yaml") => {
                    self.refused(&member.source, &format!("{}: {}", ready.reason, ready.message));
                }
                ready => self.failures.push(format!("{member} is not ready: {ready:?}")),
            }
        }
    }

    /// Restarts the controllers, which must reconcile every object and write nothing.
    pub fn assert_restart_writes_nothing(&mut self) {
        let environment = self.environment;
        environment.wait_until_idle();
        Component::AZURE.iter().for_each(|&component| environment.get_replica(component).stop());
        let mark = environment.sim().mark();
        let writes = environment.record_api_writes(|| {
            self.start_controllers();
            self.wait_for_reconciles(0.0);
        });
        // Where a parent shows its children, a write to the one changes how the other reads.
        let embeds = |kind: &Kind| !kind.rules().embedded_lists.is_empty();
        let owner = |kind: &Kind| {
            get_owner_kind(kind.storage_version())
                .and_then(|(group, kind)| armature_catalog::find_kind(group, kind))
        };
        let coupled =
            list_all_kinds().filter(|kind| embeds(kind) || owner(kind).is_some_and(embeds));
        let changes = Vec::from_iter(coupled.map(|kind| format!("{}/status", kind.plural)));
        let has_changed = |write: &AuditEvent| {
            write.account == Reconciler.name() && changes.contains(&write.resource)
        };
        println!("a restart made {} writes to Kubernetes", writes.len());
        let redundant_writes = writes.iter().filter(|write| !has_changed(write));
        self.failures.extend(redundant_writes.map(|write| format!("the resync wrote {write:?}")));
        self.assert_no_write_since(mark);
    }

    /// The same for Azure, at less cost if the members are few.
    pub fn assert_refresh_writes_nothing(&mut self) {
        self.environment.wait_until_idle();
        let (mark, passes) = (self.environment.sim().mark(), self.passes());
        for member in &self.members {
            let patch = json!({"metadata": {"annotations": {REFRESH: "now"}}});
            self.kube().merge_patch(&member.path(), &patch).unwrap();
        }
        self.wait_for_reconciles(passes);
        self.assert_no_write_since(mark);
    }

    fn passes(&self) -> f64 {
        self.environment.get_replica(Reconciler).get_metric("armature_reconciles_total", &[])
    }

    fn wait_for_reconciles(&self, before: f64) {
        let expected =
            before + BTreeSet::from_iter(self.members.iter().map(Member::path)).len() as f64;
        wait_until("a pass over every object", || self.passes() >= expected);
        self.environment.wait_until_idle();
    }

    fn assert_no_write_since(&mut self, mark: u64) {
        let sim = self.environment.sim();
        let writes = sim.requests(Match::writes("*").since(mark));
        self.failures.extend(writes.iter().map(|write| format!("the resync sent {write}")));
        let reads = sim.count(Match::methods(&["GET", "HEAD"], "*").since(mark));
        println!("a resync of {} objects took {reads} reads", self.members.len());
    }

    /// Deletes every member at once, as `kubectl delete -f` does. Azure has to end up empty.
    pub fn delete_all(&mut self) {
        // The garbage collector may have been first.
        run_in_parallel(&self.members, |member| self.kube().delete(&member.path()).is_ok());
        let seen = self.wait_for_all(|_, object| object.is_none());
        let left =
            self.members.iter().zip(seen).filter_map(|(member, object)| Some((member, object?)));
        self.failures.extend(left.map(|(member, object)| {
            format!(
                "{member} is not deleted: {:?}",
                object.condition(armature_api::ConditionType::Ready).map(|ready| ready.message)
            )
        }));
        let remains = self.environment.sim().ids("*");
        let is_outermost =
            |id: &&String| !remains.iter().any(|parent| id.starts_with(&format!("{parent}/")));
        let remains = remains.iter().filter(is_outermost).filter(|id| !id.ends_with(PERMANENT));
        self.failures.extend(remains.map(|id| format!("{id} is still in Azure")));
        self.members.clear();
    }

    pub fn print_elapsed(&self, what: &str) {
        println!(
            "{:>4} s, {} faults: {what}",
            self.started.elapsed().as_secs(),
            self.failures.len()
        );
    }

    /// Prints the count, and returns every failure.
    pub fn finish(mut self) -> Vec<String> {
        let is_in = |file: &str, set: &str| file.starts_with(&format!("{set}/"));
        for (file, _) in
            REJECTED.iter().filter(|(file, _)| self.sets.iter().any(|set| is_in(file, set)))
        {
            if !self.refused.contains(*file) {
                self.failures.push(format!("{file} is listed as refused, and is not"));
            }
        }
        let listed = SUPPLIED.iter().filter(|(set, _)| self.sets.contains(*set));
        let listed = listed.map(|&(set, object)| (set.to_owned(), object.to_owned())).collect();
        let unlisted = self.supplied.symmetric_difference(&listed);
        self.failures.extend(unlisted.map(|entry| format!("SUPPLIED is wrong about {entry:?}")));

        let is_whole = |set: &&String| !self.refused.iter().any(|file| is_in(file, set));
        let whole = Vec::from_iter(self.sets.iter().filter(is_whole));
        let incomplete =
            whole.iter().filter(|set| self.supplied.iter().any(|entry| entry.0 == ***set));
        println!(
            "{} of {} sets turned ready whole, {} of them with a further object supplied; {} files turned ready, and {} were refused",
            whole.len(),
            self.sets.len(),
            incomplete.count(),
            self.ready.iter().filter(|source| source.ends_with(".yaml")).count(),
            self.refused.len(),
        );
        let unchanged = whole.iter().filter(|set| UNCHANGED.contains(&set.as_str()));
        println!("{} of the whole sets went in with not a byte changed", unchanged.count());
        self.failures
    }
}
