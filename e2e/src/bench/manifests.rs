//! The manifests that the benchmark scenarios apply.

use armature_e2e::fixtures::{self, LOCATION, Manifest};
use armature_e2e::{get_project_path, yaml};
use serde_json::{Value, json};

pub const GROUP_NAME: &str = "group";

pub fn group() -> Manifest {
    fixtures::resource_group(GROUP_NAME)
}

pub fn identity(name: &str) -> Manifest {
    fixtures::identity(name, GROUP_NAME).with_spec(json!({"tags": {"edition": "first"}}))
}

pub fn exporting_identity(name: &str) -> Manifest {
    identity(name)
        .with_config_map_export("clientId", name)
        .with_config_map_export("principalId", name)
}

pub fn identity_id(name: &str) -> String {
    arm_sim::resource_id(
        GROUP_NAME,
        &format!("Microsoft.ManagedIdentity/userAssignedIdentities/{name}"),
    )
}

/// Sets the tag `edition`, which makes the next apply an update.
pub fn with_edition(manifest: Manifest, value: &str) -> Manifest {
    manifest.with_spec(json!({"tags": {"edition": value}}))
}

/// Calls `build_manifest` with the name `PREFIX<index>` for each of `indices`.
pub fn build_numbered(
    prefix: &str,
    indices: std::ops::Range<usize>,
    build_manifest: impl Fn(&str) -> Manifest,
) -> Vec<Manifest> {
    indices.map(|index| build_manifest(&format!("{prefix}{index}"))).collect()
}

/// The manifests of a file in `deploy/examples`.
pub fn load_example(name: &str) -> Vec<Manifest> {
    let contents = std::fs::read_to_string(get_example_path(name)).expect(name);
    yaml::parse_documents(&contents).into_iter().map(Manifest).collect()
}

pub fn get_example_path(name: &str) -> String {
    get_project_path(&format!("deploy/examples/{name}.yaml"))
}

/// Whether it is of a kind that has a `Ready` condition.
pub fn has_ready_condition(Manifest(manifest): &Manifest) -> bool {
    !["v1", "apps/v1"].contains(&yaml::expect_str(&manifest["apiVersion"]))
}

/// Six resources of six kinds, with three levels of ownership. Their names start with `name`.
pub fn build_stack(name: &str) -> Vec<Manifest> {
    let with_suffix = |suffix| format!("{name}{suffix}");
    let role = json!({
        "owner": {"group": "storage.azure.com", "kind": "StorageAccount", "name": with_suffix("files")},
        "principalIdFromConfig": {"name": with_suffix("id"), "key": "principalId"},
        "roleDefinitionReference": {"wellKnownName": "Storage Blob Data Reader"},
    });
    vec![
        fixtures::resource_group(name),
        fixtures::identity(&with_suffix("id"), name)
            .with_config_map_export("principalId", &with_suffix("id")),
        fixtures::storage_account(&with_suffix("files"), name)
            .with_secret_export("key1", &with_suffix("files")),
        Manifest::new(
            "authorization.azure.com/v1api20220401",
            "RoleAssignment",
            &with_suffix("role"),
        )
        .with_spec(role),
        fixtures::virtual_network(&with_suffix("net"), name),
        fixtures::subnet(&with_suffix("subnet"), &with_suffix("net"), "10.0.0.0/24"),
    ]
}

/// A disk that is a copy of the Disk object `source`, or empty without one.
pub fn disk(name: &str, source: Option<&str>) -> Manifest {
    let creation = source.map_or(json!({"createOption": "Empty"}), |name| {
        let reference = json!({"group": "compute.azure.com", "kind": "Disk", "name": name});
        json!({"createOption": "Copy", "sourceResourceReference": reference})
    });
    Manifest::new("compute.azure.com/v1api20240302", "Disk", name).with_spec(json!({
        "location": LOCATION, "owner": {"name": GROUP_NAME}, "diskSizeGB": 32, "creationData": creation,
    }))
}

