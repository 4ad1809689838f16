//! Merges `spec.managementPolicies` with ASO's `reconcile-policy` annotation.

use std::str::FromStr;

use super::permissions::{Action, Permissions};
use crate::names::annotation::RECONCILE_POLICY;
use crate::operator_spec::IfExists;
use crate::{Object, Problem};

/// The values of ASO's `reconcile-policy` annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReconcilePolicy {
    /// Allows every action.
    Manage,
    /// Allows every action except `Delete`.
    DetachOnDelete,
    /// Allows only `Observe`.
    Skip,
}

impl ReconcilePolicy {
    /// Parses the annotation's `value`. `source` names the object or Namespace in the error.
    ///
    /// An unknown value is an error, because a misspelled `skip` must not mean `manage`.
    pub fn from_annotation(value: Option<&str>, source: &str) -> Result<Option<Self>, Problem> {
        let to_problem = |message| {
            Problem::invalid(format_args!("annotation {RECONCILE_POLICY} on {source}"), message)
        };
        value.filter(|value| !value.is_empty()).map(str::parse).transpose().map_err(to_problem)
    }

    fn to_permissions(self) -> Permissions {
        match self {
            Self::Manage => Permissions::from_actions(Action::ALL),
            Self::DetachOnDelete => Permissions::from_actions(Action::ALL).without(Action::Delete),
            Self::Skip => Permissions::from_actions([Action::Observe]),
        }
    }
}

impl FromStr for ReconcilePolicy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "manage" => Ok(Self::Manage),
            "detach-on-delete" => Ok(Self::DetachOnDelete),
            "skip" => Ok(Self::Skip),
            _ => Err(format!("{text:?} is not a policy; use manage, detach-on-delete or skip")),
        }
    }
}

/// The policy settings on an object itself, without inherited values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeclaredPolicy {
    /// `spec.managementPolicies`.
    pub management: Option<Permissions>,
    /// The object's `reconcile-policy` annotation.
    pub reconcile: Option<ReconcilePolicy>,
    /// `spec.operatorSpec.ifExists`.
    pub if_exists: IfExists,
}

/// The effective policy of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// The actions that both `spec.managementPolicies` and the reconcile policy allow.
    pub permissions: Permissions,
    /// `Delete` is allowed by a setting and not by default, so it applies to an adopted resource.
    pub is_delete_explicit: bool,
    /// What to do about a resource that exists and that the object did not create.
    pub if_exists: IfExists,
}

impl DeclaredPolicy {
    /// Parses the settings of `object`. Fails if any of them is malformed.
    pub fn from_object(object: &Object) -> Result<Self, Problem> {
        let if_exists = object.operator_spec().if_exists()?;
        let management = Permissions::from_spec(&object.spec)?;
        let reconcile =
            ReconcilePolicy::from_annotation(object.annotation(RECONCILE_POLICY), "the object")?;
        Ok(Self { management, reconcile, if_exists })
    }

    /// Merges in the defaults. `inherited` is the Namespace's annotation, or else the operator's
    /// setting, if either is set.
    pub fn to_effective_policy(self, inherited: Option<ReconcilePolicy>) -> Policy {
        let reconcile = self.reconcile.or(inherited);
        let default = Permissions::from_actions(Action::ALL).without(Action::LateInitialize);
        let management = self.management.unwrap_or(default);
        let permissions =
            reconcile.map_or(management, |policy| policy.to_permissions().intersect(management));
        let is_explicit = self.management.is_some() || reconcile.is_some();
        Policy {
            permissions,
            is_delete_explicit: is_explicit && permissions.allows(Action::Delete),
            if_exists: self.if_exists,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    #[test]
    fn management_and_reconcile_policies_are_intersected() {
        let management = Some(Permissions::from_actions([Observe, Update, Delete]));
        let declared = DeclaredPolicy { management, ..Default::default() };
        let policy = declared.to_effective_policy(Some(ReconcilePolicy::DetachOnDelete));
        assert_eq!(policy.permissions, Permissions::from_actions([Observe, Update]));
        assert!(!policy.is_delete_explicit);
    }

    #[test]
    fn object_annotation_overrides_the_inherited_policy() {
        let declared =
            DeclaredPolicy { reconcile: Some(ReconcilePolicy::Manage), ..Default::default() };
        let policy = declared.to_effective_policy(Some(ReconcilePolicy::Skip));
        assert_eq!(
            policy.permissions,
            Permissions::from_actions([Observe, Create, Update, Delete])
        );
        assert!(policy.is_delete_explicit);
    }

    #[test]
    fn default_policy_allows_delete_only_implicitly() {
        let policy = DeclaredPolicy::default().to_effective_policy(None);
        assert!(policy.permissions.allows(Delete) && !policy.is_delete_explicit);
    }

    #[test]
    fn misspelled_annotation_is_an_error() {
        let problem = ReconcilePolicy::from_annotation(Some("Skip"), "the object").unwrap_err();
        assert!(problem.message.contains("use manage, detach-on-delete or skip"));
    }
}
