//! `spec.operatorSpec`: the settings that configure Armature and are not sent to Azure.

use serde::Deserialize;
use serde_json::Value;

use crate::status::Destination;
use crate::{ConfigKind, FieldPath, Problem};

/// What to do about a resource that exists and that the object did not create.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum IfExists {
    /// Manage the resource.
    #[default]
    Adopt,
    /// Read the resource and never write it.
    Observe,
    /// Report `AlreadyExists`.
    Fail,
}

/// The HTTP method by which an update preserves the fields that the spec does not declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateMethod {
    /// Send the live body with the declared fields merged in.
    Put,
    /// Send only declared fields.
    Patch,
}

/// A borrowed view of `spec.operatorSpec`.
///
/// An accessor that returns no `Result` treats a value of the wrong type as absent. Manifest
/// validation reports such values.
#[derive(Clone, Copy, Debug)]
pub struct OperatorSpec<'a>(&'a Value);

impl<'a> OperatorSpec<'a> {
    /// The field's name in `spec`.
    pub const FIELD: &'static str = "operatorSpec";
    /// The field's path, for messages.
    pub const PATH: &'static str = "spec.operatorSpec";

    /// Creates the view for an object's `spec`.
    pub fn from_spec(spec: &'a Value) -> Self {
        Self(&spec[Self::FIELD])
    }

    /// Whether the spec has an `operatorSpec` object, even an empty one.
    pub fn is_present(self) -> bool {
        self.0.is_object()
    }

    /// Whether the setting `name` has any value other than null.
    pub fn has_field(self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    /// `ifExists`, or its default. An unknown value is an error.
    pub fn if_exists(self) -> Result<IfExists, Problem> {
        Option::deserialize(&self.0["ifExists"]).map(Option::unwrap_or_default).map_err(|_| {
            Problem::invalid(format_args!("{}.ifExists", Self::PATH), "use Adopt, Observe or Fail")
        })
    }

    /// `keepUndeclaredBy`, if it is set.
    pub fn keep_undeclared_by(self) -> Option<UpdateMethod> {
        match self.0["keepUndeclaredBy"].as_str()? {
            "Patch" => Some(UpdateMethod::Patch),
            _ => Some(UpdateMethod::Put),
        }
    }

    /// Whether `namingConvention` is `random`, in any letter case.
    pub fn has_random_naming(self) -> bool {
        self.0["namingConvention"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("random"))
    }

    /// The length of `ignoreChanges`, including malformed elements.
    pub fn ignored_path_count(self) -> usize {
        self.0["ignoreChanges"].as_array().map_or(0, Vec::len)
    }

    /// The elements of `ignoreChanges` that parse, as paths below `spec`.
    pub fn ignored_paths(self) -> impl Iterator<Item = FieldPath> + Clone + use<'a> {
        let elements = self.0["ignoreChanges"].as_array().into_iter().flatten();
        elements.filter_map(|path| path.as_str()?.parse().ok())
    }

    /// The unparsed elements of `statusFields`. An absent list differs from an empty one.
    pub fn status_fields(self) -> Option<&'a [Value]> {
        self.0["statusFields"].as_array().map(Vec::as_slice)
    }

    /// Lists `actions` as pairs of the name that expressions use and the ARM action.
    ///
    /// An action that is not a string is returned as empty. Fails unless `actions` is absent or a
    /// map of at most `max_count` entries.
    pub fn list_actions(
        self,
        max_count: usize,
    ) -> Result<impl Iterator<Item = (&'a str, &'a str)> + use<'a>, Problem> {
        let actions = match &self.0["actions"] {
            Value::Null => None,
            Value::Object(actions) if actions.len() <= max_count => Some(actions),
            _ => {
                return Err(Problem::invalid(
                    format_args!("{}.actions", Self::PATH),
                    format_args!("write a map of at most {max_count} names and actions"),
                ));
            }
        };
        let actions = actions.into_iter().flatten();
        Ok(actions.map(|(name, action)| (name.as_str(), action.as_str().unwrap_or_default())))
    }

    /// Returns the unvalidated value of `actions[name]`.
    pub fn get_action(self, name: &str) -> Option<&'a Value> {
        self.0["actions"].get(name)
    }

    /// Every export: ConfigMaps before Secrets, and named exports before expressions.
    pub fn exports(self) -> impl Iterator<Item = ExportEntry<'a>> + use<'a> {
        ConfigKind::ALL.into_iter().flat_map(move |kind| {
            let named = self.0[get_named_exports_field(kind)].as_object().into_iter().flatten();
            let named = named
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (ExportSource::Named(name), value));
            let expressions = self.0[get_expressions_field(kind)].as_array().into_iter().flatten();
            let expressions = expressions
                .enumerate()
                .map(|(index, value)| (ExportSource::Expression(index), value));
            named.chain(expressions).map(move |(source, value)| ExportEntry { kind, source, value })
        })
    }

    /// Whether [`OperatorSpec::exports`] has any entry.
    pub fn has_exports(self) -> bool {
        self.exports().next().is_some()
    }

    /// Whether `configMapExpressions` or `secretExpressions` is a list, even an empty one.
    pub fn has_expression_lists(self) -> bool {
        ConfigKind::ALL.into_iter().any(|kind| self.0[get_expressions_field(kind)].is_array())
    }
}