/// An AKS cluster with 20 pools.
pub fn cluster(name: &str) -> Manifest {
    let build_pool = |index: usize| {
        let labels = (0..10).map(|label| (format!("example.com/label-{label}"), "value"));
        json!({
            "name": format!("pool{index}"), "mode": if index == 0 { "System" } else { "User" },
            "vmSize": "Standard_D8ds_v5", "osType": "Linux", "osDiskSizeGB": 128, "maxPods": 110,
            "count": 3, "enableAutoScaling": true, "minCount": 3, "maxCount": 30,
            "availabilityZones": ["1", "2", "3"], "nodeLabels": Value::from_iter(labels),
            "nodeTaints": [format!("pool={index}:NoSchedule")],
            "upgradeSettings": {"maxSurge": "33%"},
            "kubeletConfig": {"cpuManagerPolicy": "static", "podMaxPids": 4096},
        })
    };
    Manifest::new("containerservice.azure.com/v1api20250801", "ManagedCluster", name).with_spec(
        json!({
            "location": LOCATION, "owner": {"name": GROUP_NAME}, "dnsPrefix": name,
            "identity": {"type": "SystemAssigned"}, "oidcIssuerProfile": {"enabled": true},
            "networkProfile": {"networkPlugin": "azure", "networkPluginMode": "overlay"},
            "agentPoolProfiles": Value::from_iter((0..20).map(build_pool)),
        }),
    )
}

/// An application gateway for 100 sites.
pub fn gateway(name: &str) -> Manifest {
    let id =
        arm_sim::resource_id(GROUP_NAME, &format!("Microsoft.Network/applicationGateways/{name}"));
    let child_reference = |collection: &str, name: &str| json!({"reference": {"armId": format!("{id}/{collection}/{name}")}});
    let map_sites = |build_manifest: &dyn Fn(&str, usize) -> Value| {
        Value::from_iter((1..=100).map(|index| build_manifest(&format!("site{index}"), index)))
    };
    Manifest::new("network.azure.com/v1api20220701", "ApplicationGateway", name).with_spec(json!({
        "location": LOCATION, "owner": {"name": GROUP_NAME},
        "sku": {"name": "Standard_v2", "tier": "Standard_v2", "capacity": 2},
        "frontendIPConfigurations": [{"name": "front", "privateIPAddress": "10.0.0.4"}],
        "frontendPorts": [{"name": "http", "port": 80}],
        "backendAddressPools": map_sites(&|site, index| json!({
            "name": site, "backendAddresses": [{"ipAddress": format!("10.0.1.{index}")}],
        })),
        "backendHttpSettingsCollection": map_sites(&|site, _| json!({
            "name": site, "port": 8080, "protocol": "Http", "requestTimeout": 30,
        })),
        "httpListeners": map_sites(&|site, _| json!({
            "name": site, "protocol": "Http", "hostName": format!("{site}.example.com"),
            "frontendIPConfiguration": child_reference("frontendIPConfigurations", "front"),
            "frontendPort": child_reference("frontendPorts", "http"),
        })),
        "requestRoutingRules": map_sites(&|site, index| json!({
            "name": site, "ruleType": "Basic", "priority": index,
            "httpListener": child_reference("httpListeners", site),
            "backendAddressPool": child_reference("backendAddressPools", site),
            "backendHttpSettings": child_reference("backendHttpSettingsCollection", site),
        })),
    }))
}

/// A Deployment that reads a ConfigMap. It has no pods, since there is no kubelet to run them.
pub fn deployment(name: &str, config_map: &str) -> Manifest {
    let container = json!({"name": "app", "image": "app:1", "envFrom": [{"configMapRef": {"name": config_map}}]});
    Manifest::new("apps/v1", "Deployment", name).with_spec(json!({
        "replicas": 0, "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}},
    }))
}
