//! The end-to-end test harness: runs Armature's binaries against a real Kubernetes control plane
//! and the ARM simulator.
//!
//! The tests of a process share one [`ControlPlane`]. Each test creates a [`TestEnvironment`] with
//! its own namespaces, simulator and controller replicas, and accesses Kubernetes objects through
//! [`ObjectHandle`]s:
//!
//! ```text
//! let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
//! environment.apply_json(fixtures::resource_group("group"));
//! let identity = fixtures::identity("app", "group").with_config_map_export("clientId", "ids");
//! let app = environment.apply_json(identity);
//! let status = &app.wait_until_ready()["status"];
//! assert_eq!(status["clientId"], environment.config_map("ids").wait_for_key("clientId"));
//! app.delete().wait_until_deleted();
//! ```
//!
//! Each apply, patch and delete goes through the plan verifier, which runs `armature plan` first and
//! compares its output with the result: see [`TestEnvironmentBuilder::start`].
//!
//! Every call blocks, and panics with an explanation on failure. The harness does not build the
//! binaries: run `cargo build` first.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `KUBEBUILDER_ASSETS` | A directory with etcd, Helm and the Kubernetes binaries; missing ones are fetched |
//! | `ARMATURE_E2E_CONTROL_PLANE` | A running control plane to use, as `armature-e2e control-plane` prints it |
//! | `ARMATURE_E2E_TIMEOUT_SECONDS` | The timeout of every wait (default: 120) |
//! | `ARMATURE_CORPUS` | The corpus directory, for `make conformance` |

#![expect(clippy::expect_used, clippy::panic, reason = "a harness fails its test by panicking")]

mod api_client;
pub mod aso;
mod audit;
pub mod chaos;
mod command_output;
mod component;
mod control_plane;
mod environment;
pub mod fixtures;
mod http;
mod kind_registry;
mod metrics;
mod namespace;
mod object_handle;
mod paths;
mod plan_verifier;
mod process;
mod replica;
mod sandbox;
mod secret_tracker;
mod wait;
pub mod yaml;

pub use api_client::{ApiClient, ApiError, parse_object};
pub use audit::AuditEvent;
pub use command_output::CommandOutput;
pub use component::Component::{self, Exporter, Reconciler, Resolver, Syncer};
pub use control_plane::{CONTROL_PLANE_VARIABLE, ControlPlane};
pub use environment::{TestEnvironment, TestEnvironmentBuilder};
pub use namespace::Namespace;
pub use object_handle::ObjectHandle;
pub use paths::{get_binary_path, get_corpus_directory, get_project_path, get_tool_path};
pub use plan_verifier::SkipCause;
pub use replica::Replica;
pub use sandbox::{clean_up_sandbox, supervise_command};
pub use secret_tracker::contains_secret;
pub use wait::{block_on, wait_until, wait_until_some};
