//! Kind-specific behaviour that the field trees do not describe, hand-written in `rules/<service>.yaml`.

mod errors;
mod exports;
mod gates;
mod naming;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use armature_api::{FieldPath, Problem, RetryClass};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::actions::Actions;
use errors::ErrorRule;
pub use exports::{Call, CallRequest, ElementSelector, ExportRule, ValueSource};
pub use gates::Gates;
use naming::NameCheck;

/// The rules of one kind. Its fields, in camel case, are the keys of the YAML file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Rules {
    /// The requests that exports read from, by the name that [`ValueSource::Call`] gives.
    pub calls: BTreeMap<String, Call>,
    /// Every key of `operatorSpec.secrets`.
    pub secrets: BTreeMap<String, ExportRule>,
    /// The keys of `operatorSpec.configMaps` that are not a plain copy from status.
    pub config_maps: BTreeMap<String, ExportRule>,
    /// The lists in the ARM body that contain child resources.
    pub embedded_lists: Vec<EmbeddedList>,
    /// The resource only grants access, so it is deleted even if it was adopted.
    pub grants_access: bool,
    /// An update that omits a write-only value keeps the value that is stored in Azure.
    pub keeps_omitted_secrets: bool,
    /// ARM paths, in addition to `location`, at which Azure rejects a change. A plan flags them.
    pub immutable_paths: Vec<FieldPath>,
    /// The state checks before a write and after a read.
    pub gates: Gates,
    /// Behaviour that is implemented in code.
    pub hook: Option<Hook>,
    errors: Vec<ErrorRule>,
    name_checks: Vec<NameCheck>,
    /// The maximum length of top-level lists in status that could exceed etcd's size limit. A longer
    /// list is omitted.
    status_list_limits: BTreeMap<String, usize>,
}

/// A list in a resource's body whose elements are child resources.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbeddedList {
    /// The path of the list in the ARM body.
    pub path: FieldPath,
    /// A PUT deletes the children that it omits, so it must include the live ones. If false, the
    /// list is only informational.
    pub resend: bool,
}

/// Kind-specific behaviour that is implemented in code, outside this crate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hook {
    /// `roleDefinitionReference.wellKnownName` names a built-in role, to be looked up.
    RoleNames,
    /// The create modes `createOrRecover` and `purgeThenCreate`, which ARM does not implement.
    VaultCreateModes,
    /// A product's subscriptions have to be deleted with it.
    ProductDeleter,
    /// Children are scoped to the alias's subscription, which outlives the alias unless it is
    /// cancelled.
    SubscriptionAlias,
    /// A backup instance that failed through a user's error recovers only after a `sync`.
    BackupSync,
}

impl Rules {
    /// Removes the rules that depend on the fields of a built-in kind's manifest, so that the rest
    /// apply to any kind with the same ARM type.
    pub(crate) fn into_inheritable(self) -> Self {
        Self {
            calls: BTreeMap::new(),
            secrets: BTreeMap::new(),
            config_maps: BTreeMap::new(),
            name_checks: Vec::new(),
            ..self
        }
    }

    /// Adds each of `actions` as a call, and its response as a secret of the same name.
    pub(crate) fn with_actions(mut self, actions: &Actions, api_version: &str) -> Self {
        for (&name, &action) in actions {
            let call = Call {
                request: CallRequest::Post(action.to_owned()),
                api_version: api_version.to_owned(),
                long_running: false,
            };
            let export = ExportRule {
                source: ValueSource::Call(name.to_owned()),
                element: None,
                path: FieldPath::default(),
                base64: false,
                optional: false,
                is_whole_response: true,
            };
            self.calls.insert(name.to_owned(), call);
            self.secrets.insert(name.to_owned(), export);
        }
        self
    }

    /// Returns the retry class for an ARM error, if this kind has a rule that matches it.
    pub fn classify_error(&self, code: &str, message: &str) -> Option<RetryClass> {
        self.errors.iter().find(|rule| rule.matches(code, message)).map(|rule| rule.retry_class)
    }

    /// Returns a problem if another field of `spec` requires a different name than `azure_name`.
    pub fn check_name(&self, spec: &Value, azure_name: &str) -> Option<Problem> {
        self.name_checks.iter().find_map(|check| check.check_name(spec, azure_name))
    }

    /// Removes the lists that exceed their length limit from `status`, the ARM fields of a status.
    pub fn trim_status(&self, status: &mut Map<String, Value>) {
        for (field, &limit) in &self.status_list_limits {
            if status.get(field).and_then(Value::as_array).is_some_and(|list| list.len() > limit) {
                status.remove(field);
            }
        }
    }
}

/// The rules of one service, by kind.
type RulesByKind = BTreeMap<String, Rules>;

macro_rules! include_rule_files {
    ($($service:ident)*) => {
        &[$((stringify!($service), include_str!(concat!("../../rules/", stringify!($service), ".yaml")))),*]
    };
}

const FILES: &[(&str, &str)] = include_rule_files!(
    apimanagement app appconfiguration authorization cache cdn cognitiveservices communication
    compute containerservice dataprotection dbformariadb dbformysql dbforpostgresql devices
    documentdb eventgrid eventhub insights keyvault kusto machinelearningservices managedidentity
    network notificationhubs operationalinsights redhatopenshift search servicebus signalrservice
    sql storage subscription
);

#[expect(clippy::expect_used, reason = "the files are compiled in, and a test decodes each")]
fn parse_rules_file(yaml: &str) -> RulesByKind {
    // Parsing to `Value` first avoids compiling a second YAML deserializer.
    let tree: Value = serde_saphyr::from_str(yaml).expect("a rules file must be valid YAML");
    serde_json::from_value(tree).expect("a rules file must map kinds to Rules")
}

/// Returns the rules of a built-in kind, which are the default if its service file has none for it.
pub(crate) fn get_builtin_rules(group: &str, kind: &str) -> &'static Rules {
    static DECODED: [OnceLock<RulesByKind>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];
    static DEFAULT_RULES: OnceLock<Rules> = OnceLock::new();
    let service = group.strip_suffix(".azure.com");
    (FILES.iter().zip(&DECODED))
        .find(|((name, _), _)| Some(*name) == service)
        .and_then(|((_, yaml), decoded)| decoded.get_or_init(|| parse_rules_file(yaml)).get(kind))
        .unwrap_or_else(|| DEFAULT_RULES.get_or_init(Rules::default))
}
