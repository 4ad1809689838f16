//! Writes, and the three polling styles of ARM's long-running operations.

use std::time::Duration;

use armature_api::status::{PollStyle, Poller};
use armature_api::{ArmId, ProvisioningState, RetryClass};
use azure_core::http::Method;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::client::{NO_FENCE, PreparedRequest};
use crate::cloud::Cloud;
use crate::response::Response;
use crate::{ArmError, Client, Fence, Request};

/// The `resource` metric label of polls, whose URLs contain no resource type.
pub(crate) const OPERATIONS_LABEL: &str = "operations";

/// The first response to a write that ARM accepted.
#[derive(Debug)]
pub enum InitialResponse {
    /// The write completed synchronously.
    Done {
        /// The HTTP status, which is 2xx.
        status: u16,
        /// The response body, or `Null` if it was empty. It can differ from a later GET's.
        body: Value,
    },
    /// The write started a long-running operation.
    Running {
        /// The argument for [`Client::poll`].
        poller: Poller,
        /// The delay that ARM requested before the first poll.
        retry_after: Option<Duration>,
    },
}

/// The result of one poll of a long-running operation.
#[derive(Debug)]
pub enum PollStatus {
    /// The operation has not reached a terminal state.
    Running {
        /// The poller for the next poll. ARM often re-signs its URL, but it need not be stored
        /// again: in all recorded traffic, the first URL stays valid until the operation ends.
        poller: Poller,
        /// The delay that ARM requested before the next poll.
        retry_after: Option<Duration>,
    },
    /// The operation succeeded. Send a GET for the resource's final state.
    Succeeded {
        /// The body of the last response, which may describe only the operation.
        body: Value,
    },
    /// The operation failed or was canceled, possibly after it changed the resource.
    Failed(ArmError),
    /// The operation can no longer be polled. Read the resource instead.
    Lost,
}

impl Client {
    /// Sends a write or an action once. A 404 is an error for every method, including DELETE.
    pub async fn send_request(
        &self,
        request: Request,
        fence: Fence<'_>,
    ) -> Result<InitialResponse, ArmError> {
        let (url, response) = self.submit_write(&request, fence).await?;
        parse_initial_response(self.cloud(), request.method, &url, &response)
    }

    /// Polls an operation once. An `Err` means that the poll failed, not the operation.
    pub async fn poll(&self, poller: &Poller) -> Result<PollStatus, ArmError> {
        let Some(url) = self.cloud().resolve_link(&poller.url) else { return Ok(PollStatus::Lost) };
        let request = if poller.style == PollStyle::Resource {
            let Some(id) = parse_resource_id(self.cloud(), &url) else {
                return Ok(PollStatus::Lost);
            };
            self.check_scope(&id)?;
            PreparedRequest::from_link(url, &id.resource_type())
        } else {
            PreparedRequest::from_link(url, OPERATIONS_LABEL)
        };
        match self.execute_request(request, NO_FENCE).await {
            Ok(response) => parse_poll_response(self.cloud(), poller, &response),
            Err(error) => map_poll_error(poller.style, error),
        }
    }

    /// Sends `request`, and returns its URL and its 2xx response. If a PUT fails because the
    /// resource provider is not registered, starts the registration.
    pub(crate) async fn submit_write(
        &self,
        request: &Request,
        fence: Fence<'_>,
    ) -> Result<(Url, Response), ArmError> {
        let prepared = self.prepare_request(request)?;
        let url = prepared.http.url().clone();
        let error = match self.execute_request(prepared, fence).await {
            Ok(response) => return Ok((url, response)),
            Err(error) => error,
        };
        Err(match (request.method, &request.target.scope) {
            (Method::Put, Some(id)) if error.is_missing_registration() => {
                let send_request = |request: Request| async move {
                    self.execute_request(self.prepare_request(&request)?, fence).await
                };
                let registrations = &self.shared.registrations;
                Box::pin(registrations.register_provider(self.principal(), id, error, send_request))
                    .await
            }
            // No change to the manifest fixes a DELETE. The cause is another resource, which is
            // often being deleted too.
            (Method::Delete, _) => error.with_max_retry_class(RetryClass::Slow),
            _ => error,
        })
    }
}

