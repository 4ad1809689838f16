//! Parses and validates the exports in `spec.operatorSpec`, grouped by destination.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use armature_api::status::Destination;
use armature_api::{ConfigKind, ExportEntry, Object, OperatorSpec, Problem, names};
use armature_catalog::Version;
use armature_catalog::rules::{ExportRule, ValueSource};
use armature_expr::{Expression, ExpressionCache};
use serde::Deserialize;
use serde_json::Value;

use crate::syntax;

const MAX_ENTRIES: usize = 256;
/// The limit for all expressions of one object. Each adds [`EXPRESSION_OVERHEAD_BYTES`] to its length.
const MAX_SOURCE_BYTES: usize = 64 * 1024;
const EXPRESSION_OVERHEAD_BYTES: usize = 32;

/// The entries of each destination. An invalid entry fails only its own destination.
pub type ExportSpec<'a> = BTreeMap<Destination, Result<Vec<ParsedEntry<'a>>, Problem>>;

/// One validated export, with its expressions compiled.
pub struct ParsedEntry<'a> {
    /// Its path for messages, such as `spec.operatorSpec.secrets.key1`.
    pub field_path: String,
    /// The key to write. `None` for an expression that returns a map of keys.
    pub key: Option<String>,
    /// The entry's JSON in the spec.
    pub(crate) raw: &'a Value,
    pub(crate) value: EntryValue,
    pub(crate) labels: BTreeMap<String, MetadataValue>,
    pub(crate) annotations: BTreeMap<String, MetadataValue>,
}

/// How an entry's value is computed.
pub(crate) enum EntryValue {
    Rule(&'static ExportRule),
    /// A copy of the status field at this path. The key is omitted while the field is unset.
    StatusField(&'static [String]),
    /// An expression, and the rule for each key of `secret` that it reads.
    Expression(Arc<Expression>, BTreeMap<&'static str, &'static ExportRule>),
}

/// The value of a label or an annotation.
pub(crate) enum MetadataValue {
    Literal(String),
    Expression(Arc<Expression>),
}

impl ParsedEntry<'_> {
    /// Whether the names of its keys may be computed from a secret.
    pub fn has_secret_derived_keys(&self) -> bool {
        self.key.is_none() && !self.list_rules().is_empty()
    }

    pub(crate) fn list_rules(&self) -> Vec<&'static ExportRule> {
        match &self.value {
            EntryValue::Rule(rule) => vec![rule],
            EntryValue::StatusField(_) => Vec::new(),
            EntryValue::Expression(_, secret_rules) => secret_rules.values().copied().collect(),
        }
    }
}

/// Returns the catalog's names of the ARM calls whose responses `entries` read.
pub fn list_required_calls(entries: &[ParsedEntry]) -> BTreeSet<&'static str> {
    let rules = entries.iter().flat_map(ParsedEntry::list_rules);
    let call_names = rules.filter_map(|rule| match &rule.source {
        ValueSource::Call(name) => Some(name.as_str()),
        ValueSource::Status | ValueSource::SubscriptionId => None,
    });
    call_names.collect()
}

/// Returns every destination of `object`, without validating entries or compiling expressions.
pub fn list_destinations(object: &Object) -> BTreeSet<Destination> {
    let exports = object.operator_spec().exports();
    exports.map(|export| export.to_destination(&object.metadata.namespace)).collect()
}

/// Parses the exports of `object` against the rules of `version`. Fails as a whole only if there are
/// too many entries.
pub fn parse_export_spec<'a>(
    object: &'a Object,
    version: &'static Version,
    expression_cache: &ExpressionCache,
) -> Result<ExportSpec<'a>, Problem> {
    let operator_spec = object.operator_spec();
    if operator_spec.exports().count() > MAX_ENTRIES {
        let hint = "let one expression give a map of several keys";
        let message = format!("there are more than {MAX_ENTRIES} exports; {hint}");
        return Err(Problem::invalid(OperatorSpec::PATH, message));
    }
    let mut parser = EntryParser { version, expression_cache, source_bytes: 0 };
    let mut spec = ExportSpec::new();
    for export in operator_spec.exports() {
        let destination = export.to_destination(&object.metadata.namespace);
        let field_path = export.field_path();
        let parsed = validate_destination(&destination, &field_path)
            .and_then(|()| parser.parse_entry(export, field_path));
        let result = spec.entry(destination).or_insert(Ok(Vec::new()));
        match (result.as_mut(), parsed) {
            (Ok(entries), Ok(entry)) => entries.push(entry),
            (Ok(_), Err(problem)) => *result = Err(problem),
            (Err(_), _) => {}
        }
    }
    Ok(spec)
}

