//! Reads, modifies and waits for one Kubernetes object.

use std::fmt;
use std::sync::Arc;

use armature_api::{Condition, ConditionType, Object};
use base64::prelude::*;
use serde_json::{Value, json};

use crate::api_client::{ApiClient, ApiError, parse_object};
use crate::plan_verifier::PlanVerifier;
use crate::yaml::{expect_str, format_objects};

/// A reference to an object, which need not exist. The `wait_*` methods use a watch.
#[derive(Clone)]
pub struct ObjectHandle {
    pub(crate) client: ApiClient,
    pub(crate) collection_path: String,
    pub(crate) plan_verifier: Option<Arc<PlanVerifier>>,
    /// The Kubernetes kind, such as `ResourceGroup`.
    pub kind: String,
    /// The namespace through which the handle was created, even for a cluster-scoped object.
    pub namespace: String,
    /// The object's `metadata.name`.
    pub name: String,
}

impl fmt::Debug for ObjectHandle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.kind, self.name)
    }
}

impl ObjectHandle {
    /// The object's path on the API server.
    pub fn path(&self) -> String {
        format!("{}/{}", self.collection_path, self.name)
    }

    /// Returns the object, or `None` if it does not exist.
    #[track_caller]
    pub fn try_get(&self) -> Option<Value> {
        match self.client.get(&self.path()) {
            Err(ApiError { code: 404, .. }) => None,
            result => Some(self.expect_success(result)),
        }
    }

    /// Returns the object, and panics if it does not exist.
    #[track_caller]
    pub fn get(&self) -> Value {
        self.expect_success(self.client.get(&self.path()))
    }

    /// Returns the object as the type that the controllers use, with its conditions and status blocks.
    #[track_caller]
    pub fn get_object(&self) -> Object {
        parse_object(&self.get())
    }

    /// Returns `status.id`.
    #[track_caller]
    pub fn get_arm_id(&self) -> String {
        expect_str(&self.get()["status"]["id"]).to_owned()
    }

    /// Sends a JSON merge patch, and panics if the API server rejects it.
    #[track_caller]
    pub fn patch(&self, patch: Value) -> &Self {
        self.expect_success(self.try_patch(patch));
        self
    }

    /// Sends a JSON merge patch with strict field validation.
    #[track_caller]
    pub fn try_patch(&self, patch: Value) -> Result<Value, ApiError> {
        let send_patch = || self.send_patch(&patch);
        match &self.plan_verifier {
            Some(verifier) => {
                verifier.verify_patch(&self.namespace, &[self.path()], &patch, send_patch)
            }
            None => send_patch(),
        }
    }

    /// Sends a JSON merge patch of `status`, in place of a controller that is not running.
    #[track_caller]
    pub fn patch_status(&self, status: Value) -> &Self {
        let path = format!("{}/status", self.path());
        self.expect_success(self.client.merge_patch(&path, &json!({"status": status})));
        self
    }

    /// Sets one annotation.
    #[track_caller]
    pub fn annotate(&self, key: &str, value: &str) -> &Self {
        self.patch(json!({"metadata": {"annotations": {key: value}}}))
    }

    /// Sets one label.
    #[track_caller]
    pub fn label(&self, key: &str, value: &str) -> &Self {
        self.patch(json!({"metadata": {"labels": {key: value}}}))
    }

    /// Requests deletion. The object may still exist afterwards: see
    /// [`wait_until_deleted`](Self::wait_until_deleted).
    #[track_caller]
    pub fn delete(&self) -> &Self {
        let path = self.path();
        let send_delete = || self.client.delete(&path);
        self.expect_success(match &self.plan_verifier {
            Some(verifier) => verifier.verify_delete(&self.namespace, &path, send_delete),
            None => send_delete(),
        });
        self
    }

    /// Waits until the object exists and `predicate` accepts it, and returns that state.
    #[track_caller]
    pub fn wait_until(
        &self,
        description: &str,
        mut predicate: impl FnMut(&Value) -> bool,
    ) -> Value {
        self.watch_until_some(description, |object| {
            object.filter(|object| predicate(object)).cloned()
        })
    }

    /// Waits until `Ready` is true for the current generation, and returns the object.
    #[track_caller]
    pub fn wait_until_ready(&self) -> Value {
        self.wait_until("Ready", |object| {
            find_current_condition(object, "Ready").is_some_and(|ready| ready.is_true())
        })
    }

