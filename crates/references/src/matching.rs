//! Matches one reference to its targets, and applies its policy to the previous result.

use std::collections::HashMap;
use std::sync::Arc;

use armature_api::status::ResolvedTarget;
use armature_api::{ArmId, ObjectKey, Problem, Reason};

use crate::blocker::Blocker;
use crate::reference::{Reference, ReferenceRole, TargetSpec};
use crate::{Access, Selection, TargetLookup, TargetState, build_not_granted_problem};

/// The maximum number of an ambiguous selector's matches that a message lists.
const MAX_LISTED_MATCHES: usize = 10;

const PINNED_HINT: &str =
    "It is pinned to its first value: remove policy.resolve to follow the target";

/// The result for one reference. Each `String` is a message for the condition.
pub(crate) enum MatchResult {
    Complete(Vec<ResolvedTarget>),
    /// An optional selector in a list has some matches that are not usable yet.
    Partial(Vec<ResolvedTarget>, String),
    /// The previous value stays in effect.
    PreviousKept(String),
    /// An optional reference has never had a value, so its field is omitted.
    Omitted(String),
    Blocked(Blocker),
}

/// Resolves `reference` in the spec of `dependent`. `previous_targets` is its previous result.
pub(crate) fn match_reference(
    dependent: &ObjectKey,
    reference: &Reference,
    previous_targets: &[ResolvedTarget],
    lookup: &impl TargetLookup,
) -> MatchResult {
    let access = lookup.get_access(dependent.collection(), &reference.collection);
    let matcher = Matcher { dependent, reference, previous_targets, access, lookup };
    // No policy overrides these checks, and neither reveals what exists in the target's namespace.
    if let Err(problem) = matcher.check_kind().and_then(|()| matcher.check_grant()) {
        return MatchResult::Blocked(problem.into());
    }
    let has_previous_value = !previous_targets.is_empty();
    let has_pinned_value = reference.is_pinned && has_previous_value;
    match matcher.match_targets() {
        MatchResult::Complete(targets)
            if has_pinned_value && !has_same_ids(&targets, previous_targets) =>
        {
            MatchResult::PreviousKept(format!("its target's id has changed. {PINNED_HINT}"))
        }
        MatchResult::Blocked(blocker) if has_pinned_value => {
            MatchResult::PreviousKept(format!("{}. {PINNED_HINT}", blocker.problem))
        }
        MatchResult::Blocked(blocker)
            if reference.is_optional && blocker.problem.reason != Reason::AmbiguousSelector =>
        {
            let problem = &blocker.problem;
            if has_previous_value {
                MatchResult::PreviousKept(format!("{problem}. The last value is kept"))
            } else if reference.role == ReferenceRole::Owner {
                // The ARM id is derived from the owner, so the owner cannot be omitted.
                MatchResult::Blocked(blocker)
            } else {
                MatchResult::Omitted(format!("{problem}. It is left out until then"))
            }
        }
        result => result,
    }
}

fn has_same_ids(left: &[ResolvedTarget], right: &[ResolvedTarget]) -> bool {
    left.iter().map(|target| &target.id).eq(right.iter().map(|target| &target.id))
}

struct Matcher<'a, L> {
    dependent: &'a ObjectKey,
    reference: &'a Reference,
    previous_targets: &'a [ResolvedTarget],
    access: Access,
    lookup: &'a L,
}

