//! What Armature may do to a resource.
//!
//! An object's [`DeclaredPolicy`] is merged with the policy of its Namespace or of the operator
//! into the effective [`Policy`].

mod effective;
mod permissions;

pub use effective::{DeclaredPolicy, Policy, ReconcilePolicy};
pub use permissions::{Action, Permissions};

pub use crate::operator_spec::IfExists;
