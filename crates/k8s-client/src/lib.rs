//! The Kubernetes client of the controllers and the CLI.
//!
//! A request names a kind ([`ApiKind`]) or an object ([`ObjectKey`]). [`KubeClient`] checks that the
//! names are safe URL segments, waits for a free slot, and sends the request with a timeout, over a
//! transport that trusts the same servers as kubectl. It decodes the response with [`decode`], so
//! that an object nested too deeply for the JSON parser cannot fail a whole list, and no error
//! contains part of a response. Watches get the same protection from [`RawObject`].
//!
//! Nothing here caches or retries.

mod api_kind;
mod client;
mod decode;
mod discovery;
mod error;
mod fingerprint_key;
mod list;
mod metadata;
#[cfg(test)]
mod mock_server;
mod raw_object;
mod tls;
mod write;

pub use api_kind::{ApiKind, ObjectKey};
pub use client::{ClientOptions, KubeClient};
pub use decode::decode;
pub use error::{ClientError, ListError};
pub use list::ObjectList;
pub use metadata::{MetadataOnly, PartialMetadata};
pub use raw_object::RawObject;
