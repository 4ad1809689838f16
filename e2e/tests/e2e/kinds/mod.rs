//! What single kinds need beyond their field trees.

mod hooks;
mod rules;
mod vaults;

use armature_e2e::fixtures::Manifest;
use armature_e2e::{Reconciler, Resolver, TestEnvironment};
use serde_json::json;

const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";

/// An environment with a short sync period, in which Azure has the group `g`.
fn start_environment() -> TestEnvironment {
    let environment = TestEnvironment::builder()
        .with_env("AZURE_SYNC_PERIOD", "1s")
        .start(&[Resolver, Reconciler]);
    seed_resource(&environment, &arm_sim::group_id("g"));
    environment
}

fn seed_resource(environment: &TestEnvironment, id: &str) {
    environment.sim().seed(id, json!({"location": "westeurope"})).unwrap();
}

/// A manifest whose owner is the resource `owner`.
fn build_child(owner: &str, api_version: &str, kind: &str, name: &str) -> Manifest {
    Manifest::new(api_version, kind, name).with_spec(json!({"owner": {"armId": owner}}))
}
