//! Parses and validates `operatorSpec.actions`.

use std::collections::BTreeMap;

use armature_api::{Object, OperatorSpec, Problem};

const MAX_ACTIONS: usize = 8;
const MAX_ACTION_BYTES: usize = 160;

/// Each ARM action, keyed by the name under which expressions read its response.
pub(crate) type Actions<'a> = BTreeMap<&'a str, &'a str>;

pub(crate) fn parse_actions(object: &Object) -> Result<Actions<'_>, Problem> {
    let field = format_args!("{}.actions", OperatorSpec::PATH);
    let mut actions = Actions::new();
    for (name, action) in object.operator_spec().list_actions(MAX_ACTIONS)? {
        if name.len() + action.len() > MAX_ACTION_BYTES {
            let message = format_args!("keep a name and its action to {MAX_ACTION_BYTES} bytes");
            return Err(Problem::invalid(field, message));
        }
        if !is_list_action(action) {
            let message = "only an action that lists can be called; write one such as listKeys";
            return Err(Problem::invalid(format_args!("{field}.{name}"), message));
        }
        actions.insert(name, action);
    }
    Ok(actions)
}

/// Exports run under any management policy, so `action` must be read-only, and its path must stay
/// below the resource's id.
fn is_list_action(action: &str) -> bool {
    let is_valid_segment = |segment: &str| {
        !segment.is_empty()
            && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let verb = action.rsplit('/').next().and_then(|last_segment| last_segment.get(..4));
    action.split('/').all(is_valid_segment)
        && verb.is_some_and(|verb| verb.eq_ignore_ascii_case("list"))
}
