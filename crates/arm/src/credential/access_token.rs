//! The result of a sign-in.

use std::time::Duration;

use secrecy::SecretString;

const MAX_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub(super) struct AccessToken {
    pub secret: SecretString,
    pub lifetime: Duration,
}

impl AccessToken {
    /// Returns `None` if `token` is empty or not printable ASCII, and so not valid in a header.
    /// Limits `lifetime` to [`MAX_LIFETIME`].
    pub fn new(token: &str, lifetime: Duration) -> Option<Self> {
        let is_valid = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        is_valid.then(|| Self { secret: token.into(), lifetime: lifetime.min(MAX_LIFETIME) })
    }
}