    /// Waits until the condition `condition_type` is true for the current generation.
    #[track_caller]
    pub fn wait_for_condition(&self, condition_type: &str) -> Condition {
        self.watch_until_some(condition_type, |object| {
            find_current_condition(object?, condition_type).filter(Condition::is_true)
        })
    }

    /// Waits until the condition `condition_type` has `reason` for the current generation.
    #[track_caller]
    pub fn wait_for_reason(&self, condition_type: &str, reason: &str) -> Condition {
        self.watch_until_some(&format!("{condition_type} with reason {reason}"), |object| {
            find_current_condition(object?, condition_type)
                .filter(|condition| condition.reason.as_str() == reason)
        })
    }

    /// Waits until the object does not exist.
    #[track_caller]
    pub fn wait_until_deleted(&self) {
        self.watch_until_some("deletion", |object| object.is_none().then_some(()));
    }

    /// Waits until a ConfigMap or Secret has `key`, and returns its decoded value.
    #[track_caller]
    pub fn wait_for_key(&self, key: &str) -> String {
        self.watch_until_some(&format!("the key {key}"), |object| self.decode_value(object?, key))
    }

    /// Waits until `key` of a ConfigMap or Secret equals `expected`, and returns the object.
    #[track_caller]
    pub fn wait_for_key_value(&self, key: &str, expected: &str) -> Value {
        self.wait_until(&format!("{key} to be {expected:?}"), |object| {
            self.decode_value(object, key).as_deref() == Some(expected)
        })
    }

    /// Returns the Events about this object.
    pub fn list_events(&self) -> Vec<Value> {
        self.client.list(&format!("{}?fieldSelector={}", self.events_path(), self.event_selector()))
    }

    /// Waits for an Event with `reason` about this object, and returns it. Its text is in `message`.
    #[track_caller]
    pub fn wait_for_event(&self, reason: &str) -> Value {
        let find_event =
            |events: &[Value]| events.iter().find(|event| event["reason"] == reason).cloned();
        match self.client.watch_until_some(&self.events_path(), &self.event_selector(), find_event)
        {
            Ok(event) => event,
            Err(events) => panic!(
                "{self:?}: timed out waiting for a {reason} event. Events:\n{}",
                format_objects(events)
            ),
        }
    }

    /// Sends a JSON merge patch without plan verification.
    pub(crate) fn send_patch(&self, patch: &Value) -> Result<Value, ApiError> {
        self.client.merge_patch(&format!("{}?fieldValidation=Strict", self.path()), patch)
    }

    fn events_path(&self) -> String {
        format!("/api/v1/namespaces/{}/events", self.namespace)
    }

    fn event_selector(&self) -> String {
        format!("involvedObject.kind={},involvedObject.name={}", self.kind, self.name)
    }

    fn decode_value(&self, object: &Value, key: &str) -> Option<String> {
        let value = object["data"][key].as_str()?;
        match self.kind.as_str() {
            "Secret" => Some(String::from_utf8_lossy_owned(BASE64_STANDARD.decode(value).ok()?)),
            _ => Some(value.to_owned()),
        }
    }

    #[track_caller]
    fn watch_until_some<T>(
        &self,
        description: &str,
        mut check: impl FnMut(Option<&Value>) -> Option<T>,
    ) -> T {
        let selector = format!("metadata.name={}", self.name);
        let check_first = |objects: &[Value]| check(objects.first());
        match self.client.watch_until_some(&self.collection_path, &selector, check_first) {
            Ok(value) => value,
            Err(last_state) => panic!(
                "{self:?}: timed out waiting for {description}. Last state:\n{}",
                format_objects(last_state)
            ),
        }
    }

    #[track_caller]
    fn expect_success(&self, result: Result<Value, ApiError>) -> Value {
        match result {
            Ok(value) => value,
            Err(ApiError { code, message }) => panic!("{self:?}: {code} {message}"),
        }
    }
}

/// `condition_type` is spelled as in the API, which is what scenarios check.
fn find_current_condition(object: &Value, condition_type: &str) -> Option<Condition> {
    let condition_type = ConditionType::from_name(condition_type)
        .unwrap_or_else(|| panic!("{condition_type:?} is not one of Armature's condition types"));
    parse_object(object).current_condition(condition_type)
}
