//! Lists the fields that a write would change.

use armature_api::FieldPath;
use armature_api::status::LastApplied;
use armature_catalog::Version;
use armature_plan::{DiffRules, Method, OmittedFields, SECRET_MASK, Write};
use serde_json::Value;

use crate::report::Change;

/// Returns a change for each leaf of `masked_body`, except the top-level `name`.
pub(super) fn list_created_fields(masked_body: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    collect_leaves(&FieldPath::default(), masked_body, &mut changes);
    changes
}

fn collect_leaves(path: &FieldPath, value: &Value, changes: &mut Vec<Change>) {
    match value {
        Value::Null => {}
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in
                members.iter().filter(|(key, _)| !path.0.is_empty() || *key != "name")
            {
                collect_leaves(&path.with_key(key), member, changes);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                collect_leaves(&path.with_index(index), item, changes);
            }
        }
        _ => changes.push(Change {
            path: path.to_string(),
            before: Value::Null,
            after: value.clone(),
            immutable: false,
        }),
    }
}

/// A resource that exists, with the body that its spec stands for.
pub(super) struct Comparison<'a> {
    pub version: &'static Version,
    pub rules: DiffRules<'a>,
    pub desired: &'a Value,
    pub live: &'a Value,
}

impl Comparison<'_> {
    /// Returns the differences that remain if nothing is written.
    pub fn list_differences(&self) -> Vec<Change> {
        let changes = self.rules.list_changes(
            self.desired,
            self.desired,
            self.live,
            None,
            OmittedFields::Kept,
        );
        changes.into_iter().map(|change| convert_change(change, false)).collect()
    }

    /// Returns the fields, other than secrets, that `write` changes.
    pub fn list_updated_fields(
        &self,
        write: &Write,
        last_applied: Option<&LastApplied>,
    ) -> Vec<Change> {
        let patched =
            (write.method == Method::Patch).then(|| apply_arm_patch(self.live, &write.body));
        let body = patched.as_ref().unwrap_or(&write.body);
        let changes = self.rules.list_changes(
            body,
            self.desired,
            self.live,
            last_applied,
            OmittedFields::Cleared,
        );
        let convert = |change: armature_plan::Change| {
            let is_immutable = !change.before.is_null()
                && !change.after.is_null()
                && self.is_immutable(&change.path);
            convert_change(change, is_immutable)
        };
        changes.into_iter().map(convert).collect()
    }

    /// Returns a masked change for each secret, since the fingerprint does not tell which has changed.
    pub fn list_secret_changes(&self) -> impl Iterator<Item = Change> {
        let paths = self.rules.list_secret_paths(self.desired).into_iter();
        paths.map(|path| Change {
            path,
            before: SECRET_MASK.into(),
            after: SECRET_MASK.into(),
            immutable: false,
        })
    }

    fn is_immutable(&self, path: &FieldPath) -> bool {
        *path == FieldPath::default().with_key("location")
            || self
                .version
                .rules()
                .immutable_paths
                .iter()
                .any(|immutable| path.0.starts_with(&immutable.0))
    }
}

/// Applies a JSON merge patch, except that `tags` is replaced as a whole, as ARM does.
fn apply_arm_patch(live: &Value, patch: &Value) -> Value {
    let mut body = live.clone();
    if let Some(members) = body.as_object_mut().filter(|_| patch.get("tags").is_some()) {
        members.remove("tags");
    }
    json_patch::merge(&mut body, patch);
    body
}

fn convert_change(
    armature_plan::Change { path, before, after }: armature_plan::Change,
    immutable: bool,
) -> Change {
    Change { path: path.to_string(), before, after, immutable }
}
