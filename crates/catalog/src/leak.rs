//! Allocations that live as long as the process.

/// Moves `value` to the heap and never frees it. The caller must bound the number of calls.
pub(crate) fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
