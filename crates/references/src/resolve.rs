//! Resolves all dependencies of one object into its status block and conditions.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use armature_api::status::{Resolved, ResolvedOwner, ResolvedReference, ResolvedTarget};
use armature_api::{
    Condition, ConditionType, ConfigKind, Digest, ObjectKey, Problem, Reason, StatusUpdate,
    compute_digest,
};
use serde_json::Value;

use crate::blocker::Blocker;
use crate::condition::ConditionBuilder;
use crate::config_input::ConfigInput;
use crate::dependencies::Dependency;
use crate::matching::{MatchResult, match_reference};
use crate::previous::{PreviousResolutions, compute_stored_size};
use crate::reference::{Reference, TargetSpec};
use crate::{ConfigInputs, Dependencies, MAX_INPUT_BYTES, Selection, TargetLookup, TargetState};

/// The resolver's output for one object.
#[derive(Debug, PartialEq)]
pub struct Resolution {
    /// `status.armature.resolved`. `None` if the object does not require the resolver.
    pub block: Option<Resolved>,
    /// The `OwnerResolved` condition. `None` if there is no owner to resolve.
    pub owner: Option<Condition>,
    /// The `ReferencesResolved` condition. `None` if there is no other input to resolve.
    pub references: Option<Condition>,
    /// The previous targets of selectors that are no longer selected. If the lookup is a cache,
    /// confirm with the API server that none still matches before publishing this resolution.
    pub deselected_targets: Vec<(Arc<Selection>, ObjectKey)>,
}

impl Resolution {
    /// Returns an update that sets the block and the conditions, and removes those that are `None`.
    pub fn to_status_update(&self) -> StatusUpdate {
        let update = match &self.block {
            Some(block) => StatusUpdate::new().with_block(block),
            None => StatusUpdate::new().without_block::<Resolved>(),
        };
        let conditions = [
            (ConditionType::OwnerResolved, &self.owner),
            (ConditionType::ReferencesResolved, &self.references),
        ];
        conditions.into_iter().fold(update, |update, (condition_type, condition)| match condition {
            Some(condition) => update.with_condition(condition.clone()),
            None => update.without_condition(condition_type),
        })
    }
}

impl Dependencies<'_> {
    /// Resolves the owner and the references with `lookup`, and the other inputs with
    /// `config_inputs`, which must cover [`list_config_inputs`](Self::list_config_inputs).
    pub fn resolve(&self, lookup: &impl TargetLookup, config_inputs: &ConfigInputs) -> Resolution {
        let generation = self.object.metadata.generation;
        let previous = self.object.block::<Resolved>().unwrap_or_default();
        let state = TargetState::from_object(self.object);
        let mut context = ResolveContext {
            dependent: &self.key,
            is_absent: state.is_observed == Some(false) && !state.is_creating,
            lookup,
            config_inputs,
            previous: PreviousResolutions::new(&previous.sources),
            remaining_bytes: MAX_INPUT_BYTES,
            resolved: Resolved { generation, ..Resolved::default() },
            deselected_targets: Vec::new(),
            owner: ConditionBuilder::default(),
            references: ConditionBuilder::default(),
        };
        match &self.owner {
            Some(Ok(reference)) => context.resolve_owner(reference, previous.owner.as_ref()),
            Some(Err(message)) => context.owner.add_parse_error("owner", message),
            None => {}
        }
        match &self.inputs {
            Ok(inputs) => {
                inputs.iter().for_each(|(path, input)| context.resolve_input(path, input))
            }
            Err(problem) => {
                context.references.add_problem(problem.clone());
                context.resolved.sources = previous.sources.clone();
            }
        }

        let ResolveContext { mut resolved, deselected_targets, owner, references, .. } = context;
        let waiting_for = owner.waiting_for.iter().chain(&references.waiting_for);
        resolved.waiting_for =
            BTreeSet::from_iter(waiting_for.map(ObjectKey::to_path)).into_iter().collect();
        let owner = owner.build(ConditionType::OwnerResolved, self.object, lookup);
        let references = references.build(ConditionType::ReferencesResolved, self.object, lookup);
        resolved.revision = Some(compute_revision(&resolved, &owner, &references));
        Resolution {
            block: self.required_stages.requires_resolver().then_some(resolved),
            owner: self.required_stages.owner.then_some(owner),
            references: self.required_stages.references.then_some(references),
            deselected_targets,
        }
    }
}

