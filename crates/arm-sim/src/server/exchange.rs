//! The request pipeline: logging, faults, authentication, throttling, and then the ARM or token
//! handler.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension, Json,
    body::Bytes,
    extract,
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri},
    response::{Html, IntoResponse, Response},
};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Outcome, Request,
    cloud::OperationFaults,
    entra::{self, TokenRequest},
    faults::{Effect, FaultHit},
    id::ResourceId,
    message::{HandlerResult, HttpRequest, HttpResponse},
    state::{SharedState, State},
};

/// A response extension that tells the server to close the connection instead of responding.
#[derive(Clone)]
pub struct DropConnection;

pub async fn handle_request(
    extract::State(shared): extract::State<Arc<SharedState>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let request = parse_request(method, &uri, headers, &body);
    let response = match entra::get_discovery_document(&request) {
        Some(document) => Some(document),
        // Spawned as a separate task, because ARM completes a request even if the client
        // disconnects.
        None => tokio::spawn(process_request(shared, request, uri)).await.ok().flatten(),
    };
    response.map_or_else(|| Extension(DropConnection).into_response(), build_axum_response)
}

/// Returns `None` if the connection must be closed without a response.
async fn process_request(
    shared: Arc<SharedState>,
    mut request: HttpRequest,
    uri: Uri,
) -> Option<HttpResponse> {
    let token_request = TokenRequest::from_request(&request);
    let (log_entry, hits, latency) = shared.update(|state| {
        let log_entry = build_log_entry(state, &request, &uri, token_request.as_ref());
        state.log.record_start(log_entry.clone(), state.cloud.settings.log_capacity);
        let hits = state.faults.match_request(&log_entry);
        (log_entry, hits, state.cloud.settings.latency_millis)
    });
    if token_request.is_none() {
        sleep_millis(latency).await;
    }
    for hit in &hits {
        match &hit.effect {
            Effect::DelayMillis(millis) => sleep_millis(*millis).await,
            Effect::Hang | Effect::Stall => {
                shared
                    .wait_until_some(|| (!shared.lock().faults.is_active(hit.fault)).then_some(()))
                    .await
            }
            Effect::Origin(origin) => request.origin = origin.trim_end_matches('/').into(),
            _ => {}
        }
    }
    shared.update(|state| {
        let (response, outcome) =
            execute_request(state, &request, &log_entry, token_request.as_ref(), &hits);
        state.log.record_end(
            log_entry.sequence,
            response.as_ref().map(|response| response.status),
            outcome,
        );
        response
    })
}

fn execute_request(
    state: &mut State,
    request: &HttpRequest,
    log_entry: &Request,
    token_request: Option<&TokenRequest>,
    hits: &[FaultHit],
) -> (Option<HttpResponse>, Option<Outcome>) {
    if hits.iter().any(|hit| matches!(hit.effect, Effect::Hang)) {
        return (None, None);
    }
    state.cloud.outcome = Outcome::default();
    let result =
        match (hits.iter().find_map(|hit| hit.effect.build_response(&request.body)), token_request)
        {
            (Some(injected_response), _) => Err(injected_response),
            (None, Some(token_request)) => {
                state.entra.handle_token_request(token_request, &state.cloud.settings)
            }
            (None, None) => execute_arm_request(state, request, log_entry, hits),
        };
    let outcome = result.is_ok().then(|| std::mem::take(&mut state.cloud.outcome));
    let (Ok(mut response) | Err(mut response)) = result;
    for hit in hits {
        hit.effect.run_post_action(&mut state.cloud);
        response.headers.extend(hit.headers.clone());
    }
    let drops_reply = hits.iter().any(|hit| matches!(hit.effect, Effect::DropReply));
    ((!drops_reply).then_some(response), outcome)
}

fn execute_arm_request(
    state: &mut State,
    request: &HttpRequest,
    log_entry: &Request,
    hits: &[FaultHit],
) -> HandlerResult {
    state.entra.authenticate(request)?;
    let now = Instant::now();
    let rate_limit_header = state
        .cloud
        .settings
        .throttle
        .map(|limits| state.rate_limiter.acquire_token(&limits, log_entry, now))
        .transpose()?;
    let mut operation_faults = OperationFaults::default();
    for hit in hits {
        match &hit.effect {
            // The hold may have been released while this request was delayed.
            Effect::Hold if state.faults.is_active(hit.fault) => {
                operation_faults.hold_fault = Some(hit.fault)
            }
            Effect::FailOperation(failure) => operation_faults.failure = Some(failure.clone()),
            _ => {}
        }
    }
    state.cloud.complete_due_operations(now);
    state.cloud.outcome.fails = operation_faults.failure.is_some();
    let mut result = state.cloud.handle_request(request, operation_faults);
    let (Ok(response) | Err(response)) = &mut result;
    response.headers.extend(rate_limit_header);
    result
}

async fn sleep_millis(millis: u32) {
    if millis > 0 {
        tokio::time::sleep(Duration::from_millis(millis.into())).await;
    }
}

fn parse_request(method: Method, uri: &Uri, headers: HeaderMap, body: &[u8]) -> HttpRequest {
    let host = headers.get("host").and_then(|host| host.to_str().ok()).unwrap_or("localhost");
    HttpRequest {
        method,
        path: percent_encoding::percent_decode_str(uri.path()).decode_utf8_lossy().into(),
        raw_path: uri.path().into(),
        query: url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
            .into_owned()
            .collect(),
        body: match body {
            [] => Value::Null,
            _ => serde_json::from_slice(body)
                .unwrap_or_else(|_| String::from_utf8_lossy(body).into()),
        },
        origin: format!("https://{host}"),
        headers,
    }
}

fn build_log_entry(
    state: &State,
    request: &HttpRequest,
    uri: &Uri,
    token_request: Option<&TokenRequest>,
) -> Request {
    let target = match request.path.rsplit_once('/') {
        Some((resource, _action)) if request.method == Method::POST => resource,
        _ => &request.path,
    };
    Request {
        sequence: state.log.request_count + 1,
        method: request.method.to_string(),
        path: request.path.clone(),
        uri: uri.to_string(),
        api_version: request.get_query_parameter("api-version").map(Into::into),
        arm_type: ResourceId::parse(target).map(|id| id.arm_type),
        client: token_request.map_or_else(
            || state.entra.get_client_id(request),
            |token_request| token_request.client.clone(),
        ),
        user_agent: request.get_header("user-agent").map(Into::into),
        for_token: token_request.is_some(),
        if_match: request.get_header("if-match").map(Into::into),
        if_none_match: request.get_header("if-none-match").map(Into::into),
        body: token_request.map_or_else(|| request.body.clone(), TokenRequest::to_log_body),
        status: None,
        outcome: None,
        started: Timestamp::now(),
        ended: None,
    }
}

fn build_axum_response(response: HttpResponse) -> Response {
    let mut axum_response = match response.body {
        Value::Null => ().into_response(),
        Value::String(text) => Html(text).into_response(),
        body => Json(body).into_response(),
    };
    *axum_response.status_mut() =
        StatusCode::from_u16(response.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let request_id = ("x-ms-request-id".to_owned(), uuid::Uuid::new_v4().to_string());
    for (name, value) in [request_id].into_iter().chain(response.headers) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            axum_response.headers_mut().insert(name, value);
        }
    }
    axum_response
}
