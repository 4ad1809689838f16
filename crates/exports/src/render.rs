//! Computes the keys, labels and annotations that one object exports to one destination.

use std::collections::BTreeMap;
use std::fmt;

use armature_api::status::Claim;
use armature_api::{ArmId, Digest, Object, Problem, Reason, Redactor, compute_digest};
use armature_catalog::Version;
use armature_catalog::rules::{Call, CallRequest, ExportRule, ValueSource};
use armature_expr::{Expression, Output};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::expression_context::ExpressionContext;
use crate::problem::{build_export_error, describe_key};
use crate::spec::{EntryValue, MetadataValue, ParsedEntry, list_required_calls};
use crate::syntax;

/// The size limit of one ConfigMap or Secret in Kubernetes.
const MAX_DATA_BYTES: usize = 1024 * 1024;

/// Data keys, labels or annotations, with their values.
pub type StringMap = BTreeMap<String, String>;
/// ARM response bodies, keyed by [`CallTarget::name`].
pub type CallResponses = BTreeMap<&'static str, Value>;

/// One object's part of a destination. `Debug` omits `data`, which may contain secrets.
#[derive(Clone, Default, PartialEq)]
pub struct RenderedExport {
    /// The keys and their values. If it is empty, the object owns no part of the destination.
    pub data: StringMap,
    /// Labels to set on the destination.
    pub labels: StringMap,
    /// Annotations to set on the destination.
    pub annotations: StringMap,
}

impl fmt::Debug for RenderedExport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} keys, {:?}, {:?}", self.data.len(), self.labels, self.annotations)
    }
}

/// An ARM call from the catalog, with the resource to send it to.
pub struct CallTarget {
    /// The call's name in the catalog's rules.
    pub name: &'static str,
    /// Its method, action and api-version.
    pub call: &'static Call,
    /// The object's own resource for a POST, or the resource named in its status for a GET.
    pub id: ArmId,
}

/// Renders the entries of one object. All of its expressions share one cost budget.
pub struct Renderer<'a> {
    object: &'a Object,
    version: &'static Version,
    claim: &'a Claim,
    /// Built when the first expression needs it.
    expression_context: Option<ExpressionContext>,
}

impl<'a> Renderer<'a> {
    /// `version` is the one that the entries were parsed with, and `claim` is the object's own.
    pub fn new(object: &'a Object, version: &'static Version, claim: &'a Claim) -> Self {
        Self { object, version, claim, expression_context: None }
    }

    /// Returns the ARM calls to send for `entries`. It omits a GET whose id is not in the status.
    pub fn list_call_targets(&self, entries: &[ParsedEntry]) -> Vec<CallTarget> {
        let names = list_required_calls(entries).into_iter();
        names.filter_map(|name| self.find_call_target(name)).collect()
    }

    /// Returns a digest of every input of [`Self::render_data`] except the ARM responses. It is an
    /// input of stored fingerprints, so the hashed values and their order must stay the same.
    pub fn compute_inputs_digest(&mut self, entries: &[ParsedEntry]) -> Digest {
        let target_ids: Vec<_> = (list_required_calls(entries).into_iter())
            .map(|name| self.find_call_target(name).map(|target| target.id))
            .collect();
        let mut digests = vec![compute_digest(&target_ids)];
        for entry in entries {
            digests.push(compute_digest(&(&entry.field_path, &entry.key, &entry.raw["value"])));
            digests.extend(self.list_actions(entry).map(compute_digest));
            let rules = entry.list_rules().into_iter();
            let local_values =
                rules.map(|rule| self.evaluate_rule(rule, &CallResponses::new()).ok());
            digests.push(compute_digest(&local_values.collect::<Vec<_>>()));
            match &entry.value {
                EntryValue::Rule(_) => {}
                EntryValue::StatusField(path) => {
                    digests.push(compute_digest(&self.get_status_field(path)))
                }
                EntryValue::Expression(expression, _) => {
                    let self_value = &self.get_expression_context().self_value;
                    digests.push(compute_digest(&expression.select_inputs(self_value)));
                }
            }
        }
        compute_digest(&digests)
    }