/// Returns a digest of what the reconciler reads: each part of `resolved` whose condition is true,
/// and whether there is a cycle, which the reconciler tries to break by publishing the object's id.
fn compute_revision(resolved: &Resolved, owner: &Condition, references: &Condition) -> Digest {
    let resolved_owner = resolved.owner.as_ref();
    let inputs = (&resolved.values, &resolved.secret_versions, &resolved.pending_paths);
    compute_digest(&(
        owner
            .is_true()
            .then(|| resolved_owner.map(|owner| (&owner.id, &owner.uid, owner.is_missing))),
        references.is_true().then_some(inputs),
        !references.is_true() && references.reason == Reason::DependencyCycle,
    ))
}

/// The state of one call to [`Dependencies::resolve`].
struct ResolveContext<'a, L> {
    dependent: &'a ObjectKey,
    /// The resource does not exist in Azure, so omitting a reference cannot unset a field there.
    is_absent: bool,
    lookup: &'a L,
    config_inputs: &'a ConfigInputs,
    previous: PreviousResolutions<'a>,
    /// The unused part of [`MAX_INPUT_BYTES`].
    remaining_bytes: usize,
    resolved: Resolved,
    deselected_targets: Vec<(Arc<Selection>, ObjectKey)>,
    owner: ConditionBuilder,
    references: ConditionBuilder,
}

