//! Blocking waits, and the Tokio runtime on which the blocking API runs its futures.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

const TIMEOUT_VARIABLE: &str = "ARMATURE_E2E_TIMEOUT_SECONDS";

/// The timeout of every wait and request. The default allows for a heavily loaded machine.
pub(crate) static WAIT_TIMEOUT: LazyLock<Duration> = LazyLock::new(|| {
    let Ok(text) = std::env::var(TIMEOUT_VARIABLE) else { return Duration::from_secs(120) };
    let seconds = text.parse().unwrap_or_else(|error| panic!("{TIMEOUT_VARIABLE}={text}: {error}"));
    Duration::from_secs(seconds)
});

/// Runs `future` to completion on the runtime that the harness's HTTP clients share.
pub fn block_on<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a Tokio runtime")
    });
    RUNTIME.block_on(future)
}

/// Calls `poll` until it returns `Ok`. After [`WAIT_TIMEOUT`], returns its last error.
pub(crate) fn poll_until_ok<T, E>(mut poll: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let deadline = Instant::now() + *WAIT_TIMEOUT;
    let mut interval = Duration::from_millis(5);
    loop {
        let result = poll();
        if result.is_ok() || Instant::now() >= deadline {
            return result;
        }
        std::thread::sleep(interval);
        interval = (interval * 2).min(Duration::from_millis(100));
    }
}

/// Calls `poll` until it returns a value. Use it for state that cannot be watched, such as a metric
/// or the simulator's resources. On timeout, it panics with `description`.
#[track_caller]
pub fn wait_until_some<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let Ok(value) = poll_until_ok(|| poll().ok_or(())) else {
        panic!("timed out after {:?} waiting for {description}", *WAIT_TIMEOUT)
    };
    value
}

/// Calls `predicate` until it returns true. On timeout, it panics with `description`.
#[track_caller]
pub fn wait_until(description: &str, mut predicate: impl FnMut() -> bool) {
    wait_until_some(description, || predicate().then_some(()));
}
