//! The controller runtime: everything that a controller needs from Kubernetes and from its process,
//! and nothing of Azure.
//!
//! A controller's `main` calls [`process::run`], connects a [`Manager`] and passes it to
//! [`run_controller`]. Watches pass each object to [`Controller::handle_watch_event`], which decides
//! whether the controller reconciles it and hashes its relevant fields. If that hash has changed,
//! the object goes through one work queue to [`Controller::reconcile`], on the replica that owns its
//! shard. The [`ReconcileContext`] subscribes to what the reconcile reads, and the object is enqueued
//! again when any of that changes.
//!
//! The manager keeps its `ObjectCache`, `WorkQueue`, `Subscriptions` and `ShardLease` in a
//! `Scheduler`, behind one lock. The lock is never held across an `await`, a call to the controller
//! or another lock.
//!
//! # Guarantees
//!
//! - An object has one reconcile at a time, and a change during a reconcile causes another.
//! - A reconcile's own writes do not cause another.
//! - No reconcile starts before each watch that existed at startup has listed its objects or failed.
//! - Every write to the reconciled object sends the `resourceVersion` that the reconcile read.
//!
//! # Relation to kube-runtime
//!
//! | Part | In kube-runtime | Used? |
//! |---|---|---|
//! | `watch::objects`, `watch::crds` | `watcher` | Yes. Objects are decoded one by one, so that an invalid one cannot stop a watch |
//! | `watch::metadata` | `metadata_watcher` | No: it lists every object first. This watch starts at the current `resourceVersion`, so its cost does not depend on the number of Secrets |
//! | `watch::retry` | `default_backoff` | No: that starts at 800 ms, and a new CRD is served much sooner. It also hides the failure count, on which startup depends |
//! | `shards` | `watch_object`, `default_backoff` | Yes, to watch the Lease. kube-runtime has no leader election or sharding |
//! | [`run_controller`] | `Controller` | No: that has one kind, fixed when it is built, and its own concurrency limit. Here hundreds of kinds are added and removed with their CRDs, and share one queue and one limit |
//! | `WorkQueue` | `scheduler`, inside `Controller` | No: that orders by time only. It has no priorities, no fairness between namespaces, no mutual exclusion between related objects, and cannot drop the work of a lost shard |
//! | `ObjectCache` | `reflector`, `Store` | No: that keeps every object, decoded. This keeps JSON, and only for objects in owned shards that are not idle and ready. It also takes a reconcile's own writes before the watch delivers them |
//! | [`EnqueueOptions`] | `predicate_filter` | No: that cannot tell a reconcile's own writes from those of others |
//! | `Subscriptions` | `Controller::watches` | No: that needs a fixed mapping from a changed object to its dependents. Here each reconcile records what it read |
//! | [`Requeue`] | `Action`, `error_policy` | No: they have no failure count for each object, and no priority |
//! | [`ReconcileContext::set_finalizer`] | `finalizer` | No: that removes the finalizer as soon as one cleanup returns `Ok`, and does not check the shard. A deletion in Azure takes many reconciles |
//! | [`ReconcileContext::publish_event`] | `Recorder` | No: that writes `events.k8s.io` events and patches repeats. This creates core `v1` events, and omits a repeated Warning |

mod backoff;
mod cache;
mod context;
mod controller;
mod dispatch;
mod enqueue_options;
mod error;
mod key_secret;
mod local_hash;
mod manager;
mod metrics;
pub mod process;
mod queue;
mod requeue;
mod scheduler;
mod settings;
mod shards;
mod subscriptions;
mod topic;
mod watch;

pub use backoff::compute_backoff;
pub use context::ReconcileContext;
pub use context::events::EventType;
pub use controller::{BuiltinWatch, Controller};
pub use dispatch::run_controller;
pub use enqueue_options::EnqueueOptions;
pub use error::Error;
pub use manager::Manager;
pub use requeue::Requeue;
pub use settings::{ManagerArgs, ManagerConfig};
pub use topic::Topic;
