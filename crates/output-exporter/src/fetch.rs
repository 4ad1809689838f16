//! The ARM calls of one reconcile. Each is sent at most once, however many destinations need it.

use std::collections::BTreeMap;
use std::time::Duration;

use armature_api::{Problem, Reason, Redactor, RetryClass, compute_hash};
use armature_arm::{ArmError, Client, Request, Target};
use armature_catalog::rules::CallRequest;
use armature_exports::phase::Observation;
use armature_exports::render::{CallResponses, CallTarget};
use armature_runtime::{Error, ReconcileContext, Requeue};
use serde_json::Value;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio_util::task::AbortOnDropHandle;

use crate::credentials::Credentials;
use crate::error::ExportError;

/// Only a fallback, because a background action enqueues its object when it completes.
const ACTION_CHECK_INTERVAL: Duration = Duration::from_secs(60);

/// Keyed by a hash of the epoch, the ARM id and the action.
pub type BackgroundActions = BTreeMap<u64, BackgroundAction>;

/// A long-running action. It runs in its own task, so that it does not occupy a reconcile worker.
pub struct BackgroundAction {
    result: oneshot::Receiver<Result<Value, ArmError>>,
    _task: AbortOnDropHandle<()>,
}

pub enum FetchError {
    Call(CallFailure),
    /// The credential's Secret or the Namespace could not be read.
    Kubernetes(Error),
}

/// Why an ARM call has no response.
#[derive(Clone)]
pub struct CallFailure {
    pub problem: Problem,
    pub requeue: Requeue,
    /// The call was throttled or is still running, so previously fetched values remain valid.
    pub is_delay: bool,
}

pub struct Fetcher<'a> {
    credentials: &'a Credentials,
    observation: &'a Observation,
    /// The actions from earlier reconciles. Those that this one does not check are aborted on drop.
    previous_actions: BackgroundActions,
    running_actions: &'a mut BackgroundActions,
    responses: CallResponses,
    failures: BTreeMap<&'static str, CallFailure>,
}

impl<'a> Fetcher<'a> {
    pub fn new(
        credentials: &'a Credentials,
        observation: &'a Observation,
        running_actions: &'a mut BackgroundActions,
    ) -> Self {
        Self {
            credentials,
            observation,
            previous_actions: std::mem::take(running_actions),
            running_actions,
            responses: CallResponses::new(),
            failures: BTreeMap::new(),
        }
    }

    /// Sends each of `targets` that has no result yet, and returns all responses so far. It stops at
    /// the first failure.
    pub async fn fetch_responses(
        &mut self,
        context: &ReconcileContext,
        targets: Vec<CallTarget>,
        is_low_priority: bool,
    ) -> Result<&CallResponses, FetchError> {
        for target in targets {
            if let Some(failure) = self.failures.get(target.name) {
                return Err(FetchError::Call(failure.clone()));
            }
            if self.responses.contains_key(target.name) {
                continue;
            }
            let source = &self.observation.claim.credential;
            let result = match self.credentials.get_client(context, source).await {
                Ok(client) => {
                    let client = if is_low_priority { client.with_low_priority() } else { client };
                    self.send_call(context, client, &target).await
                }
                Err(ExportError::Problem(problem)) => {
                    let requeue = Requeue::with_backoff(RetryClass::Slow);
                    Err(CallFailure { problem, requeue, is_delay: false })
                }
                Err(ExportError::Kubernetes(error)) => return Err(FetchError::Kubernetes(error)),
            };
            match result {
                Ok(response) => drop(self.responses.insert(target.name, response)),
                Err(failure) => {
                    self.failures.insert(target.name, failure.clone());
                    return Err(FetchError::Call(failure));
                }
            }
        }
        Ok(&self.responses)
    }

    async fn send_call(
        &mut self,
        context: &ReconcileContext,
        client: Client,
        CallTarget { call, id, .. }: &CallTarget,
    ) -> Result<Value, CallFailure> {
        match &call.request {
            CallRequest::Get(_) => match client.get(id, &call.api_version).await {
                Ok(resource) => Ok(resource.map_or(Value::Null, |resource| resource.body)),
                Err(error) => Err(CallFailure::from_arm_error(context, id.as_str(), &error)),
            },
            CallRequest::Post(action) => {
                let request = Request::post(Target::from_resource(id, action), &call.api_version);
                let result = if call.long_running {
                    let action_hash = compute_hash(&(&self.observation.epoch, id, action));
                    self.poll_background_action(context, action_hash, client, request)
                        .ok_or_else(CallFailure::new_in_progress)?
                } else {
                    client.run_action(request, &|| context.owns_shard()).await
                };
                result.map_err(|error| CallFailure::from_arm_error(context, action, &error))
            }
        }
    }

    /// Starts the action unless it is already running. Returns `None` until it has completed.
    fn poll_background_action(
        &mut self,
        context: &ReconcileContext,
        action_hash: u64,
        client: Client,
        request: Request,
    ) -> Option<Result<Value, ArmError>> {
        let mut action = self.previous_actions.remove(&action_hash).unwrap_or_else(|| {
            let (sender, result) = oneshot::channel();
            let (manager, key) = (context.manager().clone(), context.key().clone());
            let task = tokio::spawn(async move {
                // No fence is needed: the action changes no resource, and only a reconcile that owns
                // the shard can write its result.
                sender.send(client.run_action(request, &|| true).await).ok();
                manager.enqueue_object(&key);
            });
            BackgroundAction { result, _task: AbortOnDropHandle::new(task) }
        });
        let result = action.result.try_recv();
        if matches!(result, Err(TryRecvError::Empty)) {
            self.running_actions.insert(action_hash, action);
        }
        result.ok()
    }
}

impl CallFailure {
    fn new_in_progress() -> Self {
        let problem = Problem::info(Reason::Reconciling, "Waiting for Azure to issue a credential");
        Self { problem, requeue: Requeue::After(ACTION_CHECK_INTERVAL), is_delay: true }
    }

    /// `subject` is the action or the ARM id, for the message.
    fn from_arm_error(context: &ReconcileContext, subject: &str, error: &ArmError) -> Self {
        let kind = context.key().kind();
        let retry_class = armature_catalog::find_kind(&kind.group, &kind.kind)
            .and_then(|kind| kind.rules().classify_error(error.code(), error.message()))
            .unwrap_or(error.retry_class());
        let mut problem = error.to_problem(&Redactor::default());
        problem.message.insert_str(0, &format!("cannot fetch {subject}: "));
        let requeue = Requeue::Backoff(retry_class, error.retry_after().unwrap_or_default());
        Self { problem, requeue, is_delay: error.is_throttled() }
    }
}
