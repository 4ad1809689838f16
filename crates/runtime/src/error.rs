//! The error that ends a reconcile.

use armature_k8s_client::ClientError;

/// Why a reconcile ended early. The runtime retries it with a short backoff.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An object has changed since the reconcile read it. The retry uses the current version.
    #[error("the object was modified during the reconcile")]
    Conflict,
    /// This replica may no longer write for the object.
    #[error("this replica no longer owns the object's shard")]
    ShardLost,
    /// A request to the API server failed, other than with a conflict.
    #[error(transparent)]
    Client(ClientError),
}

impl Error {
    /// The API server's error response, if there was one.
    pub fn status(&self) -> Option<&kube::core::Status> {
        match self {
            Self::Client(error) => error.status(),
            Self::Conflict | Self::ShardLost => None,
        }
    }

    /// Returns the message of a rejection by validation, admission, a quota or RBAC, which a retry
    /// does not change.
    pub fn get_rejection_message(&self) -> Option<&str> {
        let is_rejection =
            |code| (400..500).contains(&code) && ![401, 404, 408, 409, 410, 429].contains(&code);
        self.status()
            .filter(|status| is_rejection(status.code))
            .map(|status| status.message.as_str())
    }

    /// Whether the API server responded with HTTP 404.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Client(error) if error.is_not_found())
    }
}

impl From<ClientError> for Error {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Conflict => Self::Conflict,
            // The API server validates a stale list of finalizers before it compares the resourceVersion.
            error
                if error.status().is_some_and(|status| {
                    status.message.contains("no new finalizers can be added")
                }) =>
            {
                Self::Conflict
            }
            error => Self::Client(error),
        }
    }
}
