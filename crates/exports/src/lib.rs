//! The logic of exports from `spec.operatorSpec` to ConfigMaps and Secrets. Nothing here does I/O or
//! reads a clock.
//!
//! [`phase`] decides from an object's status whether to export. [`spec`] parses its entries and
//! groups them by destination. [`render`] computes their keys and values from the status and from ARM
//! responses. [`merge`] combines the result with the [`destination`]'s current content, which other
//! objects may share. [`schedule`] decides when values are fetched from ARM again.
//!
//! `output-exporter` does the reads and writes. `armature validate` and `armature plan` use [`spec`]
//! and [`render`] to check and predict exports.

pub mod destination;
mod expression_context;
pub mod merge;
pub mod phase;
mod problem;
pub mod render;
pub mod schedule;
pub mod spec;
mod syntax;
#[cfg(test)]
mod tests;