    /// Returns the keys and values of `entries`. `responses` has the results of
    /// [`Self::list_call_targets`].
    pub fn render_data(
        &mut self,
        entries: &[ParsedEntry],
        responses: &CallResponses,
    ) -> Result<StringMap, Problem> {
        let mut data = StringMap::new();
        let mut byte_count = 0;
        for entry in entries {
            for (key, value) in self.render_entry(entry, responses)? {
                byte_count += key.len() + value.len();
                if byte_count > MAX_DATA_BYTES {
                    let message = "the destination would exceed 1 MiB; use several";
                    return Err(build_export_error(&entry.field_path, message));
                }
                if data.insert(key.clone(), value).is_some() {
                    let key = describe_key(&key, entry.has_secret_derived_keys());
                    let message = format!("another entry writes {key} too; rename one");
                    return Err(build_export_error(&entry.field_path, message));
                }
            }
        }
        Ok(data)
    }

    /// Returns the labels and annotations of `entries`, with empty `data`.
    pub fn render_metadata(&mut self, entries: &[ParsedEntry]) -> Result<RenderedExport, Problem> {
        let mut export = RenderedExport::default();
        for entry in entries {
            for (field, values, merged) in [
                ("labels", &entry.labels, &mut export.labels),
                ("annotations", &entry.annotations, &mut export.annotations),
            ] {
                for (name, value) in values {
                    let field_path = format!("{}.{field}[{name:?}]", entry.field_path);
                    let value = self.render_metadata_value(value, &field_path)?;
                    if *merged.entry(name.clone()).or_insert_with(|| value.clone()) != value {
                        let message = "another entry gives it another value; make them agree";
                        return Err(build_export_error(field_path, message));
                    }
                }
            }
        }
        Ok(export)
    }

    fn find_call_target(&self, name: &'static str) -> Option<CallTarget> {
        let call = self.version.rules().calls.get(name)?;
        let id = match &call.request {
            CallRequest::Post(_) => self.claim.id.clone(),
            CallRequest::Get(path) => {
                path.find_value(&self.object.status)?.as_str()?.parse().ok()?
            }
        };
        Some(CallTarget { name, call, id })
    }

    /// Returns the values in `operatorSpec.actions` whose whole responses `entry` reads. Unlike the
    /// catalog's calls, these can change with the spec.
    fn list_actions(&self, entry: &ParsedEntry) -> impl Iterator<Item = &Value> {
        let operator_spec = self.object.operator_spec();
        entry.list_rules().into_iter().filter_map(move |rule| match &rule.source {
            ValueSource::Call(name) if rule.is_whole_response => operator_spec.get_action(name),
            _ => None,
        })
    }

    fn render_entry(
        &mut self,
        entry: &ParsedEntry,
        responses: &CallResponses,
    ) -> Result<StringMap, Problem> {
        let value = match &entry.value {
            EntryValue::StatusField(path) => self.get_status_field(path),
            EntryValue::Rule(rule) => self
                .evaluate_rule(rule, responses)
                .map_err(|error| error.to_problem(&entry.field_path))?,
            EntryValue::Expression(expression, secret_rules) => {
                let mut secrets = BTreeMap::new();
                for (&name, rule) in secret_rules {
                    let value = match &rule.source {
                        ValueSource::Call(call) if rule.is_whole_response => {
                            responses.get(call.as_str()).cloned()
                        }
                        _ => self.evaluate_rule(rule, responses).ok().flatten().map(Value::from),
                    };
                    // A missing secret is not an error here, because the expression may handle it.
                    secrets.extend(value.map(|value| (name, value)));
                }
                return self.render_expression(entry, expression, &secrets);
            }
        };
        Ok(entry.key.clone().zip(value).into_iter().collect())
    }

