//! The decisions for the few kinds that need code of their own, which the catalog marks with a `Hook`.
//!
//! Each entry point takes the kind's version, and does nothing for a kind without its hook.

pub mod alias;
pub mod backup;
pub mod role;
#[cfg(test)]
mod tests;
pub mod vault;
