//! What `arm-reconciler` writes to Azure, and above all what it does not.

mod bad_input;
mod credentials;
mod deletion;
mod drift;
mod lifecycle;
mod moves;
mod policies;
mod recovery;
mod remedies;
mod replicas;
mod secrets;
mod teardown;
mod undeclared_fields;

use arm_sim::{Match, group_id, resource_id};
use armature_api::names::annotation::{RECONCILE_POLICY, REFRESH};
use armature_e2e::fixtures::{LOCATION, Manifest, identity};
use armature_e2e::{
    ObjectHandle, Reconciler, Resolver, TestEnvironment, TestEnvironmentBuilder, wait_until,
};
use serde_json::{Value, json};

const IDENTITY: &str = "UserAssignedIdentity";

/// An environment whose resyncs follow one another closely.
fn with_short_sync_period() -> TestEnvironmentBuilder {
    TestEnvironment::builder().with_env("AZURE_SYNC_PERIOD", "100ms")
}

/// Starts an environment in which the group `group` exists in Azure, with no object.
fn start_with_group(builder: TestEnvironmentBuilder) -> TestEnvironment {
    let environment = builder.start(&[Resolver, Reconciler]);
    environment.sim().seed(&group_id("group"), json!({"location": LOCATION})).unwrap();
    environment
}

fn with_owner_id(manifest: Manifest, owner: &str) -> Manifest {
    manifest.with_spec(json!({"owner": {"name": null, "armId": owner}}))
}

/// An identity in the group of [`start_with_group`].
fn build_app(name: &str) -> Manifest {
    with_owner_id(identity(name, "group"), &group_id("group"))
}

fn get_app_id(name: &str) -> String {
    resource_id("group", &format!("Microsoft.ManagedIdentity/userAssignedIdentities/{name}"))
}

fn seed_app(environment: &TestEnvironment, name: &str, tags: Value) {
    environment.sim().seed(&get_app_id(name), json!({"location": LOCATION, "tags": tags})).unwrap();
}

fn build_group_with_identity(environment: &TestEnvironment, group: Manifest) -> [ObjectHandle; 2] {
    let objects =
        [group, identity("app", "group")].map(|manifest| environment.apply_json(manifest));
    objects.iter().for_each(|object| drop(object.wait_until_ready()));
    objects
}

/// Deletes `object` with the propagation policy `cascade`, which no plan describes.
fn delete_with_cascade(environment: &TestEnvironment, object: &ObjectHandle, cascade: &str) {
    let options = json!({"propagationPolicy": cascade});
    environment.control_plane().client().delete_with_options(&object.path(), &options).unwrap();
}

fn count_deletions(environment: &TestEnvironment) -> usize {
    environment.sim().count(Match::delete("*"))
}

fn with_actions(manifest: Manifest, policies: &[&str]) -> Manifest {
    manifest.with_spec(json!({"managementPolicies": policies}))
}

fn with_policy(manifest: Manifest, policy: &str) -> Manifest {
    manifest.with_annotation(RECONCILE_POLICY, policy)
}

/// Edits the spec, and waits until that generation is ready.
#[track_caller]
fn edit_and_wait(object: &ObjectHandle, patch: Value) {
    object.patch(json!({"spec": patch})).wait_until_ready();
}

/// Triggers a reconcile of the object, and waits for it.
#[track_caller]
fn refresh_and_wait(environment: &TestEnvironment, object: &ObjectHandle) {
    let (reconciler, current) = (environment.get_replica(Reconciler), object.get_object());
    reconciler.wait_until_idle();
    let before = reconciler.get_reconcile_count(&current.kind);
    object.annotate(REFRESH, &current.metadata.resource_version);
    wait_until("another pass", || reconciler.get_reconcile_count(&current.kind) > before);
    reconciler.wait_until_idle();
}

/// The methods of the writes that Azure has been sent for `id`.
fn list_write_methods(environment: &TestEnvironment, id: &str) -> Vec<String> {
    environment
        .sim()
        .requests(Match::writes(id))
        .into_iter()
        .map(|request| request.method)
        .collect()
}

#[track_caller]
fn assert_azure_has(
    environment: &TestEnvironment,
    id: &str,
    pointer: &str,
    expected: impl Into<Value>,
) {
    let expected = expected.into();
    wait_until(&format!("{pointer} of {id} to be {expected}"), || {
        environment.sim().field(id, pointer) == expected
    });
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{message:?} should mention all of {parts:?}"
    );
}

/// What Azure Service Operator and Armature 0.1.0 set on the children of `owner`.
fn build_owner_references(owner: &ObjectHandle) -> Value {
    let owner = owner.get();
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}])
}
