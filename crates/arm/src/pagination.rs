//! Lists a collection by following `nextLink`.

use azure_core::http::Method;
use serde_json::Value;

use crate::client::{NO_FENCE, PreparedRequest};
use crate::response::Response;
use crate::{ArmError, Client, Request, Target};

pub(crate) const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 64 << 20;

impl Client {
    /// Returns every item of a collection or an error, never a partial list. A missing parent
    /// resource is an error too.
    pub async fn list(&self, target: Target, api_version: &str) -> Result<Vec<Value>, ArmError> {
        let resource_type = target.resource_type();
        let request = self.prepare_request(&Request::new(Method::Get, target, api_version))?;
        let first_page = self.execute_request(request, NO_FENCE).await?.parse_json()?;
        self.collect_pages(first_page, &resource_type).await
    }

    /// Returns the items of `page` and of all subsequent pages.
    pub(crate) async fn collect_pages(
        &self,
        mut page: Value,
        resource_type: &str,
    ) -> Result<Vec<Value>, ArmError> {
        let mut items = Vec::new();
        let mut byte_count = 0;
        for _ in 0..MAX_PAGES {
            let next_link = get_next_link(&page).map(str::to_owned);
            items.extend(extract_items(page)?);
            let Some(next_link) = next_link else { return Ok(items) };
            let response = self.fetch_next_page(&next_link, resource_type).await?;
            byte_count += response.body.len();
            if byte_count > MAX_LIST_BYTES {
                break;
            }
            page = response.parse_json()?;
        }
        let detail = format!("exceeds {MAX_PAGES} pages or {} MiB", MAX_LIST_BYTES >> 20);
        Err(ArmError::new_invalid_response(detail))
    }

    async fn fetch_next_page(
        &self,
        next_link: &str,
        resource_type: &str,
    ) -> Result<Response, ArmError> {
        let Some(url) = self.cloud().resolve_link(next_link) else {
            return Err(ArmError::new_invalid_response("has a nextLink to another host"));
        };
        match self.execute_request(PreparedRequest::from_link(url, resource_type), NO_FENCE).await {
            // The caller must not mistake a missing page for a missing collection.
            Err(error) if error.status() == Some(404) => {
                Err(ArmError::new_invalid_response("has a nextLink that returns HTTP 404"))
            }
            result => result,
        }
    }
}

pub(crate) fn get_next_link(page: &Value) -> Option<&str> {
    let link = page["nextLink"].as_str().or(page["@odata.nextLink"].as_str());
    link.filter(|link| !link.is_empty())
}

/// `page` is an object with a `value` array, or an array.
fn extract_items(page: Value) -> Result<Vec<Value>, ArmError> {
    let items = match page {
        Value::Object(mut fields) => match fields.remove("value") {
            // Some providers omit `value` from an empty page.
            None | Some(Value::Null) if fields.keys().all(|key| key == "nextLink") => {
                return Ok(Vec::new());
            }
            value => value.unwrap_or_default(),
        },
        other => other,
    };
    match items {
        Value::Array(items) => Ok(items),
        _ => Err(ArmError::new_invalid_response("is not a list")),
    }
}
