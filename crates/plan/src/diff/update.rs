//! Builds the body of a PUT that updates: the desired body, plus the live values that must be kept.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::body_path::BodyPath;
use super::declared::DeclaredPaths;
use super::field_schema::FieldSchema;
use super::rules::DiffRules;
use crate::json::{get_elements, get_member, has_member, iter_members};
use crate::manifest::BodySchema;

pub(crate) struct Update {
    pub body: Value,
    /// The paths at which Azure may have a secret that the spec does not declare. A PUT would erase it.
    pub undeclared_secret_paths: Vec<String>,
}

impl DiffRules<'_> {
    /// Merges `desired` with `live`. `previous_paths` are the paths that the last write declared.
    ///
    /// With `keeps_undeclared`, every field that the spec has never declared keeps its live value.
    pub(crate) fn build_update(
        &self,
        desired: &Value,
        live: &Value,
        previous_paths: &DeclaredPaths,
        keeps_undeclared: bool,
    ) -> Update {
        let mut builder = UpdateBuilder {
            rules: *self,
            previous_paths,
            keeps_undeclared,
            undeclared_secret_paths: Vec::new(),
        };
        let body = builder.build_value(self.root_schema(), &BodyPath::Root, desired, live, false);
        Update {
            body: body.unwrap_or_else(|| desired.clone()),
            undeclared_secret_paths: builder.undeclared_secret_paths,
        }
    }
}

struct UpdateBuilder<'a> {
    rules: DiffRules<'a>,
    /// A path that is in this set and is no longer declared was removed by the user.
    previous_paths: &'a DeclaredPaths,
    keeps_undeclared: bool,
    undeclared_secret_paths: Vec<String>,
}

/// The field that is being built.
struct FieldContext<'a> {
    schema: FieldSchema<'a>,
    path: &'a BodyPath<'a>,
    desired: &'a Value,
    live: &'a Value,
    /// The field is at or below an ignored path.
    is_ignored: bool,
    /// The live value is sent, because the field is ignored or is an undeclared one that is kept.
    keeps_live: bool,
}

impl FieldContext<'_> {
    fn clone_desired_if_set(&self) -> Option<Value> {
        self.schema.is_set(self.desired).then(|| self.desired.clone())
    }
}

