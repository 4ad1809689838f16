//! The client: its limits, the sending of a request, and reads of one object.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::api::GetParams;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{OnceCell, Semaphore};

use crate::api_kind::{ObjectKey, get_request_builder};
use crate::decode::decode;
use crate::error::ClientError;
use crate::metadata::MetadataOnly;
use crate::tls::build_client;

/// The limits of a [`KubeClient`].
#[derive(Clone, Copy, Debug)]
pub struct ClientOptions {
    /// The timeout of each request. The wait for a free slot does not count.
    pub timeout: Duration,
    /// The number of objects in each page of a list.
    pub page_size: u32,
    /// The number of concurrent requests, shared by all clones of the client.
    pub max_in_flight: usize,
}

impl ClientOptions {
    /// For a controller. More concurrent requests gain nothing from a busy API server, and delay
    /// the watches of all its clients.
    pub const CONTROLLER: Self =
        Self { timeout: Duration::from_secs(30), page_size: 200, max_in_flight: 8 };

    /// For a command that runs once while a user waits.
    pub const CLI: Self =
        Self { timeout: Duration::from_secs(60), page_size: 500, max_in_flight: 16 };
}

/// Sends requests to the API server. Cheap to clone.
#[derive(Clone)]
pub struct KubeClient {
    client: kube::Client,
    options: ClientOptions,
    request_slots: Arc<Semaphore>,
    /// The GET requests that wait for a slot.
    queued_gets: Arc<Mutex<HashMap<ObjectKey, SharedResponse>>>,
}

/// An object's JSON, or `None` if it is absent, for all callers that asked before the GET was sent.
type SharedResponse = Arc<OnceCell<Option<String>>>;

impl KubeClient {
    /// Wraps `client`, with request slots that no other `KubeClient` shares.
    pub fn new(client: kube::Client, options: ClientOptions) -> Self {
        let request_slots = Arc::new(Semaphore::new(options.max_in_flight));
        Self { client, options, request_slots, queued_gets: Arc::default() }
    }

    /// Creates a client that trusts the same servers as kubectl. It sends no request.
    pub fn from_config(config: kube::Config, options: ClientOptions) -> Result<Self, ClientError> {
        Ok(Self::new(build_client(config)?, options))
    }

    /// The underlying client, for watches. It has none of this client's limits.
    pub fn raw(&self) -> &kube::Client {
        &self.client
    }

    /// The limits that the client was created with.
    pub fn options(&self) -> ClientOptions {
        self.options
    }

    /// The namespace of the kubeconfig's context, or of the pod.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Reads an object. Returns `None` if it is absent, or if no object can have that key.
    pub async fn get<T: DeserializeOwned>(
        &self,
        key: &ObjectKey,
    ) -> Result<Option<T>, ClientError> {
        self.get_json(key).await?.map(|json| decode(&json)).transpose()
    }

    /// Like [`Self::get`], but returns the undecoded JSON.
    ///
    /// Callers that wait for a slot to read the same object share one request. It is sent after all
    /// of them have called, so the response is as recent as that of a separate request.
    pub async fn get_json(&self, key: &ObjectKey) -> Result<Option<String>, ClientError> {
        if !key.is_addressable() {
            return Ok(None);
        }
        let response = self.queued_gets.lock().entry(key.clone()).or_default().clone();
        let send_get = async || {
            let _slot = self.request_slots.acquire().await;
            self.queued_gets.lock().remove(key);
            let request = get_request_builder(key).get(key.name(), &GetParams::default())?;
            ignore_not_found(self.run_with_timeout(self.client.request_text(request)).await)
        };
        response.get_or_try_init(send_get).await.cloned()
    }

    /// Like [`Self::get`], but requests and returns only the object's `metadata`.
    pub async fn get_metadata<M: DeserializeOwned>(
        &self,
        key: &ObjectKey,
    ) -> Result<Option<M>, ClientError> {
        if !key.is_addressable() {
            return Ok(None);
        }
        let request = get_request_builder(key).get_metadata(key.name(), &GetParams::default())?;
        let object = ignore_not_found(self.send::<MetadataOnly<M>>(request).await)?;
        Ok(object.map(|object| object.metadata))
    }

    /// Sends `request` and decodes the response.
    ///
    /// kube does not do the decoding, because it logs the whole of a response that it cannot decode.
    pub async fn send<T: DeserializeOwned>(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<T, ClientError> {
        decode(&self.send_for_json(request).await?)
    }

    pub(crate) async fn send_for_json(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<String, ClientError> {
        let _slot = self.request_slots.acquire().await;
        self.run_with_timeout(self.client.request_text(request)).await
    }

    pub(crate) async fn run_with_timeout<T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ClientError> {
        let timeout = self.options.timeout;
        let response = tokio::time::timeout(timeout, request).await;
        Ok(response.map_err(|_| ClientError::Timeout(timeout))??)
    }
}

/// Converts HTTP 404 to `None`.
pub(crate) fn ignore_not_found<T>(
    result: Result<T, ClientError>,
) -> Result<Option<T>, ClientError> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;
    use std::convert::Infallible;

    use kube::client::Body;

    use super::*;
    use crate::api_kind::ApiKind;
    use crate::mock_server::create_client;

    #[tokio::test]
    async fn concurrent_gets_share_a_request_only_until_it_is_sent() {
        let (request_sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
        let server = tower::service_fn(move |_: http::Request<Body>| {
            let (responder, response) = tokio::sync::oneshot::channel::<u8>();
            request_sender.send(responder).unwrap();
            async {
                let json = response.await.unwrap().to_string();
                Ok::<_, Infallible>(http::Response::new(Body::from(json.into_bytes())))
            }
        });
        let client = KubeClient::new(kube::Client::new(server, "n"), ClientOptions::CONTROLLER);
        let key = ApiKind::secrets().key("n", "a");
        let get_object = || Box::pin(client.get::<u8>(&key));
        let slot_count = client.options.max_in_flight as u32;
        let all_slots = client.request_slots.acquire_many(slot_count).await.unwrap();
        let (mut first, mut second) = (get_object(), get_object());
        assert!(
            futures::poll!(&mut first).is_pending() && futures::poll!(&mut second).is_pending()
        );
        drop(all_slots);
        let late = async {
            let first_responder = requests.recv().await.unwrap();
            let responses = async {
                requests.recv().await.unwrap().send(2).unwrap();
                first_responder.send(1).unwrap();
            };
            tokio::join!(get_object(), responses).0
        };
        let (first, second, late) = tokio::join!(first, second, late);
        assert_eq!([first, second, late].map(Result::unwrap), [Some(1), Some(1), Some(2)]);
    }

    #[tokio::test]
    async fn unsafe_name_segments_read_as_absent() {
        let client = create_client(|_| (200, "1".to_owned()));
        for (namespace, name) in [("n", ".."), ("n", "a/b"), ("n", ""), ("..", "a"), ("%2e", "a")] {
            let key = ApiKind::secrets().key(namespace, name);
            assert_eq!(client.get::<u8>(&key).await.unwrap(), None, "{key}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn request_without_a_response_times_out() {
        let server = tower::service_fn(|_: http::Request<Body>| {
            std::future::pending::<Result<http::Response<Body>, Infallible>>()
        });
        let client = KubeClient::new(kube::Client::new(server, "n"), ClientOptions::CLI);
        let result = client.get::<u8>(&ApiKind::secrets().key("n", "a")).await;
        assert_matches!(result, Err(ClientError::Timeout(timeout)) if timeout.as_secs() == 60);
    }
}
