//! Resolves an object's owner, references, and ConfigMap and Secret inputs. Nothing here does I/O.
//!
//! [`Dependencies::from_object`] parses a spec. [`Dependencies::resolve`] computes a [`Resolution`]
//! (the `resolved` status block and two conditions) from that, the previous result in the object's
//! status, a [`TargetLookup`] and the [`ConfigInputs`] that the caller has read. [`TargetIndex`] is
//! the lookup for a cluster. It also reports the [`Topic`]s that each change affects, so that only
//! the objects subscribed to them are reconciled.

mod blocker;
mod condition;
mod config_input;
mod cycle;
mod dependencies;
mod grant;
mod index;
mod label_index;
mod limits;
mod lookup;
mod matching;
mod previous;
mod reference;
mod resolve;
mod selector;
mod target;
mod topic;

pub use config_input::{ConfigInputs, SecretKeys, build_config_entry_key};
pub use dependencies::Dependencies;
pub use grant::{Access, ReferenceGrant, build_not_granted_problem};
pub use index::TargetIndex;
pub use limits::{MAX_INPUT_BYTES, MAX_INPUTS};
pub use lookup::TargetLookup;
pub use resolve::Resolution;
pub use selector::Selection;
pub use target::{BlockedState, Target, TargetState, get_controller_uid};
pub use topic::Topic;