impl UpdateBuilder<'_> {
    /// Returns the value to send at `path`, or `None` to omit the field.
    fn build_value(
        &mut self,
        schema: FieldSchema,
        path: &BodyPath,
        desired: &Value,
        live: &Value,
        is_parent_ignored: bool,
    ) -> Option<Value> {
        let is_ignored = is_parent_ignored || self.rules.is_ignored(path);
        let keeps_live = is_ignored
            || !schema.is_set(desired)
                && self.keeps_undeclared
                && !self.previous_paths.contains(path);
        let field = FieldContext { schema, path, desired, live, is_ignored, keeps_live };
        match (desired, live) {
            _ if schema.is_secret() => self.build_secret(&field),
            (Value::Object(_), _) | (Value::Null, Value::Object(_)) => self.build_object(&field),
            (Value::Array(_), _) | (Value::Null, Value::Array(_)) => self.build_list(&field),
            // A write-only field has no live value to keep.
            (_, Value::Null) if !schema.is_readable => field.clone_desired_if_set(),
            _ if keeps_live => schema.extract_writable(live),
            _ => field.clone_desired_if_set(),
        }
    }

    fn build_object(&mut self, field: &FieldContext) -> Option<Value> {
        let FieldContext { schema, path, desired, live, is_ignored, keeps_live } = *field;
        if desired.is_null() && !self.may_contain_kept_values(field) {
            return None;
        }
        let previous_secret_count = self.undeclared_secret_paths.len();
        let mut members = self.build_declared_members(field);
        self.add_undeclared_members(field, &mut members);
        if is_ignored && live.is_null() && schema.is_readable && schema.is_set(desired) {
            // Azure no longer has this ignored object, so it is sent only if it contains a secret.
            return members.values().any(|value| !value.is_null()).then(|| desired.clone());
        }
        if desired.is_null() && members.is_empty() {
            // The user has removed the whole object, so the secrets in it are meant to be erased.
            if self.previous_paths.contains(path) && path.key() != Some("properties") {
                self.undeclared_secret_paths.truncate(previous_secret_count);
            }
            return if keeps_live { schema.extract_writable(live) } else { None };
        }
        Some(members.into())
    }

    /// Whether an object that the spec does not declare may contain a value that has to be kept.
    fn may_contain_kept_values(&self, field: &FieldContext) -> bool {
        let embedded_paths = self.rules.embedded_lists.iter().map(|list| &list.path);
        let mut kept_paths = self.rules.ignored_paths.iter().chain(embedded_paths);
        field.is_ignored
            || self.keeps_undeclared
            || field.path.key() == Some("properties")
            || kept_paths.any(|kept_path| field.path.is_ancestor_of(kept_path))
    }

    fn build_declared_members(&mut self, object: &FieldContext) -> Map<String, Value> {
        let mut members = Map::new();
        for (key, desired) in iter_members(object.desired) {
            let path = object.path.member(key);
            let built = match self.find_member_schema(object.schema, &path) {
                Some(schema) => {
                    let live = get_member(object.live, key);
                    self.build_value(schema, &path, desired, live, object.is_ignored)
                }
                None => Some(desired.clone()),
            };
            // Some providers need an explicit null to unset a collection.
            if let Some(value) = built.or_else(|| desired.is_null().then_some(Value::Null)) {
                members.insert(key.clone(), value);
            }
        }
        members
    }

    /// Adds the live members that the spec does not declare and that have to be kept.
    fn add_undeclared_members(&mut self, object: &FieldContext, members: &mut Map<String, Value>) {
        let unreturned_secrets = list_unreturned_secrets(object).map(|key| (key, &Value::Null));
        for (key, live) in iter_members(object.live).chain(unreturned_secrets) {
            let key = object.schema.canonicalize_key(key);
            let path = object.path.member(key);
            if !has_member(object.desired, key)
                && let Some(schema) = self.find_member_schema(object.schema, &path)
                && let Some(value) =
                    self.build_value(schema, &path, &Value::Null, live, object.is_ignored)
            {
                members.insert(key.to_owned(), value);
            }
        }
    }

    /// Like [`FieldSchema::member`], but also accepts the path to a list of children that has to be
    /// resent, for which the spec has no field.
    fn find_member_schema<'schema>(
        &self,
        parent: FieldSchema<'schema>,
        path: &BodyPath,
    ) -> Option<FieldSchema<'schema>> {
        static EMPTY_OBJECT: BodySchema = BodySchema::Object(BTreeMap::new());
        parent.member(path.key()?).or_else(|| {
            let mut resent_lists = self.rules.embedded_lists.iter().filter(|list| list.resend);
            resent_lists
                .any(|list| path.matches(&list.path) || path.is_ancestor_of(&list.path))
                .then(|| FieldSchema::new(&EMPTY_OBJECT))
        })
    }

    fn build_list(&mut self, field: &FieldContext) -> Option<Value> {
        let FieldContext { schema, path, desired, live, is_ignored, keeps_live } = *field;
        if is_ignored && live.is_null() && !schema.is_readable {
            return Some(desired.clone());
        }
        let element_schema = schema.element();
        let desired_elements = get_elements(desired);
        let list_match =
            self.rules.match_elements(element_schema, path, desired_elements, get_elements(live));
        let mut elements = Vec::new();
        for (index, element) in desired_elements.iter().enumerate() {
            let path = path.element(index, element);
            match list_match.matched_elements[index] {
                Some(matched) => elements.push(
                    self.build_value(element_schema, &path, element, matched, is_ignored)
                        .unwrap_or_else(|| element.clone()),
                ),
                None if is_ignored || self.rules.is_ignored(&path) => {}
                None => elements.push(element.clone()),
            }
        }
        let resends_children = self.rules.find_embedded_list(path).is_some_and(|list| list.resend);
        for (index, element) in list_match.unmatched_live {
            let path = path.element(index, element);
            if resends_children {
                if !self.previous_paths.contains(&path) {
                    elements.push(build_resent_child(element));
                }
            } else if keeps_live || self.rules.is_ignored(&path) {
                let kept = self.build_value(element_schema, &path, &Value::Null, element, true);
                elements.extend(kept);
            }
        }
        (!elements.is_empty() || desired.is_array()).then_some(elements.into())
    }

    fn build_secret(&mut self, field: &FieldContext) -> Option<Value> {
        let FieldContext { schema, path, desired, live, keeps_live, .. } = *field;
        let undeclared_key_paths: Vec<_> = iter_members(live)
            .filter(|(key, _)| get_member(desired, key).is_null())
            .map(|(key, _)| path.member(key))
            .filter(|key_path| !self.previous_paths.contains(key_path))
            .map(BodyPath::to_path_string)
            .collect();
        if !undeclared_key_paths.is_empty() || schema.is_set(desired) {
            self.undeclared_secret_paths.extend(undeclared_key_paths);
            return field.clone_desired_if_set();
        }
        if schema.has_plaintext_alternative && !live.is_null() {
            return keeps_live.then(|| live.clone());
        }
        // A read may omit a secret that is set. An omitted one is therefore erased only if
        // undeclared fields are not kept, or if the user has removed it from the spec.
        let is_returned = live.as_str().is_some_and(|masked| !masked.is_empty());
        if keeps_live || is_returned && !self.previous_paths.contains(path) {
            self.undeclared_secret_paths.push(path.to_path_string());
        }
        None
    }
}

/// Returns the keys of the secrets that a live `object` may have, although the read omits them.
fn list_unreturned_secrets<'a>(object: &FieldContext<'a>) -> impl Iterator<Item = &'a String> {
    let live = object.live;
    let properties = match object.schema.value {
        BodySchema::Object(properties)
            if live.is_object() && !is_key_vault_reference(object.path, live) =>
        {
            Some(properties)
        }
        _ => None,
    };
    (properties.into_iter().flatten())
        .filter(move |(key, property)| property.schema.is_secret() && live.get(key).is_none())
        .map(|(key, _)| key)
}

/// Whether `live` is a list element that takes its secret from Key Vault, and so has none of its own.
fn is_key_vault_reference(path: &BodyPath, live: &Value) -> bool {
    let is_element = matches!(
        path,
        BodyPath::Element { .. }
            | BodyPath::Member { parent: BodyPath::Element { .. }, key: "properties" }
    );
    is_element
        && ["keyVaultSecretId", "keyVaultUrl", "keyVaultId"].iter().any(|key| live[key].is_string())
}

/// Returns an embedded child as it was read, without `etag` and `provisioningState`. It is not
/// filtered by the schema, which may lack some of the child's fields.
fn build_resent_child(live: &Value) -> Value {
    let mut child = live.clone();
    if let Some(members) = child.as_object_mut() {
        members.remove("etag");
    }
    if let Some(properties) = child.get_mut("properties").and_then(Value::as_object_mut) {
        properties.remove("provisioningState");
    }
    child
}
