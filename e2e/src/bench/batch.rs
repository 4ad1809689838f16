//! Writes many objects concurrently, and waits for them with watches.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use armature_e2e::fixtures::Manifest;
use armature_e2e::yaml::expect_str;
use armature_e2e::{ApiClient, TestEnvironment};
use serde_json::Value;

/// Enough requests in flight to keep an API server busy.
const CONCURRENCY: usize = 16;
/// A wait fails if no further object reaches the expected state for this long.
const PROGRESS_TIMEOUT: Duration = Duration::from_secs(60);

/// Calls `action` concurrently for each index below `count`.
pub fn run_concurrently(count: usize, action: impl Fn(usize) + Sync) {
    let next_index = AtomicUsize::new(0);
    let take_index =
        || Some(next_index.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < count);
    std::thread::scope(|scope| {
        for _ in 0..CONCURRENCY.min(count) {
            scope.spawn(|| std::iter::from_fn(take_index).for_each(&action));
        }
    });
}

/// Manifests whose CRDs are installed and whose paths are resolved, so that neither step is timed.
pub struct Batch {
    client: ApiClient,
    objects: Vec<(String, Value)>,
    /// The paths of the objects of each kind, by the kind's path across all namespaces.
    paths_by_collection: BTreeMap<String, HashSet<String>>,
}

impl Batch {
    /// A manifest without a namespace is applied in the main namespace of `environment`.
    pub fn new(
        environment: &TestEnvironment,
        manifests: impl IntoIterator<Item = Manifest>,
    ) -> Self {
        let (mut objects, mut paths_by_collection) = (Vec::new(), BTreeMap::<_, HashSet<_>>::new());
        let namespace_segment = format!("/namespaces/{}/", environment.name());
        for Manifest(mut manifest) in manifests {
            let collection = environment.object(
                expect_str(&manifest["apiVersion"]),
                expect_str(&manifest["kind"]),
                "",
            );
            let collection_path =
                collection.path().replace(&namespace_segment, "/").trim_end_matches('/').to_owned();
            if manifest["metadata"]["namespace"].is_null() {
                manifest["metadata"]["namespace"] = environment.name().into();
            }
            let path = get_object_path(&collection_path, &manifest);
            paths_by_collection.entry(collection_path).or_default().insert(path.clone());
            objects.push((path, manifest));
        }
        Self { client: environment.control_plane().client().clone(), objects, paths_by_collection }
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    /// Calls `action` concurrently with each object's path and manifest.
    pub fn for_each_object(&self, action: impl Fn(&str, &Value) + Sync) {
        run_concurrently(self.count(), |index| {
            let (path, manifest) = &self.objects[index];
            action(path, manifest);
        });
    }

    pub fn apply(&self) {
        self.for_each_object(|path, manifest| {
            drop(self.client.apply(path, "bench", manifest).expect(path))
        });
    }

    /// Applies the manifests, each of which must change its object, and waits until all are ready.
    pub fn apply_and_wait(&self) {
        self.run_and_wait(is_ready, || self.apply());
    }

    pub fn delete(&self) {
        let delete = || self.for_each_object(|path, _| drop(self.client.delete(path).expect(path)));
        self.run_and_wait(|event| event["type"] == "DELETED", delete);
    }

    /// Runs `action`, and waits until `check` has accepted a watch event of each object.
    pub fn run_and_wait(
        &self,
        check: impl Fn(&Value) -> bool + Clone + Send + 'static,
        action: impl FnOnce(),
    ) {
        let watches: Vec<_> = self
            .paths_by_collection
            .keys()
            .map(|collection_path| self.start_watch(collection_path, check.clone()))
            .collect();
        action();
        for ((collection_path, paths), receiver) in self.paths_by_collection.iter().zip(watches) {
            for completed_count in 0..paths.len() {
                if receiver.recv_timeout(PROGRESS_TIMEOUT).is_err() {
                    self.report_timeout(collection_path, completed_count, &check);
                }
            }
        }
    }

    /// Returns a channel with one message for each object of the batch whose event `check` accepts.
    fn start_watch(
        &self,
        collection_path: &str,
        check: impl Fn(&Value) -> bool + Send + 'static,
    ) -> Receiver<()> {
        let (sender, receiver) = channel();
        let (client, collection_path) = (self.client.clone(), collection_path.to_owned());
        let mut version = get_resource_version(
            &client.get(&format!("{collection_path}?limit=1")).expect(&collection_path),
        );
        let mut pending_paths = self.paths_by_collection[&collection_path].clone();
        std::thread::spawn(move || {
            // The API server closes a watch that falls behind, so resume it while the server runs.
            while client.get("/livez").is_ok() {
                let path = format!("{collection_path}?watch=1&resourceVersion={version}");
                for event in client.watch_events(&path, Instant::now() + PROGRESS_TIMEOUT) {
                    version = get_resource_version(&event["object"]);
                    let is_new = check(&event)
                        && pending_paths
                            .remove(&get_object_path(&collection_path, &event["object"]));
                    if is_new && (sender.send(()).is_err() || pending_paths.is_empty()) {
                        return;
                    }
                }
            }
        });
        receiver
    }

    fn report_timeout(
        &self,
        collection_path: &str,
        completed_count: usize,
        check: impl Fn(&Value) -> bool,
    ) -> ! {
        let objects = self.paths_by_collection[collection_path]
            .iter()
            .filter_map(|path| self.client.get(path).ok());
        let unfinished_event =
            objects.map(|object| serde_json::json!({"object": object})).find(|event| !check(event));
        let status = unfinished_event.unwrap_or_default()["object"]["status"].take();
        panic!(
            "timed out: only {completed_count} objects of {collection_path} reached the expected state. Another has the status {status:#}"
        );
    }
}

/// Whether the object of a watch event is ready, at its current generation.
pub fn is_ready(event: &Value) -> bool {
    let object = &event["object"];
    let conditions = object["status"]["conditions"].as_array();
    conditions.into_iter().flatten().any(|condition| {
        condition["type"] == armature_api::ConditionType::Ready.as_str()
            && condition["status"] == "True"
            && condition["observedGeneration"] == object["metadata"]["generation"]
    })
}

fn get_resource_version(object: &Value) -> String {
    expect_str(&object["metadata"]["resourceVersion"]).to_owned()
}

fn get_object_path(collection_path: &str, object: &Value) -> String {
    let (group_version_path, plural) = collection_path.rsplit_once('/').expect("a kind's path");
    let [namespace, name] =
        ["namespace", "name"].map(|field| expect_str(&object["metadata"][field]));
    format!("{group_version_path}/namespaces/{namespace}/{plural}/{name}")
}
