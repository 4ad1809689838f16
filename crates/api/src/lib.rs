//! The types that Armature's controllers share.
//!
//! The controllers coordinate only through the status of the objects that they all watch. Each
//! reads an [`Object`], and writes its own [`Condition`]s and its own [`Block`] of
//! `status.armature`. A [`StatusUpdate`] merges those into the stored status, and recomputes `Ready`
//! from all [`STAGES`]. A [`Problem`] carries a [`Reason`] from where a failure is detected to a
//! false condition or an event.
//!
//! Nothing here does I/O, reads a clock or generates a random number.

mod arm_id;
mod condition;
mod config_kind;
mod digest;
mod field_path;
mod managed_fields;
mod manifest_version;
pub mod names;
mod object;
mod object_key;
mod operator_spec;
pub mod policy;
mod problem;
mod provisioning_state;
mod reason;
mod redact;
mod stage;
pub mod status;
pub mod text;

pub use arm_id::{ArmId, InvalidArmId};
pub use condition::{Condition, ConditionStatus, ConditionType};
pub use config_kind::ConfigKind;
pub use digest::{Digest, Fingerprint, FingerprintKey, compute_digest, compute_hash};
pub use field_path::{FieldPath, InvalidFieldPath, Segment};
pub use managed_fields::{ManagedFields, ManagedFieldsEntry};
pub use manifest_version::ManifestVersions;
pub use object::{Metadata, Object, OwnerReference};
pub use object_key::{Collection, GroupKind, KindName, ObjectKey};
pub use operator_spec::{ExportEntry, ExportSource, OperatorSpec, UpdateMethod};
pub use problem::{Problem, RetryClass, Severity};
pub use provisioning_state::ProvisioningState;
pub use reason::Reason;
pub use redact::Redactor;
pub use stage::{RequiredStages, STAGES, Stage, compute_ready_condition};
pub use status::{Block, StatusUpdate};
