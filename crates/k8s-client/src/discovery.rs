//! Finds the kinds that the API server serves.

use crate::api_kind::ApiKind;
use crate::client::KubeClient;
use crate::error::ClientError;

impl KubeClient {
    /// Returns each served kind for which `filter(group, kind)` is true, at its preferred version.
    ///
    /// The core group is not included. The request needs no RBAC permission.
    pub async fn discover_kinds(
        &self,
        filter: impl Fn(&str, &str) -> bool,
    ) -> Result<Vec<ApiKind>, ClientError> {
        let discovery = self.run_with_timeout(self.raw().list_api_groups_aggregated()).await?;
        let mut kinds: Vec<ApiKind> = Vec::new();
        for group in discovery.items {
            let group_name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            let group_start = kinds.len();
            // The versions are in order of preference.
            for version in &group.versions {
                let version_name = version.version.as_deref().unwrap_or_default();
                for resource in &version.resources {
                    if let Some(response_kind) = &resource.response_kind
                        && let Some(kind) = &response_kind.kind
                        && let Some(plural) = &resource.resource
                        && filter(&group_name, kind)
                        && !kinds[group_start..].iter().any(|known| known.kind == *kind)
                    {
                        kinds.push(ApiKind::new(&group_name, version_name, kind, plural));
                    }
                }
            }
        }
        Ok(kinds)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::mock_server::create_client;

    #[tokio::test]
    async fn each_matching_kind_is_returned_once_at_its_preferred_version() {
        let client = create_client(|_| {
            let resource = |kind| json!({"resource": "things", "responseKind": {"kind": kind}});
            let versions = json!([
                {"version": "v2", "resources": [resource("A"), resource("Excluded")]},
                {"version": "v1", "resources": [resource("A"), resource("B")]},
            ]);
            (200, json!({"items": [{"metadata": {"name": "g"}, "versions": versions}]}).to_string())
        });
        let kinds = client.discover_kinds(|_, kind| kind != "Excluded").await.unwrap();
        let names = kinds.iter().map(|kind| format!("{} {}", kind.api_version, kind.kind));
        assert_eq!(Vec::from_iter(names), ["g/v2 A", "g/v1 B"]);
    }
}
