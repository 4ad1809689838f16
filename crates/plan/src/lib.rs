//! When an object is deleted, [`succession`] finds the object that takes its claim over,
//! [`teardown`] applies its ancestors' state, [`EffectivePermissions`] decides whether its resource
//! is deleted too, and [`Descendants`] finds the resources that block the deletion. [`hooks`] has
//! the decisions that are specific to one kind.

pub mod claim;
pub mod claim_entry;
pub mod claim_index;
pub mod credential_policy;
mod deletion;
mod desired_state;
mod diff;
pub mod hooks;
pub mod instance;
mod json;
pub mod manifest;
pub mod operation;
pub mod ownership;
mod permissions;
pub mod retention;
mod secret_detection;
mod step;
pub mod succession;
pub mod teardown;
pub mod write_state;

pub use deletion::{
    Blocker, BlockerKind, Descendants, check_deletion_blockers, find_source_to_read,
};
pub use desired_state::{
    DesiredBody, DesiredState, ResolvedInputs, SecretData, Secrets, build_desired_body,
    is_in_dependency_cycle, list_secret_names,
};
pub use diff::{Change, DiffRules, OmittedFields, SECRET_MASK};
pub use permissions::{DeletionAction, EffectivePermissions, KindCapabilities};
pub use secret_detection::is_likely_secret;
pub use step::{Method, Plan, PlanInput, Step, Write, compute_secrets_fingerprint, plan_next_step};
