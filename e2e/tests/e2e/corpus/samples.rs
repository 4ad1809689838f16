//! The sample sets, and what they need and do not hold.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::ArmId;
use armature_catalog::{InputKind, Version, get_literal_reference};
use armature_e2e::yaml::{self, expect_str};
use armature_e2e::{fixtures, get_corpus_directory, parse_object};
use serde_json::Value;
use walkdir::WalkDir;

use super::exceptions::{SECOND_IN_TENANT, UNCHANGED};
use super::fleet::{Fleet, Member};
use super::{generated, is_selected, run_in_parallel};

pub struct Set {
    /// Its directory below `samples`.
    name: String,
    /// Each with the path of its file below `samples`.
    manifests: Vec<(String, Value)>,
}

/// Those that can exist side by side, and those that have to follow them.
pub fn load_sets() -> (Vec<Set>, Vec<Set>) {
    let root = get_corpus_directory().join("samples");
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for entry in WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&root).unwrap().display().to_string();
        if entry.file_type().is_file() && is_selected(&path) {
            let set = path.rsplit_once('/').unwrap().0.trim_end_matches("/refs").to_owned();
            let text = std::fs::read_to_string(entry.path()).unwrap();
            let manifests =
                yaml::parse_documents(&text).into_iter().map(|manifest| (path.clone(), manifest));
            files.entry(set).or_default().extend(manifests);
        }
    }
    let sets = files.into_iter().map(|(name, manifests)| Set { name, manifests });
    sets.partition(|set| set.name != SECOND_IN_TENANT)
}

impl Set {
    pub fn names(&self, group: &str) -> bool {
        self.manifests.iter().any(|(_, manifest)| manifest.to_string().contains(group))
    }

    fn is_unchanged(&self) -> bool {
        UNCHANGED.contains(&self.name.as_str())
    }

    /// The subscription that it has to be in, because it gives an owner by id.
    fn subscription(&self) -> Option<String> {
        self.manifests.iter().find_map(|(_, manifest)| {
            let owner: ArmId = manifest["spec"]["owner"]["armId"].as_str()?.parse().ok()?;
            owner.subscription_id().map(str::to_owned)
        })
    }

    /// Returns the API server's error for each manifest, if any.
    fn send(&self, fleet: &Fleet, namespace: &str) -> Vec<Option<String>> {
        if self.is_unchanged() {
            let directory =
                get_corpus_directory().join("samples").join(&self.name).display().to_string();
            fleet
                .environment
                .run_kubectl(&["apply", "-n=default", "--recursive", "-f", &directory])
                .expect_success();
            return vec![None; self.manifests.len()];
        }
        let rejections = self.manifests.iter().map(|(_, manifest)| {
            let mut manifest = manifest.clone();
            manifest["metadata"]["namespace"] = namespace.into();
            let path = Member::of(&manifest, namespace, "").path();
            let rejection = fleet.kube().apply(&path, "e2e", &manifest).err();
            rejection.map(|error| format!("{} {}", error.code, error.message))
        });
        rejections.collect()
    }
}

/// Most sets use the same names, so each gets a subscription, and a namespace in place of `default`.
pub fn apply(fleet: &mut Fleet, sets: &[Set]) {
    let placed = Vec::from_iter(sets.iter().map(|set| {
        if set.is_unchanged() {
            (set, "default".to_owned())
        } else {
            (set, fleet.open(&set.name, set.subscription()))
        }
    }));
    let rejections = run_in_parallel(&placed, |(set, namespace)| set.send(fleet, namespace));
    let mut contents = Vec::new();
    for ((set, namespace), rejections) in placed.iter().zip(rejections) {
        let mut held = Vec::new();
        for ((file, manifest), rejection) in set.manifests.iter().zip(rejections) {
            match rejection {
                Some(rejection) => fleet.refused(file, &rejection),
                None => {
                    let member =
                        get_version(manifest).map(|_| Member::of(manifest, namespace, file));
                    fleet.members.extend(member);
                    held.push(manifest.clone());
                }
            }
        }
        contents.push(held);
    }
    for ((set, namespace), held) in placed.iter().zip(contents) {
        supply_objects(fleet, set, namespace, &held);
        supply_values(fleet, namespace, &held);
        fleet.sets.insert(set.name.clone());
    }
    fleet.flush();
}