fn get_named_exports_field(kind: ConfigKind) -> &'static str {
    match kind {
        ConfigKind::ConfigMap => "configMaps",
        ConfigKind::Secret => "secrets",
    }
}

fn get_expressions_field(kind: ConfigKind) -> &'static str {
    match kind {
        ConfigKind::ConfigMap => "configMapExpressions",
        ConfigKind::Secret => "secretExpressions",
    }
}

/// Where an export's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportSource<'a> {
    /// A value that the kind defines, by its key in `configMaps` or `secrets`.
    Named(&'a str),
    /// A CEL expression, by its index in `configMapExpressions` or `secretExpressions`.
    Expression(usize),
}

/// One export of `spec.operatorSpec`, not yet validated.
#[derive(Clone, Copy, Debug)]
pub struct ExportEntry<'a> {
    /// The kind of the destination.
    pub kind: ConfigKind,
    /// The entry's key or index in its parent field.
    pub source: ExportSource<'a>,
    /// The entry as the manifest has it.
    pub value: &'a Value,
}

impl<'a> ExportEntry<'a> {
    /// The name of the exported value, or `None` for an expression.
    pub fn export_name(self) -> Option<&'a str> {
        match self.source {
            ExportSource::Named(name) => Some(name),
            ExportSource::Expression(_) => None,
        }
    }

    /// The field of `operatorSpec` that contains the entry, such as `secretExpressions`.
    pub fn parent_field(self) -> &'static str {
        match self.source {
            ExportSource::Named(_) => get_named_exports_field(self.kind),
            ExportSource::Expression(_) => get_expressions_field(self.kind),
        }
    }

    /// The entry's path, such as `spec.operatorSpec.secrets.key1`. It is an input of stored digests.
    pub fn field_path(self) -> String {
        let (root, parent) = (OperatorSpec::PATH, self.parent_field());
        match self.source {
            ExportSource::Named(name) => format!("{root}.{parent}.{name}"),
            ExportSource::Expression(index) => format!("{root}.{parent}[{index}]"),
        }
    }

    /// The name of the destination ConfigMap or Secret.
    pub fn name(self) -> Option<&'a str> {
        self.value["name"].as_str()
    }

    /// The key in the destination. An expression that returns a map has none.
    pub fn key(self) -> Option<&'a str> {
        self.value["key"].as_str()
    }

    /// The namespace of the destination, if it is set and not empty.
    pub fn namespace(self) -> Option<&'a str> {
        self.value["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    /// Returns the destination, in `default_namespace` unless the entry names another.
    ///
    /// A missing name is returned as empty, for the caller to report.
    pub fn to_destination(self, default_namespace: &str) -> Destination {
        Destination {
            kind: self.kind,
            namespace: self.namespace().unwrap_or(default_namespace).to_owned(),
            name: self.name().unwrap_or_default().to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn exports_are_listed_with_their_paths_and_destinations() {
        let spec = json!({"operatorSpec": {
            "secrets": {"key1": {"name": "keys", "namespace": ""}, "key2": null},
            "configMapExpressions": [{"name": "ids", "namespace": "other"}],
        }});
        let exports = OperatorSpec::from_spec(&spec).exports();
        let actual = Vec::from_iter(
            exports
                .map(|entry| format!("{}: {}", entry.field_path(), entry.to_destination("team"))),
        );
        let expected = [
            "spec.operatorSpec.configMapExpressions[0]: ConfigMap other/ids",
            "spec.operatorSpec.secrets.key1: Secret team/keys",
        ];
        assert_eq!(actual, expected);
    }

    #[test]
    fn malformed_settings_are_skipped_or_reported_with_their_path() {
        let spec = json!({"operatorSpec": {
            "ifExists": "adopt", "actions": [], "ignoreChanges": [1, "a.", "tags"], "secrets": 1,
        }});
        let settings = OperatorSpec::from_spec(&spec);
        let if_exists_error = settings.if_exists().unwrap_err();
        assert!(if_exists_error.message.starts_with("spec.operatorSpec.ifExists: "));
        let actions_error = settings.list_actions(8).err().unwrap();
        assert!(actions_error.message.starts_with("spec.operatorSpec.actions: "));
        assert_eq!((settings.ignored_path_count(), settings.ignored_paths().count()), (3, 1));
        assert!(!settings.has_exports());
        assert_eq!(OperatorSpec::from_spec(&json!("text")).if_exists(), Ok(IfExists::Adopt));
    }
}
