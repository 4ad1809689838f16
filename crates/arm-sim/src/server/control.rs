//! The HTTP control API under `/_sim/`, which exposes the methods of [`Sim`](crate::Sim) to users
//! of the binary.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{delete, get, post, put},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Credential, Error, Fault, Match, Quirk, Request, Settings, cloud::OperationFailure,
    state::SharedState,
};

type StateExtractor = State<Arc<SharedState>>;

pub fn build_router() -> Router<Arc<SharedState>> {
    Router::new()
        .route("/health", get(async || "ok"))
        .route("/settings", get(get_settings).patch(update_settings))
        .route("/totals", get(get_totals))
        .route("/requests", post(list_requests))
        .route("/wait", post(wait_for_request))
        .route("/ids", post(list_ids))
        .route(
            "/resources/{*id}",
            get(get_resource).put(seed_resource).patch(edit_resource).delete(remove_resource),
        )
        .route("/rotate-keys/{*id}", post(rotate_keys))
        .route(
            "/faults",
            post(inject_fault)
                .delete(async |shared: StateExtractor| shared.update(|state| state.clear_faults())),
        )
        .route("/faults/{number}", get(get_fault).delete(clear_fault))
        .route("/faults/{number}/fail", post(fail_held_operations))
        .route(
            "/quirks",
            post(add_quirk).delete(async |shared: StateExtractor| {
                shared.update(|state| state.cloud.clear_quirks())
            }),
        )
        .route("/clients/{client}", put(register_client).delete(revoke_client))
        .route(
            "/tokens",
            delete(async |shared: StateExtractor| {
                shared.update(|state| state.entra.expire_tokens())
            }),
        )
        .fallback(async || (StatusCode::NOT_FOUND, "no such route under /_sim/"))
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::TimedOut { .. } => StatusCode::REQUEST_TIMEOUT,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, self.to_string()).into_response()
    }
}

async fn get_settings(shared: StateExtractor) -> Json<Settings> {
    Json(shared.lock().cloud.settings.clone())
}

async fn update_settings(
    shared: StateExtractor,
    Json(changes): Json<serde_json::Map<String, Value>>,
) -> Response {
    shared.update(|state| {
        let mut settings = json!(state.cloud.settings);
        // Not a JSON merge patch, where null would restore the default instead of disabling the
        // setting.
        settings.as_object_mut().into_iter().for_each(|settings| settings.extend(changes.clone()));
        match serde_json::from_value(settings) {
            Ok(settings) => {
                state.cloud.settings = settings;
                Json(&state.cloud.settings).into_response()
            }
            Err(error) => (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()).into_response(),
        }
    })
}

async fn get_totals(shared: StateExtractor) -> Json<Value> {
    let state = shared.lock();
    Json(json!({"requests": state.log.request_count, "writes": state.log.write_count}))
}

async fn list_requests(shared: StateExtractor, Json(matcher): Json<Match>) -> Json<Vec<Request>> {
    Json(shared.lock().log.find_matching(&matcher).cloned().collect())
}

async fn wait_for_request(
    shared: StateExtractor,
    Json(matcher): Json<Match>,
) -> Result<Json<Request>, Error> {
    shared.wait_for_request(&matcher).await.map(Json)
}

async fn list_ids(shared: StateExtractor, Json(matcher): Json<Match>) -> Json<Vec<String>> {
    Json(shared.lock().cloud.ids(&matcher))
}

async fn get_resource(
    shared: StateExtractor,
    Path(id): Path<String>,
) -> Result<Json<Value>, Error> {
    shared.lock().cloud.resource(&id).map(Json).ok_or(Error::NotFound(id))
}

async fn seed_resource(
    shared: StateExtractor,
    Path(id): Path<String>,
    Json(body): Json<Value>,
) -> Result<Json<Value>, Error> {
    shared.update(|state| state.cloud.seed(&id, body)).map(Json)
}

async fn edit_resource(
    shared: StateExtractor,
    Path(id): Path<String>,
    Json(patch): Json<Value>,
) -> Result<(), Error> {
    shared.update(|state| state.cloud.edit(&id, patch))
}

async fn remove_resource(shared: StateExtractor, Path(id): Path<String>) -> Result<(), Error> {
    shared.update(|state| state.cloud.remove(&id)).ok_or(Error::NotFound(id))
}

async fn rotate_keys(shared: StateExtractor, Path(id): Path<String>) -> Result<(), Error> {
    shared.update(|state| state.cloud.rotate_keys(&id))
}

async fn inject_fault(shared: StateExtractor, Json(fault): Json<Fault>) -> Json<Value> {
    Json(json!({"number": shared.update(|state| state.faults.add(fault))}))
}

async fn get_fault(shared: StateExtractor, Path(number): Path<u64>) -> Result<Json<Value>, Error> {
    let state = shared.lock();
    let hit_count = state
        .faults
        .get_hit_count(number)
        .ok_or_else(|| Error::NotFound(format!("fault {number}")))?;
    Ok(Json(json!({"hits": hit_count, "held": state.cloud.count_held_operations(number)})))
}

async fn clear_fault(shared: StateExtractor, Path(number): Path<u64>) {
    shared.update(|state| state.clear_fault(number, None));
}

async fn fail_held_operations(
    shared: StateExtractor,
    Path(number): Path<u64>,
    Json(failure): Json<OperationFailure>,
) {
    shared.update(|state| state.clear_fault(number, Some(&failure)));
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AddQuirkRequest {
    #[serde(rename = "match", default)]
    matcher: Match,
    quirk: Quirk,
}

async fn add_quirk(shared: StateExtractor, Json(body): Json<AddQuirkRequest>) {
    shared.update(|state| state.cloud.add_quirk(body.matcher, body.quirk));
}

async fn register_client(
    shared: StateExtractor,
    Path(client): Path<String>,
    Json(credential): Json<Credential>,
) {
    shared.update(|state| state.entra.register_client(&client, credential));
}

async fn revoke_client(shared: StateExtractor, Path(client): Path<String>) {
    shared.update(|state| state.entra.revoke_client(&client));
}
