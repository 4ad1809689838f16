//! Fault injection.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Cloud, Match, Request, cloud::OperationFailure, message::HttpResponse};

/// An effect that applies to matching requests until the fault is cleared or reaches its
/// [`times`](Self::times) limit.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    #[serde(rename = "match", default)]
    matcher: Match,
    effect: Effect,
    times: Option<usize>,
    /// Headers to add to the response.
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

/// The variant and field names are JSON keys of `POST /_sim/faults`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Effect {
    Error {
        status: u16,
        code: String,
        message: String,
    },
    Reply {
        status: u16,
        body: Value,
    },
    Echo {
        status: u16,
    },
    FailOperation(OperationFailure),
    Hold,
    Hang,
    Stall,
    DropReply,
    DelayMillis(u32),
    Origin(String),
    ThenRemove(String),
    ThenEdit {
        id: String,
        patch: Value,
    },
    ThenSeed {
        id: String,
        body: Value,
    },
    #[serde(skip)]
    Then(Arc<dyn Fn(&mut Cloud) + Send + Sync>),
}

impl Fault {
    fn new(matcher: impl Into<Match>, effect: Effect) -> Self {
        Self { matcher: matcher.into(), effect, times: None, headers: BTreeMap::new() }
    }

    /// Rejects the request with an error in ARM's standard format.
    pub fn error(matcher: impl Into<Match>, status: u16, code: &str, message: &str) -> Self {
        Self::new(matcher, Effect::Error { status, code: code.into(), message: message.into() })
    }

    /// Responds with `status` and `body`. Null produces an empty body, and a string is sent
    /// verbatim.
    pub fn reply(matcher: impl Into<Match>, status: u16, body: Value) -> Self {
        Self::new(matcher, Effect::Reply { status, body })
    }

    /// Rejects the request with an error message that contains the request body, including secrets.
    pub fn echo(matcher: impl Into<Match>, status: u16) -> Self {
        Self::new(matcher, Effect::Echo { status })
    }

    /// Accepts the write as a long-running operation that fails with `code` and `message`.
    pub fn fail_operation(matcher: impl Into<Match>, code: &str, message: &str) -> Self {
        Self::new(
            matcher,
            Effect::FailOperation(OperationFailure { code: code.into(), message: message.into() }),
        )
    }

    /// Accepts the write as a long-running operation that runs until the fault is released or
    /// failed.
    pub fn hold(matcher: impl Into<Match>) -> Self {
        Self::new(matcher, Effect::Hold)
    }

    /// Neither executes the request nor responds. Clearing the fault closes the connection.
    pub fn hang(matcher: impl Into<Match>) -> Self {
        Self::new(matcher, Effect::Hang)
    }

    /// Blocks the request until the fault is cleared, then executes it, even if the client has
    /// disconnected.
    pub fn stall(matcher: impl Into<Match>) -> Self {
        Self::new(matcher, Effect::Stall)
    }

    /// Executes the request, then closes the connection without responding.
    pub fn drop_reply(matcher: impl Into<Match>) -> Self {
        Self::new(matcher, Effect::DropReply)
    }

    /// Waits for `delay` before executing the request.
    pub fn delay(matcher: impl Into<Match>, delay: Duration) -> Self {
        Self::new(matcher, Effect::DelayMillis(delay.as_millis().try_into().unwrap_or(u32::MAX)))
    }

    /// Uses `origin`, for example a second simulator's URL, in the response's polling URL or
    /// `nextLink`.
    pub fn origin(matcher: impl Into<Match>, origin: &str) -> Self {
        Self::new(matcher, Effect::Origin(origin.into()))
    }

    /// Runs `callback` after the response is built and before it is sent, and therefore between a
    /// client's read and its next write.
    ///
    /// The simulator's mutex is locked during the call: use the [`Cloud`] argument, not the
    /// [`Sim`](crate::Sim).
    pub fn then(
        matcher: impl Into<Match>,
        callback: impl Fn(&mut Cloud) + Send + Sync + 'static,
    ) -> Self {
        Self::new(matcher, Effect::Then(Arc::new(callback)))
    }

