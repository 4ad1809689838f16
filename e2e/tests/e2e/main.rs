//! The scenarios, with a module for each topic. They are one binary so that they share one control
//! plane.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "helpers of tests")]

mod any_type;
mod api_versions;
mod bindings;
mod chaos;
mod chart;
mod conditions;
mod corpus;
mod crd_install;
mod crds;
mod examples;
mod exports;
mod harness;
mod kinds;
mod limits;
mod manual;
mod migration;
mod monitoring;
mod plan_import;
mod reconciler;
mod references;
mod restore;
mod rollouts;
mod stored;
mod target_namespaces;
mod tenancy;
mod tree;
