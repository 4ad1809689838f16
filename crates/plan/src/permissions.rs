//! What an object may do to its resource. Every permission is checked here and nowhere else.

use armature_api::names::annotation::RECONCILE_POLICY;
use armature_api::policy::{Action, IfExists, Permissions, Policy};
use armature_api::status::Origin;
use armature_api::{Problem, Reason};
use armature_catalog::{AzureName, Version};

/// The properties of a kind that affect how its resources are written and deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindCapabilities {
    /// ARM supports GET. Otherwise it supports only HEAD, and drift cannot be detected.
    pub supports_get: bool,
    /// ARM supports DELETE. Otherwise the resource exists until its parent is deleted.
    pub supports_delete: bool,
    /// The resource is a setting of its parent, which Azure may have created with the parent.
    pub is_parent_setting: bool,
    /// The resource grants access, so it is deleted with its object even if it was adopted.
    pub grants_access: bool,
    /// A PUT that omits a secret leaves it unchanged.
    pub keeps_omitted_secrets: bool,
    /// No schema says which values in a response are masked secrets.
    pub may_mask_secrets: bool,
    /// Too few fields are known for a PUT to preserve the undeclared ones, so updates use PATCH.
    pub keeps_undeclared_by_patch: bool,
}

impl KindCapabilities {
    /// Reads the capabilities from the catalog's verbs and rules for `version`.
    pub fn from_version(version: &Version) -> Self {
        Self {
            supports_get: version.verbs.get,
            supports_delete: version.verbs.delete,
            is_parent_setting: !version.verbs.delete
                || matches!(version.azure_name, AzureName::Fixed(_)),
            grants_access: version.rules().grants_access,
            keeps_omitted_secrets: version.rules().keeps_omitted_secrets,
            may_mask_secrets: version.untyped_body.is_some(),
            keeps_undeclared_by_patch: version
                .untyped_body
                .is_some_and(|body| body.keeps_undeclared_by_patch),
        }
    }
}

/// What an object may do, given its policy, the origin of its resource and what ARM supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EffectivePermissions {
    /// The object's policy, merged with its Namespace's and the operator's defaults.
    pub policy: Policy,
    /// Whether the object created, adopted or only read the resource.
    pub origin: Origin,
    /// What ARM supports for the object's kind.
    pub capabilities: KindCapabilities,
}

/// What happens to a resource when its object is deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeletionAction {
    /// The resource is deleted in Azure.
    Delete,
    /// The resource stays in Azure. There is a warning if the user may not expect that.
    Release(Option<Problem>),
}

impl EffectivePermissions {
    /// The actions that are allowed on the resource if it exists, after `ifExists` is applied.
    pub fn allowed_actions(self) -> Permissions {
        let is_read_only = match self.policy.if_exists {
            IfExists::Adopt => false,
            IfExists::Observe => self.origin != Origin::Created,
            IfExists::Fail => self.origin == Origin::Unmanaged,
        };
        if is_read_only {
            self.policy.permissions.intersect(Permissions::from_actions([Action::Observe]))
        } else {
            self.policy.permissions
        }
    }

    /// Whether the object's claim on the id is exclusive.
    pub fn is_manager(self) -> bool {
        self.origin != Origin::Unmanaged && self.allowed_actions().is_manager()
    }

    /// Whether a missing resource may be created. `ifExists` does not affect this.
    pub fn may_create(self) -> bool {
        self.policy.permissions.allows(Action::Create)
    }

    /// Whether the resource may be updated, which requires that it was created or adopted.
    pub fn may_update(self) -> bool {
        self.origin != Origin::Unmanaged && self.allowed_actions().allows(Action::Update)
    }

    /// Whether an update preserves the live values of fields that the spec has never declared.
    pub fn keeps_undeclared_fields(self) -> bool {
        self.origin != Origin::Created || self.allowed_actions().allows(Action::LateInitialize)
    }

    /// Returns the permissions after a read has found the resource: with `Origin::Adopted` if the
    /// resource is unmanaged and the policy adopts it, and otherwise unchanged.
    pub fn adopt_if_allowed(self) -> Self {
        let adopted = Self { origin: Origin::Adopted, ..self };
        let should_adopt = self.origin == Origin::Unmanaged
            && self.policy.if_exists == IfExists::Adopt
            && adopted.is_manager();
        if should_adopt { adopted } else { self }
    }

    /// Adopts an observed resource when its object is deleted, if the policy names Delete.
    ///
    /// The policy may have changed just before the deletion, with no reconcile in between.
    pub fn adopt_for_deletion(self, has_observed_resource: bool) -> Self {
        if has_observed_resource && self.policy.is_delete_explicit {
            self.adopt_if_allowed()
        } else {
            self
        }
    }

    /// Whether it is an error that the resource exists, because of `ifExists: Fail`.
    pub fn fails_if_exists(self) -> bool {
        self.policy.if_exists == IfExists::Fail
            && self.origin == Origin::Unmanaged
            && self.policy.permissions.is_manager()
    }

    /// Decides whether the resource is deleted with its object.
    pub fn decide_deletion_action(self) -> DeletionAction {
        if self.origin == Origin::Unmanaged || !self.allowed_actions().allows(Action::Delete) {
            return DeletionAction::Release(None);
        }
        if !self.capabilities.supports_delete {
            let message = "Azure cannot delete a resource of this kind; it keeps its last values until its parent is deleted";
            let warning = Problem::warning(Reason::DeletionNotSupportedInAzure, message);
            return DeletionAction::Release(Some(warning));
        }
        if self.origin == Origin::Created
            || self.policy.is_delete_explicit
            || self.capabilities.grants_access
        {
            return DeletionAction::Delete;
        }
        let message = format!(
            "The resource was adopted, not created, so it stays in Azure; to have such a resource deleted, \
             annotate its object with {RECONCILE_POLICY}: manage or name Delete in spec.managementPolicies"
        );
        DeletionAction::Release(Some(Problem::warning(Reason::AdoptedResourceReleased, message)))
    }

    /// Whether the policy withholds Delete, so that a teardown keeps the resource's descendants too.
    pub fn is_kept_by_policy(self) -> bool {
        !self.policy.permissions.allows(Action::Delete) && self.is_protected()
    }

    /// Whether the resource would be protected if someone else had created it.
    pub fn requires_creation_to_delete(self) -> bool {
        self.origin == Origin::Created && Self { origin: Origin::Adopted, ..self }.is_protected()
    }

    /// Whether the resource must not be deleted as a side effect of deleting an ancestor.
    pub fn is_protected(self) -> bool {
        // ASO requires `detach-on-delete` for a kind without DELETE, so there it does not mean protection.
        let is_managed = self.allowed_actions().allows(Action::Delete)
            || !self.capabilities.supports_delete && self.allowed_actions().sends_spec();
        let is_deleted_with_parent = self.capabilities.is_parent_setting && is_managed;
        self.decide_deletion_action() != DeletionAction::Delete && !is_deleted_with_parent
    }
}
