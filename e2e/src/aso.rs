//! Installs CRDs and stores objects as Azure Service Operator (ASO) does, for migration tests.

use serde_json::{Value, json};

use crate::api_client::CRDS_PATH;
use crate::environment::TestEnvironment;
use crate::wait::wait_until_some;

/// The finalizer that ASO adds to each of its objects.
pub const FINALIZER: &str = "serviceoperator.azure.com/finalizer";

/// One of ASO's kinds.
pub struct AsoKind {
    /// The API group, such as `resources.azure.com`.
    pub group: &'static str,
    /// The CRD's `spec.names.kind`.
    pub kind: &'static str,
    /// The CRD's `spec.names.plural`.
    pub plural: &'static str,
    /// The API versions, oldest first. Each also has a version with the suffix `storage`.
    pub versions: &'static [&'static str],
}

/// ASO's ResourceGroup, which has one API version.
pub const RESOURCE_GROUP: AsoKind = AsoKind {
    group: "resources.azure.com",
    kind: "ResourceGroup",
    plural: "resourcegroups",
    versions: &["v1api20200601"],
};
/// ASO's UserAssignedIdentity, with two API versions.
pub const USER_ASSIGNED_IDENTITY: AsoKind = AsoKind {
    group: "managedidentity.azure.com",
    kind: "UserAssignedIdentity",
    plural: "userassignedidentities",
    versions: &["v1api20181130", "v1api20230131"],
};

impl AsoKind {
    /// The path of its CRD on the API server.
    pub fn crd_path(&self) -> String {
        format!("{CRDS_PATH}/{}.{}", self.plural, self.group)
    }

    /// The conversion hub: the storage version of the newest API version.
    pub fn hub_version(&self) -> String {
        format!("{}storage", self.versions.last().expect("a version"))
    }

    /// The path of the object `name` in the main namespace, or of the collection if `name` is empty.
    pub fn object_path(&self, environment: &TestEnvironment, version: &str, name: &str) -> String {
        let Self { group, plural, .. } = self;
        let path =
            format!("/apis/{group}/{version}/namespaces/{}/{plural}/{name}", environment.name());
        path.trim_end_matches('/').to_owned()
    }

    /// Installs the CRD. Its schemas list the fields of `spec`, so the API server prunes any others.
    pub fn install_crd(
        &self,
        environment: &TestEnvironment,
        storage_version: &str,
        conversion: &Value,
    ) {
        let (string_schema, untyped_schema) = (
            json!({"type": "string"}),
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        );
        let string_map_schema = json!({"type": "object", "additionalProperties": string_schema});
        let spec = json!({"type": "object", "properties": {
            "$propertyBag": string_map_schema, "originalVersion": string_schema, "azureName": string_schema, "location": string_schema,
            "kind": string_schema, "principalId": string_schema, "owner": untyped_schema, "operatorSpec": untyped_schema, "tags": string_map_schema,
            "roleDefinitionReference": untyped_schema, "administratorLoginPassword": untyped_schema,
            "sku": {"type": "object", "properties": {"$propertyBag": string_map_schema, "name": string_schema}},
        }});
        let version_names =
            self.versions.iter().flat_map(|name| [name.to_string(), format!("{name}storage")]);
        let versions = version_names.map(|name| {
            json!({
                "name": name, "served": true, "storage": name == storage_version, "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": untyped_schema}}},
            })
        });
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{}.{}", self.plural, self.group),
                "labels": {"app.kubernetes.io/name": "azure-service-operator"},
                "annotations": {"cert-manager.io/inject-ca-from": "aso/serving-cert"},
            },
            "spec": {
                "group": self.group, "scope": "Namespaced", "conversion": conversion,
                "names": {"kind": self.kind, "plural": self.plural},
                "versions": versions.collect::<Value>(),
            },
        });
        environment
            .control_plane()
            .client()
            .apply(&self.crd_path(), "aso", &crd)
            .expect("a valid CRD");
    }

    /// Creates `object` without calling ASO's webhooks, and then writes its `status`.
    pub fn store_object(
        &self,
        environment: &TestEnvironment,
        version: &str,
        mut object: Value,
    ) -> Value {
        let (client, name) =
            (environment.control_plane().client(), object["metadata"]["name"].clone());
        object["apiVersion"] = format!("{}/{version}", self.group).into();
        object["kind"] = self.kind.into();
        let collection = self.object_path(environment, version, "");
        wait_until_some("the version to be served", || {
            client.get(&format!("{collection}?limit=1")).ok()
        });
        let mut created = client
            .post(&format!("{collection}?fieldManager=controller"), &object)
            .expect("a valid object");
        created["status"] = object["status"].take();
        let path = self.object_path(environment, version, name.as_str().expect("a name"));
        client
            .put(&format!("{path}/status?fieldManager=controller"), &created)
            .expect("a valid status")
    }
}