    fn render_expression(
        &mut self,
        entry: &ParsedEntry,
        expression: &Expression,
        secrets: &BTreeMap<&str, Value>,
    ) -> Result<StringMap, Problem> {
        let build_error =
            |message: &str| build_export_error(format_args!("{}.value", entry.field_path), message);
        let evaluator = &mut self.get_expression_context().evaluator;
        let output = evaluator.evaluate(expression, |name| secrets.get(name).cloned());
        let data = match (output.map_err(|error| build_error(&error.to_string()))?, &entry.key) {
            (Output::String(text), Some(key)) if !text.is_empty() => [(key.clone(), text)].into(),
            (Output::Map(data), None) if !data.is_empty() => data,
            (Output::String(_), None) => return Err(build_error("it gives a string; add `key`")),
            (Output::Map(_), Some(_)) => return Err(build_error("it gives a map; remove `key`")),
            _ => {
                return Err(build_error(
                    "its result is empty; give it a default or remove the entry",
                ));
            }
        };
        if entry.key.is_none() {
            // Key names are visible in the destination's ownership annotation.
            let redactor = Redactor::new(secrets.values().flat_map(collect_strings));
            if data.keys().any(|key| redactor.redact(key) != *key) {
                return Err(build_error("it puts a secret in a key; secrets belong in values"));
            }
            if let Some(key) = data.keys().find(|key| !syntax::is_data_key(key)) {
                let key = describe_key(key, !secrets.is_empty());
                return Err(build_error(&format!("{key} is not valid: {}", syntax::DATA_KEY_RULE)));
            }
        }
        Ok(data)
    }

    fn render_metadata_value(
        &mut self,
        value: &MetadataValue,
        field_path: &str,
    ) -> Result<String, Problem> {
        let expression = match value {
            MetadataValue::Literal(text) => return Ok(text.clone()),
            MetadataValue::Expression(expression) => expression,
        };
        match self.get_expression_context().evaluator.evaluate(expression, |_| None) {
            Ok(Output::String(text)) => Ok(text),
            Ok(Output::Map(_)) => {
                Err(build_export_error(field_path, "it gives a map; give a string"))
            }
            Err(error) => {
                let hint = "here each value is CEL, so put plain text in quotes";
                Err(build_export_error(field_path, format_args!("{error} ({hint})")))
            }
        }
    }

    /// Returns `None` if the value is missing and `rule` is optional.
    fn evaluate_rule(
        &self,
        rule: &ExportRule,
        responses: &CallResponses,
    ) -> Result<Option<String>, RuleError> {
        let subscription_id = json!(self.claim.id.subscription_id());
        let source = match &rule.source {
            ValueSource::Status => Some(&self.object.status),
            ValueSource::SubscriptionId => Some(&subscription_id),
            ValueSource::Call(name) => responses.get(name.as_str()),
        };
        match source.and_then(|source| format_scalar(rule.select_value(source)?)) {
            None if rule.optional => Ok(None),
            None => Err(RuleError::MissingValue),
            Some(text) if rule.base64 => {
                let bytes = BASE64_STANDARD.decode(text).map_err(|_| RuleError::InvalidBase64)?;
                String::from_utf8(bytes).map(Some).map_err(|_| RuleError::InvalidBase64)
            }
            text => Ok(text),
        }
    }

    fn get_status_field(&self, path: &[String]) -> Option<String> {
        format_scalar(path.iter().try_fold(&self.object.status, |value, key| value.get(key))?)
    }

    fn get_expression_context(&mut self) -> &mut ExpressionContext {
        self.expression_context
            .get_or_insert_with(|| ExpressionContext::new(self.object, self.version, self.claim))
    }
}

/// Why a required [`ExportRule`] has no value.
#[derive(Clone, Copy)]
enum RuleError {
    MissingValue,
    InvalidBase64,
}

impl RuleError {
    fn to_problem(self, field_path: &str) -> Problem {
        let cause = match self {
            Self::MissingValue => "Azure gives no value for it",
            Self::InvalidBase64 => "Azure gives something other than base64 for it",
        };
        let hint = "turn it on in the resource or remove the export";
        Problem::warning(Reason::Failed, format!("{field_path}: {cause}; {hint}"))
    }
}

/// Returns the field paths of the `entries` whose key is not in `data`, because Azure has no value.
pub fn list_omitted_fields(entries: &[ParsedEntry], data: &StringMap) -> Vec<String> {
    let is_omitted =
        |entry: &&ParsedEntry| entry.key.as_ref().is_some_and(|key| !data.contains_key(key));
    entries.iter().filter(is_omitted).map(|entry| entry.field_path.clone()).collect()
}

fn collect_strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(collect_strings).collect(),
        Value::Object(members) => members.values().flat_map(collect_strings).collect(),
        scalar => Vec::from_iter(scalar.as_str()),
    }
}

/// Returns `None` for null, an empty string, a list or an object.
fn format_scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
