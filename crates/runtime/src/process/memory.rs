//! Releases memory after a burst of work.

/// Returns the heap's free pages to the system. glibc does so by itself only at the heap's end.
pub(crate) fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "no safe wrapper exists")]
    // SAFETY: it takes no pointer, and locks the allocator as `free` does.
    unsafe {
        libc::malloc_trim(0);
    }
}
