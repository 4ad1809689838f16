//! Paged lists.

use futures::{StreamExt, TryStreamExt, stream};
use kube::api::ListParams;
use kube::core::{ListMeta, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::api_kind::{ApiKind, ObjectKey};
use crate::client::{KubeClient, ignore_not_found};
use crate::decode::{decode, decode_with_report};
use crate::error::{ClientError, ListError};
use crate::metadata::MetadataOnly;

/// The objects of one or more lists.
#[derive(Debug)]
pub struct ObjectList<T> {
    /// Every object, in the API server's order.
    pub items: Vec<T>,
    /// The keys of the `items` that were nested too deeply, and that [`decode`] has truncated.
    pub truncated: Vec<ObjectKey>,
}

impl<T> Default for ObjectList<T> {
    fn default() -> Self {
        Self { items: Vec::new(), truncated: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Option<Vec<T>>,
}

impl<T: DeserializeOwned> ObjectList<T> {
    /// Appends the objects in the page `json`, and returns the page's metadata.
    fn append_page(&mut self, kind: &ApiKind, json: &str) -> Result<ListMeta, ClientError> {
        if let Ok(page) = serde_json::from_str::<Page<T>>(json) {
            self.items.extend(page.items.into_iter().flatten());
            return Ok(page.metadata);
        }
        // A `RawValue` has no depth limit, so the objects can be decoded one by one.
        let page: Page<Box<RawValue>> = decode(json)?;
        for item in page.items.into_iter().flatten() {
            let decoded = decode_with_report(item.get())?;
            if decoded.is_truncated {
                let metadata = decode::<MetadataOnly>(item.get())?.metadata;
                self.truncated.push(kind.key(&metadata.namespace, &metadata.name));
            }
            self.items.push(decoded.value);
        }
        Ok(page.metadata)
    }
}

/// [`Request::list`] or [`Request::list_metadata`].
type BuildListRequest =
    fn(&Request, &ListParams) -> Result<http::Request<Vec<u8>>, kube::core::request::Error>;

impl KubeClient {
    /// Lists the objects of `kind` in `namespace` that match `label_selector`.
    ///
    /// An empty `namespace` means all namespaces, and an empty `label_selector` all objects.
    pub async fn list<T: DeserializeOwned>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        label_selector: &str,
    ) -> Result<Vec<T>, ClientError> {
        Ok(self.list_with_report(kind, namespace, label_selector).await?.items)
    }

    /// Like [`Self::list`], but also reports which objects were nested too deeply.
    pub async fn list_with_report<T: DeserializeOwned>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        label_selector: &str,
    ) -> Result<ObjectList<T>, ClientError> {
        self.list_pages(kind, namespace, label_selector, Request::list).await
    }

    /// Like [`Self::list`], but requests and returns only each object's `metadata`.
    pub async fn list_metadata<M: DeserializeOwned>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        label_selector: &str,
    ) -> Result<Vec<M>, ClientError> {
        let list: ObjectList<MetadataOnly<M>> =
            self.list_pages(kind, namespace, label_selector, Request::list_metadata).await?;
        Ok(list.items.into_iter().map(|object| object.metadata).collect())
    }

    /// Lists each of `kinds` in each of `namespaces` concurrently, or cluster-wide if there are no
    /// `namespaces`. The result is ordered by namespace, then by kind.
    ///
    /// A kind that gives HTTP 404 counts as empty: its CRD is being installed or deleted.
    pub async fn list_kinds<T: DeserializeOwned>(
        &self,
        kinds: &[ApiKind],
        namespaces: &[&str],
        label_selector: &str,
    ) -> Result<ObjectList<T>, ListError> {
        let namespaces = if namespaces.is_empty() { &[""] } else { namespaces };
        let list_kind = async |kind: &ApiKind, namespace: &str| {
            ignore_not_found(self.list_with_report(kind, namespace, label_selector).await)
                .map(Option::unwrap_or_default)
                .map_err(|source| ListError { kind: kind.clone(), source })
        };
        let requests = namespaces
            .iter()
            .flat_map(|namespace| kinds.iter().map(move |kind| list_kind(kind, namespace)));
        let mut lists = stream::iter(requests).buffered(self.options().max_in_flight);
        let mut combined = ObjectList::default();
        while let Some(list) = lists.try_next().await? {
            combined.items.extend(list.items);
            combined.truncated.extend(list.truncated);
        }
        Ok(combined)
    }

    async fn list_pages<T: DeserializeOwned>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        label_selector: &str,
        build_request: BuildListRequest,
    ) -> Result<ObjectList<T>, ClientError> {
        if !namespace.is_empty() && !is_valid_namespace(namespace) {
            return Err(ClientError::InvalidNamespace(namespace.to_owned()));
        }
        let request_builder = kind.request_builder(namespace);
        let mut params =
            ListParams::default().labels(label_selector).limit(self.options().page_size);
        let mut list = ObjectList::default();
        loop {
            let json = self.send_for_json(build_request(&request_builder, &params)?).await?;
            let metadata = list.append_page(kind, &json)?;
            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(list);
            }
        }
    }
}

/// Whether `name` has only characters that are safe in one URL segment, as every namespace has.
fn is_valid_namespace(name: &str) -> bool {
    name.starts_with(|character: char| character.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use serde_json::Value;

    use super::*;
    use crate::mock_server::create_client;

    fn format_object(name: &str, depth: usize) -> String {
        let spec = format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
        format!(r#"{{"metadata": {{"namespace": "n", "name": "{name}"}}, "spec": {spec}}}"#)
    }

    /// Serves two pages of Secrets, forbids Namespaces, and has no other kind.
    fn respond(uri: &str) -> (u16, String) {
        let (token, items) = match uri {
            _ if uri.starts_with("/api/v1/namespaces?") => return (403, String::new()),
            _ if !uri.contains("/secrets?") => return (404, String::new()),
            _ if uri.contains("continue=next") => ("", format_object("last", 1)),
            _ => ("next", [format_object("first", 1), format_object("deep", 200)].join(",")),
        };
        assert!(uri.contains("labelSelector=app"), "{uri}");
        (200, format!(r#"{{"metadata": {{"continue": "{token}"}}, "items": [{items}]}}"#))
    }

    #[tokio::test]
    async fn object_nested_200_levels_is_listed_and_reported() {
        let kinds = [ApiKind::config_maps().clone(), ApiKind::secrets().clone()];
        let list = create_client(respond).list_kinds::<Value>(&kinds, &[], "app").await.unwrap();
        let names = Vec::from_iter(list.items.iter().map(|item| &item["metadata"]["name"]));
        assert_eq!(names, ["first", "deep", "last"]);
        assert_eq!(list.truncated, [ApiKind::secrets().key("n", "deep")]);
        assert_eq!(list.items[0]["spec"]["a"], 1);
        assert!(list.items[1].to_string().contains("nested too deeply"));
    }

    #[tokio::test]
    async fn failed_list_names_its_kind() {
        let kinds = [ApiKind::namespaces().clone()];
        let error = create_client(respond).list_kinds::<Value>(&kinds, &[], "").await.unwrap_err();
        assert_eq!(error.to_string(), "cannot list namespaces");
        assert!(error.source.is_forbidden());
    }

    #[tokio::test]
    async fn invalid_namespace_is_rejected() {
        for namespace in ["..", "a/b", "a?b"] {
            let client = create_client(respond);
            let result = client.list::<Value>(ApiKind::secrets(), namespace, "app").await;
            assert_matches!(result, Err(ClientError::InvalidNamespace(_)));
        }
    }
}
