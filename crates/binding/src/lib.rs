//! What an AnnotationBinding may set on its target, and which keys it owns.
//!
//! [`Binding::from_object`] validates the spec against a [`TargetPolicy`]. The caller reads each
//! field's [`ValueSource`] and the [`LiveTarget`], and [`plan_binding`] returns the apply to send.
//!
//! Each binding writes by server-side apply under its own field manager, so the target itself
//! records which keys the binding owns, and an apply with fewer keys releases the others.
//!
//! Nothing here does I/O, reads a clock or draws a random number.

mod binding;
mod live_target;
mod plan;
mod spec;
mod target_policy;
mod values;

pub use binding::{Binding, format_field_manager};
pub use live_target::{FieldOwnership, LiveTarget};
pub use plan::{Annotated, DesiredFields, Plan, plan_binding, plan_release};
pub use spec::{ConfigKey, Field, ResourceField, Section, Target, ValueSource};
pub use target_policy::{DEFAULT_DENIED_KEYS, DEFAULT_TARGET_KINDS, TargetPolicy};
