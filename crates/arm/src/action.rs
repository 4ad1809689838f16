//! Runs a POST action to completion, including its polling and its pagination.

use std::time::Duration;

use armature_api::status::{PollStyle, Poller};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::client::{NO_FENCE, PreparedRequest};
use crate::operation::{OPERATIONS_LABEL, parse_initial_response, resolve_link_header};
use crate::pagination::get_next_link;
use crate::response::Response;
use crate::{ArmError, Client, Fence, InitialResponse, PollStatus, Request};

const ACTION_TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(2);

impl Client {
    /// Runs an action to completion, polling for up to five minutes, and returns its result. If
    /// the result is paginated, its `value` has the items of all pages.
    pub async fn run_action(&self, request: Request, fence: Fence<'_>) -> Result<Value, ArmError> {
        let (url, response) = self.submit_write(&request, fence).await?;
        let initial = parse_initial_response(self.cloud(), request.method, &url, &response)?;
        let result = async {
            let body = self.fetch_action_result(initial, &response).await?;
            if get_next_link(&body).is_none() {
                return Ok(body);
            }
            let items = self.collect_pages(body, &request.target.resource_type()).await?;
            Ok(Value::from_iter([("value", items)]))
        };
        result.await.map_err(ArmError::into_operation_failure)
    }

    /// Returns the first page of an action's result. `initial` was parsed from `response`.
    async fn fetch_action_result(
        &self,
        initial: InitialResponse,
        response: &Response,
    ) -> Result<Value, ArmError> {
        let (poller, retry_after) = match initial {
            InitialResponse::Done { body, .. } => return Ok(body),
            InitialResponse::Running { poller, retry_after } => (poller, retry_after),
        };
        // `Azure-AsyncOperation` reports only the status. The result is at the `Location` URL.
        let result_url = resolve_link_header(self.cloud(), response, "location")
            .filter(|_| poller.style == PollStyle::AsyncOperation);
        let last_body = self.poll_until_done(poller, retry_after).await?;
        let Some(url) = result_url else { return Ok(last_body) };
        let request = PreparedRequest::from_link(url, OPERATIONS_LABEL);
        Ok(self.execute_request(request, NO_FENCE).await?.parse_json()?)
    }

    /// Returns the body of the last poll. `delay` is the time to wait before the first.
    async fn poll_until_done(
        &self,
        mut poller: Poller,
        mut delay: Option<Duration>,
    ) -> Result<Value, ArmError> {
        let deadline = Instant::now() + ACTION_TIMEOUT;
        while Instant::now() < deadline {
            let next_poll_at = Instant::now() + delay.unwrap_or(DEFAULT_POLL_INTERVAL);
            sleep_until(next_poll_at.min(deadline)).await;
            match self.poll(&poller).await {
                Ok(PollStatus::Running { poller: next_poller, retry_after }) => {
                    poller = next_poller;
                    delay = retry_after;
                }
                Ok(PollStatus::Succeeded { body }) => return Ok(body),
                Ok(PollStatus::Failed(error)) => return Err(error),
                Ok(PollStatus::Lost) => {
                    return Err(ArmError::new_invalid_response("has no status for the action"));
                }
                Err(error) => delay = error.retry_after(),
            }
        }
        Err(ArmError::new_no_response(format!("the action did not end within {ACTION_TIMEOUT:?}")))
    }
}
