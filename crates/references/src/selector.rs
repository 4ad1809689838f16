//! Selection of targets by their labels and their controller.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use armature_api::Collection;
use serde::{Deserialize, Serialize};

use crate::Target;

/// The `selector` field of a reference.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct LabelSelector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Requirement>,
    match_controller_ref: bool,
}

/// Its serialized form, including the field order, is an input of stored digests.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Requirement {
    pub key: String,
    pub operator: Operator,
    #[serde(default)]
    pub values: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

/// A selector applied to one collection. `matchLabels` is normalized to `In` requirements, so
/// equivalent selectors compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    /// The kind and namespace to select from.
    pub collection: Collection,
    pub(crate) requirements: BTreeSet<Requirement>,
    /// The UID of the controller that a match must have. It is empty, and so matches nothing, if
    /// the selecting object has no controller itself.
    pub(crate) controller_uid: Option<String>,
}

impl Selection {
    pub(crate) fn new(
        collection: Collection,
        selector: LabelSelector,
        own_controller_uid: Option<&str>,
    ) -> Result<Self, String> {
        for Requirement { key, operator, values } in &selector.match_expressions {
            let takes_values = matches!(operator, Operator::In | Operator::NotIn);
            if takes_values == values.is_empty() {
                let detail = if takes_values { "needs values" } else { "takes no values" };
                return Err(format!("the selector's {operator:?} on {key:?} {detail}"));
            }
        }
        let labels = selector.match_labels.into_iter().map(|(key, value)| Requirement {
            key,
            operator: Operator::In,
            values: [value].into(),
        });
        let controller_uid = own_controller_uid.unwrap_or_default();
        Ok(Self {
            collection,
            requirements: labels.chain(selector.match_expressions).collect(),
            controller_uid: selector.match_controller_ref.then(|| controller_uid.to_owned()),
        })
    }

    /// Whether `target`, which must be in the collection, matches. One that is being deleted never
    /// does: Azure may reject its deletion while dependents still reference it.
    pub fn matches(&self, target: &Target) -> bool {
        !target.state.is_deleting
            && (self.controller_uid.is_none() || self.controller_uid == target.controller_uid)
            && self
                .requirements
                .iter()
                .all(|requirement| requirement.matches(target.get_label(&requirement.key)))
    }
}

impl Requirement {
    fn matches(&self, label: Option<&str>) -> bool {
        let is_listed = label.is_some_and(|label| self.values.contains(label));
        match self.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
        }
    }
}

/// Uses the syntax of `kubectl get -l`.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { key, operator, values } = self;
        let value_list = Vec::from_iter(values.iter().map(String::as_str)).join(",");
        match operator {
            Operator::In if values.len() == 1 => write!(f, "{key}={value_list}"),
            Operator::In => write!(f, "{key} in ({value_list})"),
            Operator::NotIn => write!(f, "{key} notin ({value_list})"),
            Operator::Exists => write!(f, "{key}"),
            Operator::DoesNotExist => write!(f, "!{key}"),
        }
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let labels = Vec::from_iter(self.requirements.iter().map(ToString::to_string));
        write!(f, "{{{}}}", labels.join(","))?;
        f.write_str(match self.controller_uid.as_deref() {
            None => "",
            Some("") => " with this object's controller (it has none)",
            Some(_) => " with this object's controller",
        })
    }
}
