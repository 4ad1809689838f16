//! Builders of the manifests that many scenarios need. Apply one with `apply_json`.

use serde_json::{Map, Value, json};

/// The Azure region of every fixture.
pub const LOCATION: &str = "westeurope";

/// A manifest that can be modified before it is applied.
#[derive(Clone, Debug)]
pub struct Manifest(pub Value);

impl From<Manifest> for Value {
    fn from(manifest: Manifest) -> Self {
        manifest.0
    }
}

impl Manifest {
    /// Returns a manifest with only its type and `metadata.name`.
    pub fn new(api_version: &str, kind: &str, name: &str) -> Self {
        Self(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}))
    }

    /// Applies a JSON merge patch, in which `null` removes a field.
    pub fn with_patch(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self.0, &patch);
        self
    }

    /// Applies a JSON merge patch to `spec`.
    pub fn with_spec(self, patch: Value) -> Self {
        self.with_patch(json!({"spec": patch}))
    }

    /// Sets one annotation.
    pub fn with_annotation(self, key: &str, value: &str) -> Self {
        self.with_patch(json!({"metadata": {"annotations": {key: value}}}))
    }

    /// Sets one label.
    pub fn with_label(self, key: &str, value: &str) -> Self {
        self.with_patch(json!({"metadata": {"labels": {key: value}}}))
    }

    /// Exports the output `value` to the key of the same name in the ConfigMap `config_map`.
    pub fn with_config_map_export(self, value: &str, config_map: &str) -> Self {
        let destination = json!({"name": config_map, "key": value});
        self.with_spec(json!({"operatorSpec": {"configMaps": {value: destination}}}))
    }

    /// Exports the output `value` to the key of the same name in the Secret `secret`.
    pub fn with_secret_export(self, value: &str, secret: &str) -> Self {
        self.with_spec(
            json!({"operatorSpec": {"secrets": {value: {"name": secret, "key": value}}}}),
        )
    }
}

/// A ResourceGroup in [`LOCATION`].
pub fn resource_group(name: &str) -> Manifest {
    Manifest::new("resources.azure.com/v1api20200601", "ResourceGroup", name)
        .with_spec(json!({"location": LOCATION}))
}

/// A UserAssignedIdentity whose owner is the ResourceGroup object `group`.
pub fn identity(name: &str, group: &str) -> Manifest {
    Manifest::new("managedidentity.azure.com/v1api20230131", "UserAssignedIdentity", name)
        .with_spec(json!({"location": LOCATION, "owner": {"name": group}}))
}

/// A `Standard_LRS` StorageAccount whose owner is the ResourceGroup object `group`.
pub fn storage_account(name: &str, group: &str) -> Manifest {
    Manifest::new("storage.azure.com/v1api20230101", "StorageAccount", name).with_spec(json!({
        "location": LOCATION, "owner": {"name": group},
        "kind": "StorageV2", "sku": {"name": "Standard_LRS"},
    }))
}

/// A VirtualNetwork for `10.0.0.0/16` whose owner is the ResourceGroup object `group`.
pub fn virtual_network(name: &str, group: &str) -> Manifest {
    Manifest::new("network.azure.com/v1api20240301", "VirtualNetwork", name).with_spec(json!({
        "location": LOCATION, "owner": {"name": group},
        "addressSpace": {"addressPrefixes": ["10.0.0.0/16"]},
    }))
}

/// A subnet for the CIDR `prefix` whose owner is the VirtualNetwork object `network`.
pub fn subnet(name: &str, network: &str, prefix: &str) -> Manifest {
    Manifest::new("network.azure.com/v1api20240301", "VirtualNetworksSubnet", name)
        .with_spec(json!({"owner": {"name": network}, "addressPrefix": prefix}))
}

/// A ConfigMap with the key-value pairs `data`.
pub fn config_map(name: &str, data: &[(&str, &str)]) -> Manifest {
    let data: Map<_, _> = data.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    Manifest::new("v1", "ConfigMap", name).with_patch(json!({"data": data}))
}

/// A Secret with the key-value pairs `data`, which are given as plaintext.
pub fn secret(name: &str, data: &[(&str, &str)]) -> Manifest {
    use base64::prelude::*;
    let encoded =
        data.iter().map(|&(key, value)| (key.into(), BASE64_STANDARD.encode(value).into()));
    Manifest::new("v1", "Secret", name).with_patch(json!({"data": encoded.collect::<Map<_, _>>()}))
}