/// Checks the name and the namespace, which both become segments of a request URL.
fn validate_destination(destination: &Destination, field_path: &str) -> Result<(), Problem> {
    for (field, name) in [("name", &destination.name), ("namespace", &destination.namespace)] {
        if !syntax::is_object_name(name) {
            let message =
                format!("{name:?} is not a name; use lower-case letters, digits, - and .");
            return Err(Problem::invalid(format_args!("{field_path}.{field}"), message));
        }
    }
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EntryFields {
    key: Option<String>,
    value: String,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

struct EntryParser<'a> {
    version: &'static Version,
    expression_cache: &'a ExpressionCache,
    /// The part of [`MAX_SOURCE_BYTES`] that has been used.
    source_bytes: usize,
}

impl EntryParser<'_> {
    fn parse_entry<'a>(
        &mut self,
        export: ExportEntry<'a>,
        field_path: String,
    ) -> Result<ParsedEntry<'a>, Problem> {
        let export_name = export.export_name();
        let fields = EntryFields::deserialize(export.value)
            .map_err(|error| Problem::invalid(&field_path, error))?;
        let key = fields.key.filter(|key| !key.is_empty());
        if key.as_deref().map_or(export_name.is_some(), |key| !syntax::is_data_key(key)) {
            return Err(Problem::invalid(format_args!("{field_path}.key"), syntax::DATA_KEY_RULE));
        }
        let value = match export_name {
            Some(name) => self.find_named_export(export.kind, name, &field_path)?,
            None => self.parse_value_expression(
                export.kind,
                &fields.value,
                &format!("{field_path}.value"),
            )?,
        };
        let mut parse_metadata = |field: &str, values: BTreeMap<String, String>| {
            let parse_pair = |(name, text): (String, String)| {
                let path = format!("{field_path}.{field}[{name:?}]");
                if name.split_once('/').is_some_and(|(prefix, _)| prefix == names::GROUP) {
                    return Err(Problem::invalid(path, "the prefix is reserved; use another"));
                }
                let value = match export_name {
                    Some(_) => MetadataValue::Literal(text),
                    None => MetadataValue::Expression(self.compile_without_secrets(&text, &path)?),
                };
                Ok((name, value))
            };
            values.into_iter().map(parse_pair).collect::<Result<_, _>>()
        };
        let labels = parse_metadata("labels", fields.labels)?;
        let annotations = parse_metadata("annotations", fields.annotations)?;
        Ok(ParsedEntry { field_path, key, raw: export.value, value, labels, annotations })
    }

    fn find_named_export(
        &self,
        kind: ConfigKind,
        name: &str,
        field_path: &str,
    ) -> Result<EntryValue, Problem> {
        let (version, rules) = (self.version, self.version.rules());
        let value = match kind {
            ConfigKind::Secret => {
                let rule = rules.secrets.get(name).filter(|_| version.secrets.contains(&name));
                rule.map(EntryValue::Rule)
            }
            ConfigKind::ConfigMap => version.config_maps.get(name).and_then(|status_path| {
                let rule = rules.config_maps.get(name).map(EntryValue::Rule);
                rule.or(status_path.as_deref().map(EntryValue::StatusField))
            }),
        };
        value.ok_or_else(|| {
            let hint = suggest_export_names(match kind {
                ConfigKind::Secret => version.secrets.to_vec(),
                ConfigKind::ConfigMap => version.config_maps.keys().map(String::as_str).collect(),
            });
            Problem::invalid(field_path, format!("{} has no such export; {hint}", version.name))
        })
    }

    fn parse_value_expression(
        &mut self,
        kind: ConfigKind,
        source: &str,
        field_path: &str,
    ) -> Result<EntryValue, Problem> {
        let expression = match kind {
            ConfigKind::ConfigMap => self.compile_without_secrets(source, field_path)?,
            ConfigKind::Secret => self.compile_expression(source, field_path)?,
        };
        let rules = &self.version.rules().secrets;
        let find_rule = |name: &String| {
            rules.get_key_value(name).map(|(name, rule)| (name.as_str(), rule)).ok_or_else(|| {
                let hint = if self.version.supports_actions() {
                    format!("add an action named {name} to operatorSpec.actions")
                } else {
                    suggest_export_names(rules.keys().map(String::as_str).collect())
                };
                Problem::invalid(field_path, format_args!("there is no secret.{name}; {hint}"))
            })
        };
        let secret_rules =
            expression.secret_keys().iter().map(find_rule).collect::<Result<_, _>>()?;
        Ok(EntryValue::Expression(expression, secret_rules))
    }

    fn compile_without_secrets(
        &mut self,
        source: &str,
        field_path: &str,
    ) -> Result<Arc<Expression>, Problem> {
        let expression = self.compile_expression(source, field_path)?;
        if !expression.secret_keys().is_empty() {
            let message =
                "only the value of a Secret can read `secret`; use secretExpressions[].value";
            return Err(Problem::invalid(field_path, message));
        }
        Ok(expression)
    }

    fn compile_expression(
        &mut self,
        source: &str,
        field_path: &str,
    ) -> Result<Arc<Expression>, Problem> {
        self.source_bytes += source.len() + EXPRESSION_OVERHEAD_BYTES;
        if self.source_bytes > MAX_SOURCE_BYTES {
            let message =
                format!("the object's expressions exceed {MAX_SOURCE_BYTES} bytes; shorten them");
            return Err(Problem::invalid(field_path, message));
        }
        self.expression_cache.compile(source).map_err(|error| Problem::invalid(field_path, error))
    }
}

fn suggest_export_names(names: Vec<&str>) -> String {
    if names.is_empty() {
        "use an expression over `self`".to_owned()
    } else {
        format!("use one of {}", names.join(", "))
    }
}
