//! Generated manifests: one for every kind, and placeholders for what a sample set lacks.

use arm_sim::Match;
use armature_catalog::{AzureName, Owner, Version};
use armature_e2e::fixtures::{self, Manifest};
use serde_json::{Value, json};

use super::exceptions::NOT_GENERATED;
use super::fleet::{Fleet, Member};
use super::generator::Generator;
use super::{is_selected, list_all_kinds, run_in_parallel};

const SET: &str = "generated";

/// The name of the owner of every generated object.
pub const OWNER: &str = "generated";

pub const GROUP: (&str, &str) = ("resources.azure.com", "ResourceGroup");

/// The group and kind of the owner that [`build_minimal_manifest`] names.
pub fn get_owner_kind(version: &'static Version) -> Option<(&'static str, &'static str)> {
    match version.owner {
        Owner::None => None,
        Owner::Any => Some(GROUP),
        Owner::Kind { group, kind } => Some((group, kind)),
    }
}

/// A manifest with nothing but its required fields.
pub fn build_minimal_manifest(version: &'static Version, name: &str) -> Value {
    let mut generator = Generator::default();
    generator.only_required = true;
    build_manifest(version, name, generator)
}

fn build_manifest(version: &'static Version, name: &str, mut generator: Generator) -> Value {
    generator.arm_id = Some(arm_sim::resource_id("elsewhere", "Other.Provider/things/one"));
    let mut spec = generator.generate_spec(version);
    match version.owner {
        Owner::None => {}
        Owner::Any => spec["owner"] = json!({"group": GROUP.0, "kind": GROUP.1, "name": OWNER}),
        Owner::Kind { .. } => spec["owner"] = json!({"name": OWNER}),
    }
    for (_, field) in NOT_GENERATED.iter().filter(|(kind, _)| *kind == version.kind) {
        spec.as_object_mut().unwrap().remove(*field);
    }
    if let AzureName::UserDefined(limits) = version.azure_name {
        let names = [name, generator.generate_string(limits), "AzureManagedDomain"];
        let is_valid = |name: &&str| {
            let object = json!({"metadata": {"name": name}, "spec": spec});
            armature_plan::manifest::validate_manifest(
                version,
                &armature_e2e::parse_object(&object),
            )
            .is_empty()
        };
        spec["azureName"] = names.into_iter().find(is_valid).into();
    }
    Manifest::new(&format!("{}/{}", version.group, version.name), version.kind, name)
        .with_spec(spec)
        .0
}

/// Creates a bare object of every kind, and returns each with the manifest to update it to.
pub fn create(fleet: &mut Fleet) -> Vec<(Member, Option<Value>)> {
    let namespace = fleet.open(SET, None);
    let inputs = [("password", "00000000-0000-0000-0000-000000000000")];
    fleet.put(&namespace, fixtures::config_map("vault", &inputs).0);
    let secret = fixtures::secret("vault", &[("password", &fleet.password)]);
    fleet.put(&namespace, secret.0);
    let mut updates = Vec::new();
    for kind in list_all_kinds().filter(|kind| is_selected(kind.group) || kind.kind == GROUP.1) {
        let version = kind.storage_version();
        let (member, edited) = (
            fleet.add(&namespace, SET, build_minimal_manifest(version, OWNER)),
            build_edited_manifest(version),
        );
        if edited.is_none() && version.spec.fields.iter().any(|field| field.is_in_arm_body()) {
            fleet.failures.push(format!(
                "{member} has a field, and the generator has no second value for it"
            ));
        }
        updates.push((member, edited));
    }
    fleet.flush();
    updates
}

/// A manifest that sets every field, or other values if they are all required. Some kinds have none.
fn build_edited_manifest(version: &'static Version) -> Option<Value> {
    let mut manifests = [false, true].into_iter().map(|other_values| {
        let mut generator = Generator::default();
        generator.other_values = other_values;
        build_manifest(version, OWNER, generator)
    });
    let bare = build_minimal_manifest(version, OWNER);
    manifests.find(|manifest| *manifest != bare)
}

/// Sends every kind its next manifest, which has to reach Azure as one write.
pub fn update(fleet: &mut Fleet, updates: &[(Member, Option<Value>)]) {
    let (sim, kube) = (fleet.environment.sim(), fleet.kube());
    let mark = sim.mark();
    let changed = Vec::from_iter(
        updates.iter().filter_map(|(member, update)| Some((member, update.as_ref()?))),
    );
    let applied =
        run_in_parallel(&changed, |(member, manifest)| kube.apply(&member.path(), "e2e", manifest));
    fleet.wait_until_ready();
    for ((member, _), applied) in changed.iter().zip(applied) {
        let object = applied.unwrap_or_else(|rejection| {
            fleet.failures.push(format!("{member}: {}", rejection.message));
            Value::Null
        });
        let id =
            object["status"]["armature"]["applied"]["claim"]["id"].as_str().unwrap_or_default();
        let taken = sim.requests(Match::writes(id).since(mark));
        let taken =
            taken.iter().filter(|write| write.status.is_some_and(|status| status < 300)).count();
        if taken != 1 {
            fleet.failures.push(format!("{member}: its update took {taken} writes"));
        }
    }
    let without_fields = Vec::from_iter(
        updates.iter().filter(|update| update.1.is_none()).map(|update| &update.0.kind),
    );
    println!(
        "{} kinds were created and {} updated; these have no field to update: {without_fields:?}",
        updates.len(),
        changed.len()
    );
}
