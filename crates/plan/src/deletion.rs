//! Finds the descendants that block the deletion of a resource.

use std::collections::{BTreeSet, HashMap};

use armature_api::names::annotation::DELETE_CONTENTS;
use armature_api::text::format_truncated_list;
use armature_api::{ArmId, Problem, Reason};
use serde_json::Value;

use crate::permissions::EffectivePermissions;

/// The resources under one that is to be deleted, as far as objects in the cluster claim them.
#[derive(Debug, Default)]
pub struct Descendants {
    protection_by_id: HashMap<ArmId, Protection>,
}

/// Whether a descendant is protected, and which type of claim decided that.
#[derive(Clone, Copy, Debug)]
struct Protection {
    is_protected: bool,
    is_from_manager: bool,
}

impl Protection {
    /// Of several claims on one id, the one with the greatest key decides.
    fn precedence_key(self) -> impl Ord {
        (self.is_from_manager, self.is_protected)
    }
}

impl Descendants {
    /// Adds an object's claim on `id`. A manager's policy takes precedence over an observer's.
    pub fn add_claim(&mut self, id: ArmId, permissions: EffectivePermissions) {
        let added = Protection {
            is_protected: permissions.is_protected(),
            is_from_manager: permissions.is_manager(),
        };
        let current = self.protection_by_id.entry(id).or_insert(added);
        if added.precedence_key() > current.precedence_key() {
            *current = added;
        }
    }

    /// Adds a resource that was protected when its object was deleted. It has no effect if a claim
    /// on `id` has been added.
    pub fn add_retained(&mut self, id: ArmId) {
        let retained = Protection { is_protected: true, is_from_manager: false };
        self.protection_by_id.entry(id).or_insert(retained);
    }

    /// The protected resources. Each blocks the deletion if it still exists in Azure.
    pub fn protected_ids(&self) -> impl Iterator<Item = &ArmId> {
        let entries = self.protection_by_id.iter();
        entries.filter(|(_, protection)| protection.is_protected).map(|(id, _)| id)
    }

    /// Returns the ids in `contents`, ARM's list of the resource group `group`, that no object may
    /// delete, either directly or through a chain of `managedBy` within the group.
    pub fn find_unmanaged(&self, group: &ArmId, contents: &[Value]) -> Vec<String> {
        let parse_id =
            |entry: &Value, key| entry[key].as_str().and_then(|id| id.parse::<ArmId>().ok());
        let managed_by: HashMap<_, _> = contents
            .iter()
            .filter_map(|entry| Some((parse_id(entry, "id")?, parse_id(entry, "managedBy")?)))
            .collect();
        // The list includes some nested resources, such as a server's `master` database, which are
        // deleted with their parent.
        let is_deletable = |id: &ArmId| {
            let protection = self.protection_by_id.get(&id.top_level());
            protection.is_some_and(|protection| !protection.is_protected)
        };
        let is_managed = |id: ArmId| {
            let chain = std::iter::successors(Some(&id), |id| {
                managed_by.get(*id).filter(|manager| group.contains(manager))
            });
            chain.take(contents.len() + 1).any(is_deletable)
        };
        contents
            .iter()
            .filter(|entry| !parse_id(entry, "id").is_some_and(is_managed))
            .map(|entry| entry["id"].as_str().unwrap_or("a resource without an id").to_owned())
            .collect()
    }
}

/// Returns the `DeletionBlocked` problem that lists `blockers`, which are ARM ids, if there are any.
pub fn check_deletion_blockers(blockers: impl IntoIterator<Item = String>) -> Option<Problem> {
    let mut seen = BTreeSet::new();
    let mut blockers: Vec<_> =
        blockers.into_iter().filter(|id| seen.insert(id.to_lowercase())).collect();
    if blockers.is_empty() {
        return None;
    }
    blockers.sort();
    let message = format!(
        "Deleting it would also delete resources that policy protects or that no object manages: {}. Delete or move \
         them, or annotate this object with {DELETE_CONTENTS}: \"true\" to delete them too",
        format_truncated_list(&blockers)
    );
    Some(Problem::warning(Reason::DeletionBlocked, message))
}

#[cfg(test)]
mod tests {
    use armature_api::policy::{DeclaredPolicy, ReconcilePolicy};
    use armature_api::status::Origin;
    use serde_json::json;

    use super::*;
    use crate::permissions::KindCapabilities;
    use crate::step::fixture::DEFAULT_CAPABILITIES;

    const GROUP: &str = "/subscriptions/s/resourceGroups/g";

    fn build_id(name: &str) -> ArmId {
        format!("{GROUP}/providers/P/things/{name}").parse().unwrap()
    }

    fn build_permissions(origin: Origin, policy: Option<ReconcilePolicy>) -> EffectivePermissions {
        let policy = DeclaredPolicy::default().to_effective_policy(policy);
        EffectivePermissions { policy, origin, capabilities: DEFAULT_CAPABILITIES }
    }

    #[test]
    fn manager_takes_precedence_over_observer_and_retained_entry_in_any_order() {
        let claims = [
            build_permissions(Origin::Created, None),
            build_permissions(Origin::Unmanaged, Some(ReconcilePolicy::Skip)),
        ];
        for order in [[0, 1], [1, 0]] {
            let mut descendants = Descendants::default();
            for index in order {
                descendants.add_claim(build_id("a"), claims[index]);
            }
            descendants.add_claim(build_id("adopted"), build_permissions(Origin::Adopted, None));
            descendants.add_retained(build_id("a"));
            assert_eq!(descendants.protected_ids().collect::<Vec<_>>(), [&build_id("adopted")]);
        }
    }

    #[test]
    fn undeletable_parent_setting_is_protected_only_under_a_read_only_policy() {
        let capabilities = KindCapabilities {
            supports_delete: false,
            is_parent_setting: true,
            ..DEFAULT_CAPABILITIES
        };
        let is_protected = |policy| {
            EffectivePermissions { capabilities, ..build_permissions(Origin::Adopted, policy) }
                .is_protected()
        };
        let policies = [None, Some(ReconcilePolicy::DetachOnDelete), Some(ReconcilePolicy::Skip)];
        assert_eq!(policies.map(is_protected), [false, false, true]);
    }

    #[test]
    fn find_unmanaged_skips_only_what_belongs_to_a_managed_resource_in_the_group() {
        let mut descendants = Descendants::default();
        descendants.add_claim(build_id("vm"), build_permissions(Origin::Created, None));
        let contents = [
            json!({"id": build_id("VM")}),
            json!({"id": build_id("vm/extensions/agent")}),
            json!({"id": build_id("disk"), "managedBy": build_id("vm")}),
            json!({"id": build_id("unclaimed")}),
            json!({"id": build_id("cycle"), "managedBy": build_id("cycle")}),
            json!({"id": build_id("external"), "managedBy": "/subscriptions/s/resourceGroups/other/providers/P/things/vm"}),
        ];
        let unmanaged = descendants.find_unmanaged(&GROUP.parse().unwrap(), &contents);
        let expected = ["unclaimed", "cycle", "external"].map(|name| build_id(name).to_string());
        assert_eq!(unmanaged, expected);
    }
}
