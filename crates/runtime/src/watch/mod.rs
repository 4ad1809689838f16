//! Watches on CRDs, on the objects of the kinds that they install, and on what reconciles have read.

pub(crate) mod crds;
pub(crate) mod metadata;
pub(crate) mod objects;
pub(crate) mod registry;
mod retry;
