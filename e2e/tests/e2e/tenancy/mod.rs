//! What someone who writes objects, annotations and Secrets in one namespace cannot do.

mod identities;
mod leaks;
mod origins;
mod records;
mod text;

use crate::conditions::{OUTPUTS_EXPORTED, READY};
use arm_sim::{Fault, Match, SUBSCRIPTION, TENANT, group_id, resource_id};
use armature_api::names::annotation::{CREDENTIAL_FROM, REFRESH};
use armature_e2e::fixtures::{self, LOCATION, Manifest};
use armature_e2e::{
    Component, Exporter, Reconciler, Resolver, TestEnvironment, TestEnvironmentBuilder,
};
use serde_json::{Value, json};

const OWN_CLIENT_ID: &str = "aaaaaaaa-0000-0000-0000-000000000001";
const OTHER_CLIENT_ID: &str = "aaaaaaaa-0000-0000-0000-000000000002";

/// An environment with the additional namespace `other`, and the resource group `work` in Azure.
fn start_environment(builder: TestEnvironmentBuilder, components: &[Component]) -> TestEnvironment {
    let environment = builder.with_namespace("other").start(components);
    environment.sim().seed(&group_id("work"), json!({"location": LOCATION})).unwrap();
    environment
}

fn create_confined_builder() -> TestEnvironmentBuilder {
    TestEnvironment::builder().with_env("ARMATURE_ALLOWED_SCOPES", &group_id("work"))
}

fn with_group_owner(manifest: Manifest, group: &str) -> Manifest {
    manifest.with_spec(json!({"owner": {"name": null, "armId": group_id(group)}}))
}

fn build_app(name: &str) -> Manifest {
    with_group_owner(fixtures::identity(name, ""), "work")
}

fn get_app_id(name: &str) -> String {
    resource_id("work", &format!("Microsoft.ManagedIdentity/userAssignedIdentities/{name}"))
}

fn build_exporting_account(group: &str) -> Manifest {
    with_group_owner(fixtures::storage_account("files", ""), group)
        .with_secret_export("key1", "keys")
}

fn build_server(name: &str, secret: &str) -> Manifest {
    with_group_owner(Manifest::new("sql.azure.com/v1api20211101", "Server", name), "work")
        .with_spec(json!({
            "location": LOCATION, "administratorLogin": "admin",
            "administratorLoginPassword": {"name": secret, "key": "password"},
        }))
}

fn build_credential(name: &str, client: &str, more: &[(&str, &str)]) -> Manifest {
    let ids = [
        ("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION),
        ("AZURE_TENANT_ID", TENANT),
        ("AZURE_CLIENT_ID", client),
    ];
    fixtures::secret(name, &[&ids, more].concat())
}
