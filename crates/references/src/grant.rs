//! `ReferenceGrant`: authorization for cross-namespace references and exports.

use std::collections::BTreeSet;

use armature_api::{Collection, GroupKind, KindName, Object, Problem, Reason, names};
use serde::Deserialize;

/// The spec of a ReferenceGrant. Every entry of `from` may use every entry of `to`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct ReferenceGrant {
    from: Vec<GrantFrom>,
    to: Vec<GrantTo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct GrantFrom {
    group: String,
    kind: String,
    namespace: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct GrantTo {
    group: String,
    kind: String,
    name: Option<String>,
}

impl ReferenceGrant {
    /// The Kubernetes kind, in Armature's own API group.
    pub const KIND: &str = "ReferenceGrant";

    /// [`Self::KIND`] with its group.
    pub fn group_kind() -> GroupKind {
        GroupKind::new(names::GROUP, Self::KIND)
    }

    /// Whether `kind` has the group and the name of [`Self::group_kind`].
    pub fn is_grant_kind(kind: &impl KindName) -> bool {
        kind.group_name() == names::GROUP && kind.kind_name() == Self::KIND
    }

    /// Parses the spec of `object`. A grant that is malformed or being deleted grants nothing.
    pub fn from_object(object: &Object) -> Self {
        Self::deserialize(&object.spec).ok().filter(|_| !object.is_deleting()).unwrap_or_default()
    }

    pub(crate) fn list_trusted_namespaces(&self) -> impl Iterator<Item = &str> {
        self.from.iter().map(|entry| entry.namespace.as_str())
    }

    fn is_trusted(&self, from: &Collection) -> bool {
        let matches_pattern = |pattern: &str, name: &str| pattern == "*" || pattern == name;
        self.from.iter().any(|entry| {
            entry.namespace == *from.namespace
                && matches_pattern(&entry.group, &from.kind.group)
                && matches_pattern(&entry.kind, &from.kind.kind)
        })
    }
}

/// Which objects of one collection the objects of another collection may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    /// Every object.
    All,
    /// Only the objects with these names, which may be none.
    Only(BTreeSet<String>),
}

impl Access {
    /// Computes the access of `from` to `to`. `grants` must be those in the namespace of `to`. Within
    /// one namespace no grant is required.
    pub fn from_grants<'a>(
        from: &Collection,
        to: &Collection,
        grants: impl IntoIterator<Item = &'a ReferenceGrant>,
    ) -> Self {
        if from.namespace == to.namespace {
            return Self::All;
        }
        let names: Option<BTreeSet<String>> = (grants.into_iter())
            .filter(|grant| grant.is_trusted(from))
            .flat_map(|grant| &grant.to)
            .filter(|entry| entry.group == *to.kind.group && entry.kind == *to.kind.kind)
            .map(|entry| entry.name.clone())
            .collect();
        names.map_or(Self::All, Self::Only)
    }

    /// Whether the object with `name` may be used.
    pub fn allows(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }

    /// Whether no object of the collection may be used.
    pub fn allows_none(&self) -> bool {
        matches!(self, Self::Only(names) if names.is_empty())
    }
}

/// Returns the problem for denied access to `to`, or to one `name` in it. The message does not reveal
/// whether the target exists.
pub fn build_not_granted_problem(
    from: &Collection,
    to: &Collection,
    name: Option<&str>,
) -> Problem {
    let name_clause = name.map(|name| format!(" named {name}")).unwrap_or_default();
    let message = format!(
        "no ReferenceGrant in namespace {} lets a {} of namespace {} use a {}{name_clause}. \
         Ask that namespace's owners for one",
        to.namespace, from.kind, from.namespace, to.kind,
    );
    Problem::warning(Reason::ReferenceNotGranted, message)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn compute_access(from: Value, to: Value) -> Access {
        let spec = json!({"from": [from], "to": to});
        let grant = ReferenceGrant::from_object(&Object { spec, ..Object::default() });
        let secrets = Collection::new("", "Secret", "platform");
        Access::from_grants(&Collection::new("g", "K", "team"), &secrets, [&grant])
    }

    fn build_from_entry(group: &str, kind: &str, namespace: &str) -> Value {
        json!({"group": group, "kind": kind, "namespace": namespace})
    }

    #[test]
    fn group_kind_and_namespace_must_match_in_from_and_to() {
        let secrets = json!([{"group": "", "kind": "Secret"}]);
        assert_eq!(
            compute_access(build_from_entry("g", "K", "team"), secrets.clone()),
            Access::All
        );
        assert_eq!(
            compute_access(build_from_entry("*", "*", "team"), secrets.clone()),
            Access::All
        );
        for other in [
            build_from_entry("h", "K", "team"),
            build_from_entry("g", "L", "team"),
            build_from_entry("g", "K", "*"),
        ] {
            assert!(compute_access(other.clone(), secrets.clone()).allows_none(), "{other}");
        }
        for (group, kind) in [("", "ConfigMap"), ("g", "Secret"), ("*", "*")] {
            let other = json!([{"group": group, "kind": kind}]);
            assert!(
                compute_access(build_from_entry("g", "K", "team"), other).allows_none(),
                "{group}/{kind}"
            );
        }
    }

    #[test]
    fn name_restricts_access_to_that_object() {
        let to = json!([
            {"group": "", "kind": "Secret", "name": "a"},
            {"group": "", "kind": "ConfigMap"},
        ]);
        assert_eq!(
            compute_access(build_from_entry("g", "K", "team"), to),
            Access::Only(["a".to_owned()].into())
        );
    }
}
