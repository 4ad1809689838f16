//! The state of the simulated cloud. The sibling modules implement its methods.

use std::collections::{HashMap, HashSet};

use super::{
    operations::OperationTable,
    quirks::QuirkRegistry,
    store::{Resource, Store},
};
use crate::{Outcome, Settings};

/// The simulated resources. The public methods are out-of-band: they take effect immediately, and
/// bypass ARM's validation and the request log.
#[derive(Clone, Default)]
pub struct Cloud {
    pub(crate) settings: Settings,
    /// The effects of the current request so far.
    pub(crate) outcome: Outcome,
    pub(super) store: Store,
    pub(super) operations: OperationTable,
    pub(super) quirks: QuirkRegistry,
    /// Pairs of subscription id and provider namespace, in lower case.
    pub(super) registered_providers: HashSet<(String, String)>,
    /// Keyed by vault name in lower case, which is unique across subscriptions.
    pub(super) deleted_vaults: HashMap<String, DeletedVault>,
}

/// A soft-deleted Key Vault and its child resources.
#[derive(Clone)]
pub(super) struct DeletedVault {
    pub vault: Resource,
    pub children: Vec<Resource>,
}
