//! Credentials: their sources, their authentication methods, and their access tokens.
//!
//! `global`, `secret` and `azure_cli` each build a [`Credential`]. `sign_in` exchanges it for an
//! access token, which a [`TokenCache`] stores and renews.

mod access_token;
mod azure_cli;
mod certificate;
mod global;
mod identity;
mod identity_file;
mod keys;
mod pod;
mod secret;
mod sign_in;
mod token_cache;

pub(crate) use self::global::GlobalCredentialSource;
pub(crate) use self::identity::{Credential, Principal};
pub(crate) use self::keys::{CredentialData, SUBSCRIPTION_ID};
pub(crate) use self::pod::PodEnvironment;
pub(crate) use self::secret::SecretPolicy;
pub(crate) use self::token_cache::TokenCache;
