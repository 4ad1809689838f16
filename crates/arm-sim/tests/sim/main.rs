//! Integration tests that call the simulator over HTTPS.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "test utility functions"
)]

mod arm;
mod binary;
mod corpus;
mod faults;
mod kinds;
mod operations;
mod resources;
mod tokens;
