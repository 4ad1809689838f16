//! The `armature` binary, run as a user runs it.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod common_behavior;
mod corpus;
mod files;
mod import;
mod plan;
mod process;
mod render;
mod render_output;
mod validate;