/// Interprets the 2xx `response` to a `method` request to `url`.
pub(crate) fn parse_initial_response(
    cloud: &Cloud,
    method: Method,
    url: &Url,
    response: &Response,
) -> Result<InitialResponse, ArmError> {
    let new_running = |style, url: Url| InitialResponse::Running {
        poller: Poller { style, url: url.into() },
        retry_after: response.retry_after(),
    };
    // A link to another host is ignored, and the resource itself is polled instead.
    if let Some(link) = resolve_link_header(cloud, response, "azure-asyncoperation") {
        return Ok(new_running(PollStyle::AsyncOperation, link));
    }
    // With any status other than 202, `Location` is only the URL of the new resource.
    let is_accepted = response.status == 202;
    if is_accepted && let Some(link) = resolve_link_header(cloud, response, "location") {
        return Ok(new_running(PollStyle::Location, link));
    }
    let new_done = |body| InitialResponse::Done { status: response.status, body };
    match method {
        Method::Post => Ok(new_done(response.parse_json()?)),
        _ if is_accepted => Ok(new_running(PollStyle::Resource, url.clone())),
        Method::Delete => Ok(new_done(response.parse_json().unwrap_or_default())),
        _ => {
            let body = response.parse_json()?;
            match ProvisioningState::from_body(&body) {
                ProvisioningState::Succeeded => Ok(new_done(body)),
                ProvisioningState::NonTerminal(_) => {
                    Ok(new_running(PollStyle::Resource, url.clone()))
                }
                ProvisioningState::Failed(state) => {
                    Err(ArmError::from_failed_state(response, &body, state))
                }
            }
        }
    }
}

/// Returns the URL in the header `name`, if it has the origin of the ARM endpoint.
pub(crate) fn resolve_link_header(
    cloud: &Cloud,
    response: &Response,
    name: &'static str,
) -> Option<Url> {
    cloud.resolve_link(response.header(name)?)
}

/// Interprets the 2xx `response` to a poll.
fn parse_poll_response(
    cloud: &Cloud,
    poller: &Poller,
    response: &Response,
) -> Result<PollStatus, ArmError> {
    let new_running = |next_url: Option<Url>| {
        let url = next_url.map_or_else(|| poller.url.clone(), String::from);
        let poller = Poller { style: poller.style, url };
        PollStatus::Running { poller, retry_after: response.retry_after() }
    };
    if poller.style == PollStyle::Location && response.status == 202 {
        return Ok(new_running(resolve_link_header(cloud, response, "location")));
    }
    let body = response.parse_json()?;
    let new_failed =
        |state| PollStatus::Failed(ArmError::from_failed_state(response, &body, state));
    let status = body["status"].as_str().unwrap_or_default();
    let has_failed = ProvisioningState::is_failure(status);
    Ok(match poller.style {
        PollStyle::AsyncOperation if has_failed => new_failed(status),
        PollStyle::AsyncOperation if status.eq_ignore_ascii_case("Succeeded") => {
            PollStatus::Succeeded { body }
        }
        PollStyle::AsyncOperation if status.is_empty() && response.status != 202 => {
            PollStatus::Lost
        }
        PollStyle::AsyncOperation => new_running(None),
        PollStyle::Location if has_failed && body["error"].is_object() => new_failed(status),
        style => match ProvisioningState::from_body(&body) {
            ProvisioningState::Failed(state) => new_failed(state),
            ProvisioningState::NonTerminal(_) if style == PollStyle::Resource => new_running(None),
            _ => PollStatus::Succeeded { body },
        },
    })
}

/// Decides whether the `error` of a poll describes the operation (`Ok`) or only the poll (`Err`).
fn map_poll_error(style: PollStyle, error: ArmError) -> Result<PollStatus, ArmError> {
    match (error.status(), style) {
        (Some(404 | 410), _) => Ok(PollStatus::Lost),
        (None | Some(401 | 408 | 429 | 500..), _) | (_, PollStyle::Resource) => Err(error),
        // Most operation URLs have subscription scope, which a role on a resource group cannot read.
        _ if error.code() == "AuthorizationFailed" => Ok(PollStatus::Lost),
        // A `Location` URL returns the response that a synchronous write would have returned.
        (Some(400..), PollStyle::Location) => {
            Ok(PollStatus::Failed(error.into_operation_failure()))
        }
        _ => Ok(PollStatus::Lost),
    }
}

fn parse_resource_id(cloud: &Cloud, url: &Url) -> Option<ArmId> {
    let path = url.path().strip_prefix(cloud.endpoint.path().trim_end_matches('/'))?;
    percent_decode_str(path).decode_utf8().ok()?.parse().ok()
}
