//! The configuration of a [`Manager`](crate::Manager).

use std::fmt::Display;
use std::num::NonZeroUsize;

/// The Kubernetes flags that every controller has.
#[derive(Clone, Debug, clap::Args)]
pub struct ManagerArgs {
    /// The namespace of the operator's own Leases and Secrets
    #[arg(long, env = "POD_NAMESPACE")]
    pub pod_namespace: String,

    /// The namespaces to work in, separated by commas [default: all]
    #[arg(long, env = "AZURE_TARGET_NAMESPACES", value_delimiter = ',')]
    target_namespaces: Vec<String>,

    /// How many objects one replica works on at once
    #[arg(long, env = "MAX_CONCURRENT_RECONCILES")]
    pub max_concurrent_reconciles: Option<NonZeroUsize>,
}

impl ManagerArgs {
    /// Returns a scope for each target namespace, or one for the whole cluster if there is none.
    pub(crate) fn list_watch_scopes(&self) -> Vec<WatchScope> {
        let names =
            self.target_namespaces.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        let mut scopes: Vec<_> = names.map(|name| WatchScope::Namespace(name.to_owned())).collect();
        scopes.sort();
        scopes.dedup();
        if scopes.is_empty() { vec![WatchScope::Cluster] } else { scopes }
    }
}

/// Takes the name of an added kind, and the `definition` annotation of its CRD.
type RegisterKind = Box<dyn Fn(&str, Option<&str>) -> Result<(), String> + Send + Sync>;

/// What a [`Manager`](crate::Manager) is created from.
pub struct ManagerConfig {
    pub(crate) component: &'static str,
    pub(crate) args: ManagerArgs,
    pub(crate) register_kind: Option<RegisterKind>,
}

impl ManagerConfig {
    /// `component` names the controller in its Lease, its key Secret, its events and its metrics.
    pub fn new(component: &'static str, args: ManagerArgs) -> Self {
        Self { component, args, register_kind: None }
    }

    /// Sets the catalog's function that registers an added kind from its name and definition. It is
    /// a parameter, so that a controller that handles no Azure kind does not link the catalog's data.
    ///
    /// The runtime calls it before watching the objects of an added kind, and again when the
    /// definition changes. The objects are watched even if it fails.
    pub fn with_kind_registry<E: Display + 'static>(
        self,
        register_kind: fn(&str, Option<&str>) -> Result<(), E>,
    ) -> Self {
        let register_kind: RegisterKind = Box::new(move |kind, definition| {
            register_kind(kind, definition).map_err(|error| error.to_string())
        });
        Self { register_kind: Some(register_kind), ..self }
    }
}

/// The part of the cluster that one watch covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum WatchScope {
    Cluster,
    Namespace(String),
}

impl WatchScope {
    /// The namespace for a request, which is empty for the whole cluster.
    pub fn namespace(&self) -> &str {
        match self {
            Self::Cluster => "",
            Self::Namespace(name) => name,
        }
    }

    pub fn contains(&self, namespace: &str) -> bool {
        match self {
            Self::Cluster => true,
            Self::Namespace(name) => name == namespace,
        }
    }
}
