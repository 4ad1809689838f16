//! A client for Azure Resource Manager (ARM). It has no knowledge of Kubernetes or of any kind.
//!
//! [`ClientFactory`] creates one [`Client`] for each credential. A request goes through these
//! steps, in order:
//!
//! 1. `scope` checks that the credential may act on the target.
//! 2. `credential` supplies an access token, from its cache or by signing in.
//! 3. `rate_limit` delays or rejects the request, to stay within ARM's quotas.
//! 4. The caller's [`Fence`] confirms that this process may still write.
//! 5. `transport` sends the request once, or twice if ARM rejects a cached token.
//!
//! The caller is responsible for retries: an [`ArmError`] gives the delay, and says whether Azure
//! may have executed the request.
//!
//! A long-running operation returns a serializable poller, with which any process can resume it
//! through [`Client::poll`]. Access tokens are sent only to the configured ARM origin.

mod action;
mod client;
mod client_factory;
mod cloud;
mod credential;
mod error;
mod metrics;
mod operation;
mod pagination;
mod rate_limit;
mod registration;
mod request;
mod response;
mod scope;
mod settings;
#[cfg(test)]
mod tests;
mod transport;

pub use client::{Client, Fence, Resource};
pub use client_factory::ClientFactory;
pub use error::ArmError;
pub use operation::{InitialResponse, PollStatus};
pub use request::{RESOURCES_API_VERSION, Request, Target};
pub use scope::DelegatedPodIdentity;
pub use settings::{AzureSettings, InvalidSetting};
