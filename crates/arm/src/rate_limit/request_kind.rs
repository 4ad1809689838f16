//! The three kinds of request for which ARM keeps separate quotas.

use azure_core::http::Method;

use crate::response::Response;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum RequestKind {
    Read,
    Write,
    Delete,
}

impl RequestKind {
    pub fn from_method(method: Method) -> Self {
        match method {
            Method::Get | Method::Head => Self::Read,
            Method::Delete => Self::Delete,
            _ => Self::Write,
        }
    }

    /// The suffix of ARM's `x-ms-ratelimit-remaining-*` headers, and the `kind` metric label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Delete => "deletes",
        }
    }

    /// Returns the lowest remaining quota that the headers of `response` report for this kind.
    pub fn parse_remaining_quota(self, response: &Response) -> Option<u32> {
        let quotas = response.headers.iter().filter_map(|(name, value)| {
            let bucket = name.as_str().strip_prefix("x-ms-ratelimit-remaining-")?;
            match bucket.strip_suffix(self.as_str())? {
                "subscription-" | "subscription-global-" | "tenant-" => {
                    value.as_str().trim().parse().ok()
                }
                _ => None,
            }
        });
        quotas.min()
    }
}
