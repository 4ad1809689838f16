//! The running watches and their states.

use std::collections::HashMap;

use armature_k8s_client::ApiKind;
use tokio::sync::watch::Receiver;
use tokio_util::task::AbortOnDropHandle;

use crate::settings::WatchScope;

/// The state of a watch's initial list.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ListState {
    #[default]
    Listing,
    /// The watch keeps retrying, and startup no longer waits for it.
    Failing,
    Listed,
}

/// The state of a metadata watch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WatchHealth {
    Starting,
    Healthy,
    Failing,
}

/// One task and one state for each scope. Both are empty if the controller does not watch the kind.
struct KindWatch {
    list_states: Vec<ListState>,
    _tasks: Vec<AbortOnDropHandle<()>>,
}

#[derive(Default)]
pub(crate) struct WatchRegistry {
    crd_list_state: ListState,
    kinds: HashMap<ApiKind, KindWatch>,
    metadata_watches: HashMap<(ApiKind, WatchScope), Receiver<WatchHealth>>,
}

impl WatchRegistry {
    pub fn find_kind(&self, group: &str, kind: &str) -> Option<ApiKind> {
        self.kinds.get_key_value(&ApiKind::new(group, "", kind, "")).map(|(kind, _)| kind.clone())
    }

    pub fn has_listed(&self, kind: &ApiKind) -> bool {
        self.kinds
            .get(kind)
            .is_some_and(|watch| watch.list_states.iter().all(|state| *state == ListState::Listed))
    }

    pub fn has_listed_all_kinds(&self) -> bool {
        self.crd_list_state == ListState::Listed
            && self.iter_list_states().all(|state| state == ListState::Listed)
    }

    /// Whether the CRDs have been listed, and each kind has been listed or is failing.
    pub fn have_all_started(&self) -> bool {
        self.crd_list_state == ListState::Listed
            && self.iter_list_states().all(|state| state != ListState::Listing)
    }

    /// Registers `kind` with its watch `tasks`, and aborts any previous tasks of that kind.
    pub(super) fn insert_kind(&mut self, kind: &ApiKind, tasks: Vec<AbortOnDropHandle<()>>) {
        // `insert` alone would keep the previous key, which may have another version.
        self.kinds.remove(kind);
        let list_states = vec![ListState::Listing; tasks.len()];
        self.kinds.insert(kind.clone(), KindWatch { list_states, _tasks: tasks });
    }

    /// Unregisters `kind`, and aborts its tasks.
    pub(super) fn remove_kind(&mut self, kind: &ApiKind) {
        self.kinds.remove(kind);
    }

    pub(super) fn set_list_state(&mut self, kind: &ApiKind, scope_index: usize, state: ListState) {
        if let Some(watch) = self.kinds.get_mut(kind)
            && let Some(current_state) = watch.list_states.get_mut(scope_index)
        {
            *current_state = state;
        }
    }

    pub(super) fn mark_crds_listed(&mut self) {
        self.crd_list_state = ListState::Listed;
    }

    /// Returns the health of the metadata watch on `kind` in `scope`. Calls `start` if there is none.
    pub(super) fn get_or_start_metadata_watch(
        &mut self,
        kind: &ApiKind,
        scope: &WatchScope,
        start: impl FnOnce() -> Receiver<WatchHealth>,
    ) -> Receiver<WatchHealth> {
        self.metadata_watches.entry((kind.clone(), scope.clone())).or_insert_with(start).clone()
    }

    fn iter_list_states(&self) -> impl Iterator<Item = ListState> {
        self.kinds.values().flat_map(|watch| watch.list_states.iter().copied())
    }
}
