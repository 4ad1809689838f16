//! Why there is no snapshot to simulate.

use armature_k8s_client::{ClientError, ListError};

/// A failure that leaves the whole dry run without a result. One object's failure is in its entry.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    /// A GET from the API server failed.
    #[error("cannot read {kind} {name}")]
    Get {
        /// The object's kind.
        kind: String,
        /// The object's name.
        name: String,
        /// The client's error.
        source: ClientError,
    },
    /// A list from the API server failed.
    #[error(transparent)]
    List(#[from] ListError),
    /// The API server returned something that is not a Kubernetes object.
    #[error(transparent)]
    Decode(#[from] serde_json::Error),
    /// The operator's default reconcile policy is not one of the allowed values.
    #[error("--default-reconcile-policy: {0}")]
    InvalidDefaultPolicy(String),
}

impl SnapshotError {
    /// Whether the API server answered with HTTP 403.
    pub(crate) fn is_forbidden(&self) -> bool {
        match self {
            Self::Get { source, .. } | Self::List(ListError { source, .. }) => {
                source.is_forbidden()
            }
            Self::Decode(_) | Self::InvalidDefaultPolicy(_) => false,
        }
    }
}

/// Turns HTTP 403 into `None`, for a read that a dry run can do without.
pub(crate) fn ignore_forbidden<T>(
    result: Result<T, SnapshotError>,
) -> Result<Option<T>, SnapshotError> {
    match result {
        Err(error) if error.is_forbidden() => Ok(None),
        result => result.map(Some),
    }
}