    /// Limits the fault to the first `times` matching requests.
    pub fn times(self, times: usize) -> Self {
        Self { times: Some(times), ..self }
    }

    /// Limits the fault to the first matching request.
    pub fn once(self) -> Self {
        self.times(1)
    }

    /// Adds a `Retry-After` header of `seconds` to the response.
    pub fn retry_after(self, seconds: u32) -> Self {
        self.header("retry-after", &seconds.to_string())
    }

    /// Sets the response header `name` to `value`.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_lowercase(), value.into());
        self
    }
}

impl Effect {
    /// Returns the response that replaces ARM's, if this effect has one. `body` is the request
    /// body.
    pub fn build_response(&self, body: &Value) -> Option<HttpResponse> {
        match self {
            Self::Error { status, code, message } => {
                Some(HttpResponse::error(*status, code, message))
            }
            Self::Reply { status, body } => Some(HttpResponse::new(*status, body.clone())),
            Self::Echo { status } => {
                let message = format!("The request content was invalid: {body}");
                let details = json!([{"code": "InvalidValue", "message": message}]);
                let error = json!({"code": "InvalidRequestContent", "message": message, "details": details});
                Some(HttpResponse::new(*status, json!({"error": error})))
            }
            _ => None,
        }
    }

    /// Applies the effect's state change, if any, after the response has been built.
    pub fn run_post_action(&self, cloud: &mut Cloud) {
        // Errors are ignored: there is no caller to report them to, and the target may have been
        // deleted.
        match self {
            Self::Then(callback) => callback(cloud),
            Self::ThenRemove(id) => drop(cloud.remove(id)),
            Self::ThenEdit { id, patch } => drop(cloud.edit(id, patch.clone())),
            Self::ThenSeed { id, body } => drop(cloud.seed(id, body.clone())),
            _ => {}
        }
    }

    /// Whether the effect prevents execution. Later faults then do not count the request as a hit.
    fn ends_request(&self) -> bool {
        matches!(self, Self::Error { .. } | Self::Reply { .. } | Self::Echo { .. } | Self::Hang)
    }
}

/// A fault that matched one request.
pub struct FaultHit {
    pub fault: u64,
    pub effect: Effect,
    pub headers: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct FaultRegistry {
    active: BTreeMap<u64, Fault>,
    hit_counts: BTreeMap<u64, usize>,
}

impl FaultRegistry {
    pub fn add(&mut self, fault: Fault) -> u64 {
        let number = self.hit_counts.len() as u64 + 1;
        self.active.insert(number, fault);
        self.hit_counts.insert(number, 0);
        number
    }

    pub fn has_had_faults(&self) -> bool {
        !self.hit_counts.is_empty()
    }

    pub fn remove(&mut self, number: u64) {
        self.active.remove(&number);
    }

    pub fn list_active(&self) -> Vec<u64> {
        self.active.keys().copied().collect()
    }

    pub fn is_active(&self, number: u64) -> bool {
        self.active.contains_key(&number)
    }

    pub fn get_hit_count(&self, number: u64) -> Option<usize> {
        self.hit_counts.get(&number).copied()
    }

    /// Returns the faults that apply to `request`, oldest first, and increments their hit counts.
    pub fn match_request(&mut self, request: &Request) -> Vec<FaultHit> {
        let mut hits = Vec::new();
        for (&number, fault) in &self.active {
            let hit_count = self.hit_counts.entry(number).or_default();
            let needs_operation = matches!(fault.effect, Effect::Hold | Effect::FailOperation(_));
            if fault.times.is_some_and(|times| *hit_count >= times)
                || !fault.matcher.matches(request)
                || (needs_operation && matches!(request.method.as_str(), "GET" | "HEAD"))
            {
                continue;
            }
            *hit_count += 1;
            hits.push(FaultHit {
                fault: number,
                effect: fault.effect.clone(),
                headers: fault.headers.clone(),
            });
            if fault.effect.ends_request() {
                break;
            }
        }
        hits
    }
}