fn get_version(manifest: &Value) -> Option<&'static Version> {
    let object = parse_object(manifest);
    armature_catalog::find_kind(object.group(), &object.kind)?.select_version(&object).ok()
}

/// The group, kind and name of the owner and of each object that a manifest refers to.
fn list_prerequisites(manifest: &Value) -> Vec<[String; 3]> {
    let Some(version) = get_version(manifest) else { return Vec::new() };
    let mut owner = manifest["spec"]["owner"].clone();
    if let (Some((group, kind)), true) =
        (generated::get_owner_kind(version), owner["kind"].is_null())
    {
        (owner["group"], owner["kind"]) = (group.into(), kind.into());
    }
    let inputs = version.list_inputs(&manifest["spec"]);
    let references = inputs.iter().filter(|input| input.kind == InputKind::Reference);
    let named = references.map(|input| input.value).chain([&owner]);
    let named = named.filter(|reference| {
        reference["name"].is_string() && get_literal_reference(reference).is_none()
    });
    named
        .map(|reference| {
            ["group", "kind", "name"].map(|key| expect_str(&reference[key]).to_owned())
        })
        .collect()
}

/// Adds the resource group, and any other object that the set names and does not hold.
fn supply_objects(fleet: &mut Fleet, set: &Set, namespace: &str, held: &[Value]) {
    let mut expected: Vec<_> = held.iter().flat_map(list_prerequisites).collect();
    while let Some([group, kind, name]) = expected.pop() {
        let Some(known) = armature_catalog::find_kind(&group, &kind) else { continue };
        if !fleet.has(known, namespace, &name) {
            let placeholder = generated::build_minimal_manifest(known.storage_version(), &name);
            expected.extend(list_prerequisites(&placeholder));
            fleet.add(namespace, &set.name, placeholder);
            if kind != "ResourceGroup" && name != generated::OWNER {
                fleet.supplied.insert((set.name.clone(), format!("{kind} {name}")));
            }
        }
    }
}

/// Adds each Secret and ConfigMap that the set reads, and neither holds nor exports.
fn supply_values(fleet: &mut Fleet, namespace: &str, held: &[Value]) {
    let password = fleet.password.clone();
    let mut present = BTreeSet::new();
    let mut expected = BTreeMap::<_, Vec<_>>::new();
    for manifest in held {
        present.insert((expect_str(&manifest["kind"]), expect_str(&manifest["metadata"]["name"])));
        let exports = &manifest["spec"]["operatorSpec"];
        for (kind, fixed, computed) in [
            ("Secret", "secrets", "secretExpressions"),
            ("ConfigMap", "configMaps", "configMapExpressions"),
        ] {
            let fixed = exports[fixed].as_object().into_iter().flat_map(|exports| exports.values());
            let destinations = fixed.chain(exports[computed].as_array().into_iter().flatten());
            present
                .extend(destinations.map(|destination| (kind, expect_str(&destination["name"]))));
        }
        for input in
            get_version(manifest).iter().flat_map(|version| version.list_inputs(&manifest["spec"]))
        {
            let (kind, value) = match input.kind {
                InputKind::Reference => continue,
                InputKind::FromConfig => ("ConfigMap", arm_sim::TENANT),
                InputKind::Secret | InputKind::SecretMap => ("Secret", password.as_str()),
            };
            let key = input.value["key"].as_str().unwrap_or("key");
            expected
                .entry((kind, expect_str(&input.value["name"])))
                .or_default()
                .push((key, value));
        }
    }
    for ((kind, name), data) in expected.iter().filter(|(name, _)| !present.contains(name)) {
        let fixture = if *kind == "Secret" { fixtures::secret } else { fixtures::config_map };
        fleet.put(namespace, fixture(name, data).0);
    }
}
