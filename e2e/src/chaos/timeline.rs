//! The schedule of a round's two phases: build and teardown.

/// Events, each with its offset in milliseconds from the start of its phase.
pub type Timeline<T> = Vec<(u64, T)>;

/// The duration of the build phase.
pub const BUILD_MILLIS: u64 = 12_000;
/// The duration of the teardown phase.
pub const TEARDOWN_MILLIS: u64 = 5_000;
/// The offset in the build phase by which the transient CRD is installed.
pub const CRD_INSTALLED_MILLIS: u64 = 5_000;
