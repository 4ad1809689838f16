//! Manifests from files, directories and standard input, parsed as kubectl parses them.

mod document;
mod excerpt;
mod input;
mod manifest;
mod yaml;

pub use excerpt::write_findings;
pub use input::{FileArgs, Files};
