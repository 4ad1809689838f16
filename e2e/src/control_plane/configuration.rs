//! The options of a control plane, and the configuration files that its servers read.

use std::path::Path;

use serde_json::{Value, json};

use crate::api_client::{ApiClient, ClientConfig};

/// The file from which another process reads the [`ClientConfig`].
pub(super) const CLIENT_CONFIG_FILE: &str = "client.json";

#[derive(Clone, Copy, Default)]
pub(crate) struct ControlPlaneOptions {
    /// Whether the audit log includes the body of each patch.
    pub audits_patch_bodies: bool,
    /// The environment of kube-apiserver.
    pub api_server_env: &'static [(&'static str, &'static str)],
}

/// Writes the certificates, tokens and policies into `directory`, and returns an admin client.
pub(super) fn write_configuration(
    directory: &Path,
    port: u16,
    options: ControlPlaneOptions,
) -> ApiClient {
    let tls = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).expect("a certificate");
    let client = ApiClient::new(ClientConfig {
        server: format!("https://127.0.0.1:{port}"),
        certificate: tls.cert.pem(),
        token: uuid::Uuid::new_v4().simple().to_string(),
    });
    let token = &client.config.token;
    for (file_name, contents) in [
        ("tls.crt", tls.cert.pem()),
        ("tls.key", tls.signing_key.serialize_pem()),
        ("tokens.csv", format!("{token},admin,admin,system:masters\n")),
        ("audit-policy.json", build_audit_policy(options).to_string()),
        ("kubeconfig", client.format_kubeconfig(token, "default")),
        (CLIENT_CONFIG_FILE, json!(client.config).to_string()),
    ] {
        std::fs::write(directory.join(file_name), contents).expect(file_name);
    }
    client
}

/// Audits only ServiceAccounts, which only the controllers use.
fn build_audit_policy(options: ControlPlaneOptions) -> Value {
    let user_groups = ["system:serviceaccounts"];
    let patch_level = if options.audits_patch_bodies { "Request" } else { "Metadata" };
    json!({
        "apiVersion": "audit.k8s.io/v1", "kind": "Policy",
        "omitStages": ["ResponseStarted"],
        "rules": [
            {"level": patch_level, "userGroups": user_groups, "verbs": ["patch"]},
            {"level": "Metadata", "userGroups": user_groups},
        ],
    })
}
