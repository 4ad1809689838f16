//! The actions of `spec.managementPolicies`, and sets of them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Problem;

/// One element of `spec.managementPolicies`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Read the resource into `status`. Every other action requires it.
    Observe,
    /// Create the resource if it does not exist.
    Create,
    /// Send spec changes, and correct drift.
    Update,
    /// Delete the resource when the object is deleted.
    Delete,
    /// Keep the live value of every field that the spec does not declare.
    LateInitialize,
}

impl Action {
    /// Every action, in the order in which a set is serialized.
    pub const ALL: [Self; 5] =
        [Self::Observe, Self::Create, Self::Update, Self::Delete, Self::LateInitialize];
}

/// A bit set of actions. The empty set pauses reconciliation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Action>", into = "Vec<Action>")]
pub struct Permissions(u8);

impl Permissions {
    /// Creates the set that allows exactly `actions`.
    pub fn from_actions(actions: impl IntoIterator<Item = Action>) -> Self {
        Self(actions.into_iter().fold(0, |bits, action| bits | 1 << action as u8))
    }

    /// Parses `spec.managementPolicies`. Returns `None` if it is not set.
    pub fn from_spec(spec: &Value) -> Result<Option<Self>, Problem> {
        let to_problem = |message: &str| Problem::invalid("spec.managementPolicies", message);
        let names = match &spec["managementPolicies"] {
            Value::Null => return Ok(None),
            Value::Array(names) => names,
            other => {
                let message = format!("{other} is not a list; write one such as [Observe, Update]");
                return Err(to_problem(&message));
            }
        };
        let all = Self::from_actions(Action::ALL);
        let mut permissions = Self(0);
        for name in names {
            permissions.0 |= match Action::deserialize(name) {
                Ok(action) => Self::from_actions([action]).0,
                Err(_) if name == "*" => all.0,
                Err(_) => {
                    return Err(to_problem(&format!("{name} is not a policy; use {all} or \"*\"")));
                }
            };
        }
        if !permissions.is_paused() && !permissions.allows(Action::Observe) {
            let message =
                "Armature reads before it writes; add Observe, or empty the list to pause";
            return Err(to_problem(message));
        }
        Ok(Some(permissions))
    }

    /// Whether the set contains `action`.
    pub fn allows(self, action: Action) -> bool {
        self.0 & 1 << action as u8 != 0
    }

    /// Whether the set is empty.
    pub fn is_paused(self) -> bool {
        self.0 == 0
    }

    /// Whether the spec's values can ever be sent to Azure.
    pub fn sends_spec(self) -> bool {
        self.allows(Action::Create) || self.allows(Action::Update)
    }

    /// Whether the object may write or delete the resource, and is not only an observer.
    pub fn is_manager(self) -> bool {
        self.sends_spec() || self.allows(Action::Delete)
    }

    /// Returns the actions that both `self` and `other` allow.
    pub fn intersect(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Returns the set with `action` removed.
    pub fn without(self, action: Action) -> Self {
        Self(self.0 & !Self::from_actions([action]).0)
    }
}

impl From<Vec<Action>> for Permissions {
    fn from(actions: Vec<Action>) -> Self {
        Self::from_actions(actions)
    }
}

impl From<Permissions> for Vec<Action> {
    fn from(permissions: Permissions) -> Self {
        Action::ALL.into_iter().filter(|action| permissions.allows(*action)).collect()
    }
}

impl fmt::Display for Permissions {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}", Vec::from(*self))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_policies(names: Value) -> Result<Option<Permissions>, Problem> {
        Permissions::from_spec(&json!({"managementPolicies": names}))
    }

    #[test]
    fn set_is_accepted_only_if_it_is_empty_or_has_observe() {
        for bits in 0..32 {
            let permissions = Permissions(bits);
            let is_valid = bits == 0 || permissions.allows(Action::Observe);
            assert_eq!(
                parse_policies(json!(permissions)).ok(),
                is_valid.then_some(Some(permissions))
            );
        }
        assert_eq!(parse_policies(json!(["*"])), Ok(Some(Permissions::from_actions(Action::ALL))));
    }
}
