//! The planner: every read and decision that precedes a write to Azure.
//!
//! `arm-reconciler` executes its results and `armature plan` prints them, so the two cannot
//! disagree. It sees Kubernetes through a [`ClusterView`] and Azure through an [`ArmReader`],
//! leaves the pure decisions to `armature-plan`, and writes to neither.
//!
//! | Step | An object that exists | An object that is being deleted |
//! |---|---|---|
//! | Policy, credential, id, ownership | [`locate_resource`] | [`decide_deletion`] |
//! | The body, with its Secrets and lookups | [`build_desired_state`] | |
//! | The read, gates, guards and hooks | [`plan_apply`] | [`plan_delete`] |
//!
//! The steps are separate because the reconciler polls a running operation between them. A reason
//! to wait or to refuse is part of the plan; a [`PlanError`] means that there is no plan.

mod absence;
mod action;
mod ancestors;
mod apply;
mod cluster_view;
pub mod credentials;
mod delete;
mod deletion_decision;
mod desired;
mod error;
mod gates;
mod guards;
mod hooks;
mod locate;
mod locks;
mod owner_references;
mod read;
mod resource;

pub use absence::ABSENCE_DELAY;
pub use action::{ActionKind, PlannedAction, Wait, WaitCause};
pub use apply::{ApplyAction, ApplyInput, ApplyPlan, Observation, PreviousWrite, plan_apply};
pub use cluster_view::{
    ClusterView, NamespaceSettings, NamespaceView, OpenedCredential, OwnerLookup,
};
pub use delete::{DeleteAction, plan_delete};
pub use deletion_decision::{DeletableResource, DeletionDecision, Release, decide_deletion};
pub use desired::{build_desired_state, find_redactor};
pub use error::{FailedCall, PlanError};
pub use guards::{DeletionScope, find_containing_resource, find_deletion_blockers};
pub use hooks::{DeletedVaultAction, PlannedDelete, PlannedWrite, RoleCache};
pub use locate::{Location, ResolvedResource, check_lost_claim, locate_resource, resolve_policy};
pub use locks::describe_lock;
pub use owner_references::{is_derived_reference, is_restore_complete};
pub use read::{ArmReader, DirectReader, ReadMethod};
pub use resource::ArmResourceHandle;