impl<L: TargetLookup> Matcher<'_, L> {
    fn check_kind(&self) -> Result<(), Problem> {
        let kind = &self.reference.collection.kind;
        let is_known = self.lookup.get_api_version(kind).is_some()
            || armature_catalog::find_kind(&kind.group, &kind.kind).is_some();
        is_known.ok_or_else(|| {
            let hint = "Correct the group and the kind, or use armId";
            let message = format!("{kind} is not a kind of Azure resource. {hint}");
            Problem::error(Reason::InvalidSpec, message)
        })
    }

    fn check_grant(&self) -> Result<(), Problem> {
        let (from, to) = (self.dependent.collection(), &self.reference.collection);
        let deny_access = |name| Err(build_not_granted_problem(from, to, name));
        match &self.reference.target_spec {
            TargetSpec::Name(name) if !self.access.allows(name) => deny_access(Some(name)),
            TargetSpec::Selector(_) if self.access.allows_none() => deny_access(None),
            // Selecting again without a revoked target would remove it from the resource in Azure.
            _ => {
                match self.previous_targets.iter().find(|target| !self.access.allows(&target.name))
                {
                    Some(revoked) => deny_access(Some(&revoked.name)),
                    None => Ok(()),
                }
            }
        }
    }

    fn match_targets(&self) -> MatchResult {
        let names = match self.list_target_names() {
            Ok(names) => names,
            Err(problem) => return MatchResult::Blocked(problem.into()),
        };
        let previous_by_name: HashMap<_, _> =
            self.previous_targets.iter().map(|target| (target.name.as_str(), target)).collect();
        let mut targets = Vec::new();
        let mut blockers = Vec::new();
        for name in names {
            let previous = previous_by_name.get(&*name).copied();
            match self.resolve_target(&self.reference.collection.to_key(&name), previous) {
                Ok(target) => targets.push(target),
                Err(blocker) => {
                    targets.extend(previous.cloned());
                    blockers.push(blocker);
                }
            }
        }
        let blocker = blockers.into_iter().reduce(|mut first, next| {
            first.waiting_for.extend(next.waiting_for);
            first
        });
        let Reference { is_optional, is_pinned, .. } = *self.reference;
        let may_be_partial = is_optional && !is_pinned && self.reference.is_list_selector();
        match blocker {
            None => MatchResult::Complete(targets),
            Some(blocker) if may_be_partial && !targets.is_empty() => {
                let message = format!("{}. The other matches are used", blocker.problem);
                MatchResult::Partial(targets, message)
            }
            Some(blocker) => MatchResult::Blocked(blocker),
        }
    }

    /// Returns the sorted names of the objects that the reference denotes.
    fn list_target_names(&self) -> Result<Vec<Arc<str>>, Problem> {
        let kind = &self.reference.collection.kind;
        if self.lookup.get_api_version(kind).is_none() {
            return Err(self.build_not_found_problem(format!(
                "the CRD of {kind} is not installed. Install it (`armature crds --pattern {kind}`)"
            )));
        }
        match &self.reference.target_spec {
            TargetSpec::Name(name) => Ok(vec![name.clone()]),
            TargetSpec::Selector(selection) => self.select_names(selection),
        }
    }

    fn select_names(&self, selection: &Selection) -> Result<Vec<Arc<str>>, Problem> {
        let (kind, namespace) = (&selection.collection.kind.kind, &selection.collection.namespace);
        let own_name =
            (selection.collection == *self.dependent.collection()).then(|| self.dependent.name());
        let mut names = self.lookup.list_matching_names(selection);
        names.retain(|name| self.access.allows(name) && Some(&**name) != own_name);
        names.sort_unstable();
        if names.is_empty() {
            let granted = if self.access == Access::All { "" } else { "granted " };
            return Err(self.build_not_found_problem(format!(
                "no {granted}{kind} in namespace {namespace} matches {selection}. \
                 Label one, or correct the selector"
            )));
        }
        if names.len() == 1 || self.reference.is_list_selector() {
            return Ok(names);
        }
        let previous_name = self.previous_targets.first().map(|target| target.name.as_str());
        if let Some(name) = names.iter().find(|name| Some(&***name) == previous_name) {
            return Ok(vec![name.clone()]);
        }
        let suffix = if names.len() > MAX_LISTED_MATCHES { " and more" } else { "" };
        names.truncate(MAX_LISTED_MATCHES);
        let message = format!(
            "more than one {kind} in namespace {namespace} matches {selection}: {}{suffix}. \
             Narrow the selector, or name one",
            names.join(", "),
        );
        Err(Problem::error(Reason::AmbiguousSelector, message))
    }

    /// The error does not say why the target is blocked: that could disclose the state of another
    /// namespace, and it changes often enough to cause many status writes.
    fn resolve_target(
        &self,
        key: &ObjectKey,
        previous: Option<&ResolvedTarget>,
    ) -> Result<ResolvedTarget, Blocker> {
        let target = self.lookup.get_target(key).ok_or_else(|| {
            let message = format!("{key} does not exist. Create it, or correct the name");
            self.build_not_found_problem(message)
        })?;
        let state = &target.state;
        let previous = previous.filter(|previous| previous.uid == state.uid);
        let id = state.child_scope.as_ref().filter(|_| self.is_owner()).or(state.id.as_ref());
        let id = id.or(previous.map(|previous| &previous.id));
        match id.filter(|id| self.is_usable(state, id, previous)) {
            Some(id) => Ok(ResolvedTarget {
                name: key.name().to_owned(),
                uid: state.uid.clone(),
                id: id.clone(),
                is_pending: match state.is_observed {
                    Some(is_observed) => !is_observed,
                    None => previous.is_none_or(|previous| previous.is_pending),
                },
            }),
            None if state.is_deleting => {
                let message = format!("{key} is being deleted. Create it again, or name another");
                Err(self.build_not_found_problem(message).into())
            }
            None => Err(Blocker {
                problem: self.build_not_found_problem(format!(
                    "waiting for {key} to exist in Azure. If this lasts, see its Ready condition"
                )),
                waiting_for: vec![key.clone()],
            }),
        }
    }

    /// Whether the dependent may use `id`. `previous` is the earlier result for the same target UID.
    fn is_usable(
        &self,
        state: &TargetState,
        id: &ArmId,
        previous: Option<&ResolvedTarget>,
    ) -> bool {
        if state.is_forbidden {
            false
        } else if self.is_owner() {
            state.is_available() || previous.is_some_and(|previous| previous.id == *id)
        } else if previous.is_some() {
            true
        } else if self.reference.is_optional {
            // Azure may reject an id that does not exist yet, and this reference can be omitted.
            state.is_available()
        } else {
            !state.is_creating && !state.is_deleting
        }
    }

    fn is_owner(&self) -> bool {
        self.reference.role == ReferenceRole::Owner
    }

    fn build_not_found_problem(&self, message: String) -> Problem {
        let reason =
            if self.is_owner() { Reason::WaitingForOwner } else { Reason::ReferenceNotFound };
        Problem::warning(reason, message)
    }
}