impl<L: TargetLookup> ResolveContext<'_, L> {
    fn resolve_owner(&mut self, reference: &Reference, previous: Option<&ResolvedOwner>) {
        let previous =
            previous.filter(|owner| owner.reference_digest.as_ref() == Some(&reference.digest));
        let previous_targets = Vec::from_iter(previous.cloned().map(|owner| ResolvedTarget {
            name: owner.name,
            uid: owner.uid,
            id: owner.id,
            is_pending: false,
        }));
        let mut result = match_reference(self.dependent, reference, &previous_targets, self.lookup);
        if let MatchResult::Blocked(blocker) = &result
            && self.is_owner_removed(reference, previous, blocker)
        {
            result = MatchResult::PreviousKept(
                "its object has been deleted, and the resource keeps its id".to_owned(),
            );
        }
        self.resolved.owner = match result {
            MatchResult::Complete(targets) | MatchResult::Partial(targets, _) => {
                self.record_deselected_targets(reference, &previous_targets, &targets);
                targets.into_iter().next().map(|target| self.build_owner(reference, target))
            }
            MatchResult::PreviousKept(message) | MatchResult::Omitted(message) => {
                self.owner.add_kept_value("owner", &message);
                previous.map(|previous| ResolvedOwner { is_missing: true, ..previous.clone() })
            }
            MatchResult::Blocked(blocker) => {
                self.owner.add_blocker("owner", blocker);
                previous.cloned()
            }
        };
    }

    /// Whether the resource exists and the object of its `previous` owner has been removed, as after a release.
    fn is_owner_removed(
        &self,
        reference: &Reference,
        previous: Option<&ResolvedOwner>,
        blocker: &Blocker,
    ) -> bool {
        let is_removed = |owner: &ResolvedOwner| {
            self.lookup.get_target(&reference.collection.to_key(&owner.name)).is_none()
        };
        !self.is_absent
            && blocker.problem.reason == Reason::WaitingForOwner
            && previous.is_some_and(is_removed)
    }

    fn build_owner(&self, reference: &Reference, target: ResolvedTarget) -> ResolvedOwner {
        let (kind, namespace) = (&reference.collection.kind, &*reference.collection.namespace);
        ResolvedOwner {
            api_version: self.lookup.get_api_version(kind).unwrap_or_default().to_owned(),
            kind: kind.kind.to_string(),
            name: target.name,
            namespace: (namespace != self.dependent.namespace()).then(|| namespace.to_owned()),
            uid: target.uid,
            id: target.id,
            is_missing: false,
            reference_digest: Some(reference.digest.clone()),
        }
    }

    fn resolve_input(&mut self, path: &str, input: &Dependency) {
        match input {
            Dependency::Reference(reference) => self.resolve_reference(path, reference),
            Dependency::Config(input) => {
                if let Err(blocker) = self.resolve_config_input(path, input) {
                    self.references.add_blocker(path, blocker);
                }
            }
            Dependency::Malformed(message) => self.references.add_parse_error(path, message),
        }
    }

    fn resolve_reference(&mut self, path: &str, reference: &Reference) {
        let mut previous_targets = self.previous.find_targets(path, reference);
        // Making a reference optional must break a deadlock, even if it resolved to an id before.
        let has_pending_target = previous_targets.iter().any(|target| target.is_pending);
        if reference.is_optional && self.is_absent && has_pending_target {
            previous_targets = &[];
        }
        let targets = self.find_current_targets(path, reference, previous_targets);
        match targets.filter(|targets| self.reserve_bytes(path, compute_stored_size(targets))) {
            Some(targets) => {
                self.record_deselected_targets(reference, previous_targets, &targets);
                self.resolved
                    .values
                    .insert(path.to_owned(), build_field_value(reference, &targets));
                if targets.iter().any(|target| target.is_pending) {
                    self.resolved.pending_paths.push(path.to_owned());
                }
                let pending = targets.iter().filter(|target| target.is_pending);
                let pending_keys = pending.map(|target| reference.collection.to_key(&target.name));
                self.references.waiting_for.extend(pending_keys);
                self.record_targets(path, reference, targets);
            }
            None if self.previous.try_retain_targets(previous_targets) => {
                self.record_targets(path, reference, previous_targets.into());
            }
            None => {}
        }
    }

    /// Matches `reference` and adds its message to the condition. Returns `None` if it is blocked,
    /// or if the size limit has been reached.
    fn find_current_targets(
        &mut self,
        path: &str,
        reference: &Reference,
        previous_targets: &[ResolvedTarget],
    ) -> Option<Vec<ResolvedTarget>> {
        if self.remaining_bytes == 0 {
            return None;
        }
        match match_reference(self.dependent, reference, previous_targets, self.lookup) {
            MatchResult::Complete(targets) => Some(targets),
            MatchResult::Partial(targets, message) => {
                self.references.add_omitted_value(path, &message);
                Some(targets)
            }
            MatchResult::PreviousKept(message) => {
                self.references.add_kept_value(path, &message);
                Some(previous_targets.to_vec())
            }
            MatchResult::Omitted(message) => {
                self.references.add_omitted_value(path, &message);
                Some(Vec::new())
            }
            MatchResult::Blocked(blocker) => {
                let edge_bytes = blocker.waiting_for.iter().map(|key| key.to_path().len()).sum();
                if self.reserve_bytes(path, edge_bytes) {
                    self.references.add_blocker(path, blocker);
                }
                None
            }
        }
    }

    fn record_targets(&mut self, path: &str, reference: &Reference, targets: Vec<ResolvedTarget>) {
        if !targets.is_empty() {
            let entry = ResolvedReference { reference_digest: reference.digest.clone(), targets };
            self.resolved.sources.insert(path.to_owned(), entry);
        }
    }

    fn resolve_config_input(&mut self, path: &str, input: &ConfigInput) -> Result<(), Blocker> {
        match input.kind {
            ConfigKind::ConfigMap => {
                let value = input.get_config_map_value(self.config_inputs)?;
                if self.reserve_bytes(path, value.len()) {
                    self.resolved.values.insert(path.to_owned(), value.into());
                }
            }
            ConfigKind::Secret => {
                let version = input.get_secret_version(self.config_inputs)?;
                self.resolved.secret_versions.insert(input.name.to_owned(), version.to_owned());
            }
        }
        Ok(())
    }

    /// Returns whether `path` and `byte_count` more bytes fit in [`MAX_INPUT_BYTES`]. Only the first
    /// input that does not fit is reported.
    fn reserve_bytes(&mut self, path: &str, byte_count: usize) -> bool {
        let was_within_limit = self.remaining_bytes > 0;
        self.remaining_bytes = self.remaining_bytes.saturating_sub(path.len() + byte_count);
        if was_within_limit && self.remaining_bytes == 0 {
            let message = format!(
                "spec.{path}: the ids and ConfigMap values of one object may take {} KiB. \
                 Narrow its selectors, or shorten the values",
                MAX_INPUT_BYTES >> 10
            );
            self.references.add_problem(Problem::error(Reason::InputsTooLarge, message));
        }
        self.remaining_bytes > 0
    }

    fn record_deselected_targets(
        &mut self,
        reference: &Reference,
        previous_targets: &[ResolvedTarget],
        targets: &[ResolvedTarget],
    ) {
        let TargetSpec::Selector(selection) = &reference.target_spec else { return };
        let names: HashSet<_> = targets.iter().map(|target| &target.name).collect();
        for target in previous_targets.iter().filter(|target| !names.contains(&target.name)) {
            let key = reference.collection.to_key(&target.name);
            self.deselected_targets.push((selection.clone(), key));
        }
    }
}

/// Returns an id, a list of ids for a selector in a list, or null if `targets` is empty.
fn build_field_value(reference: &Reference, targets: &[ResolvedTarget]) -> Value {
    // Two objects may have the same ARM id.
    let mut seen_ids = HashSet::new();
    let unique_targets = targets.iter().filter(|target| seen_ids.insert(&target.id));
    let mut ids = unique_targets.map(|target| target.id.as_str());
    if reference.is_list_selector() && !targets.is_empty() {
        ids.collect()
    } else {
        ids.next().into()
    }
}
