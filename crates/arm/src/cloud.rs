//! The endpoints of an Azure cloud: the only hosts that receive a credential or its tokens.

use url::Url;

use crate::InvalidSetting;

pub(crate) const AUTHORITY: &str = "AZURE_AUTHORITY_HOST";
pub(crate) const ENDPOINT: &str = "AZURE_RESOURCE_MANAGER_ENDPOINT";
pub(crate) const AUDIENCE: &str = "AZURE_RESOURCE_MANAGER_AUDIENCE";

/// Signed polling URLs reach 3,700 characters.
const MAX_LINK_LENGTH: usize = 16 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cloud {
    pub authority: Url,
    pub endpoint: Url,
    pub audience: String,
}

impl Cloud {
    /// Each argument that is `None` defaults to the public cloud's value.
    pub fn new(
        authority: Option<&str>,
        endpoint: Option<&str>,
        audience: Option<&str>,
    ) -> Result<Self, InvalidSetting> {
        let authority = authority.unwrap_or("https://login.microsoftonline.com/");
        let endpoint = endpoint.unwrap_or("https://management.azure.com/");
        Ok(Self {
            authority: parse_base_url(AUTHORITY, authority, &["https"])?,
            endpoint: parse_base_url(ENDPOINT, endpoint, &["https"])?,
            audience: audience.unwrap_or("https://management.core.windows.net/").to_owned(),
        })
    }

    /// Resolves a `link` from a response or a stored poller. Returns `None` unless it has the origin
    /// of `endpoint`, and so may receive an access token.
    pub fn resolve_link(&self, link: &str) -> Option<Url> {
        let has_valid_length = (1..=MAX_LINK_LENGTH).contains(&link.trim().len());
        self.endpoint.join(link).ok().filter(|url| {
            has_valid_length
                && url.scheme() == "https"
                && url.origin() == self.endpoint.origin()
                && !has_userinfo(url)
        })
    }
}

/// Parses `text`, the value of the setting `name`, as a server's URL with one of `schemes`.
pub(crate) fn parse_base_url(
    name: &'static str,
    text: &str,
    schemes: &[&str],
) -> Result<Url, InvalidSetting> {
    Url::parse(text)
        .ok()
        .filter(|url| schemes.contains(&url.scheme()) && !has_userinfo(url))
        .filter(|url| url.query().is_none() && url.fragment().is_none())
        .ok_or_else(|| {
            let scheme = schemes.join(" or ");
            InvalidSetting::new(name, format!("must be an {scheme} URL with no user name or query"))
        })
}

/// Appends `path`, which must be percent-encoded already, to the path of `base`.
pub(crate) fn append_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url
}

/// Returns the OAuth 2.0 token endpoint of `tenant` at `authority`.
pub(crate) fn build_token_url(authority: &Url, tenant: &str) -> Url {
    append_path(authority, &format!("/{tenant}/oauth2/v2.0/token"))
}

fn has_userinfo(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolve_link_accepts_only_the_arm_origin() {
        let cloud = Cloud::new(None, Some("https://arm.test"), None).unwrap();
        for link in ["https://arm.test/a?s=b%2Bc", "https://ARM.test:443/a?s=b%2Bc", "/a?s=b%2Bc"] {
            assert_eq!(cloud.resolve_link(link).unwrap().as_str(), "https://arm.test/a?s=b%2Bc");
        }
        for link in [
            "",
            "http://arm.test/a",
            "https://arm.test:8443/a",
            "https://arm.test.other.test/a",
            "https://arm.test@other.test/a",
            "https://user@arm.test/a",
            "blob:https://arm.test/a",
            "//other.test/a",
            "/\\other.test/a",
            &"/a".repeat(MAX_LINK_LENGTH),
        ] {
            assert_eq!(cloud.resolve_link(link), None, "{link}");
        }
    }
}
