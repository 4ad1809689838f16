//! Paginated lists by subscription, resource group and parent.

use serde_json::{Value, json};

use super::{
    Cloud,
    errors::unknown_path_error,
    roles,
    store::{Resource, TOP_LEVEL_INDEX},
};
use crate::{
    id::{RESOURCE_GROUP_TYPE, ResourceId, SUBSCRIPTION_TYPE},
    message::{HandlerResult, HttpRequest, HttpResponse},
    pointer,
};

/// The fields that a `/resources` list includes.
const SUMMARY_FIELDS: [&str; 9] =
    ["id", "name", "type", "location", "tags", "kind", "sku", "identity", "managedBy"];

impl Cloud {
    pub(super) fn handle_list(&self, request: &HttpRequest) -> HandlerResult {
        let path = request.path.trim_end_matches('/');
        let resources_scope = (path.rsplit_once('/'))
            .filter(|(_, collection)| collection.eq_ignore_ascii_case("resources"))
            .and_then(|(scope, _)| ResourceId::parse(scope))
            .filter(|scope| {
                scope.has_type(RESOURCE_GROUP_TYPE) || scope.has_type(SUBSCRIPTION_TYPE)
            });
        if let Some(scope) = resources_scope {
            if scope.has_type(RESOURCE_GROUP_TYPE) {
                self.get_existing(&scope)?;
            }
            return Ok(self.build_page(
                request,
                TOP_LEVEL_INDEX,
                Some(&scope),
                Vec::new(),
                |resource| self.render_summary(resource),
            ));
        }
        let placeholder_id = ResourceId::parse(&format!("{path}/member"))
            .ok_or_else(|| unknown_path_error(request))?;
        self.require_parents(&placeholder_id)?;
        let is_first_page = request.get_query_parameter("$skiptoken").is_none();
        let built_in_roles = if is_first_page && placeholder_id.has_type(roles::TYPE) {
            roles::list_built_in(&placeholder_id).collect()
        } else {
            Vec::new()
        };
        Ok(self.build_page(
            request,
            &placeholder_id.arm_type,
            placeholder_id.parent().as_ref(),
            built_in_roles,
            |resource| self.render_list_item(resource),
        ))
    }

    fn build_page(
        &self,
        request: &HttpRequest,
        index: &str,
        scope: Option<&ResourceId>,
        mut items: Vec<Value>,
        render_item: impl Fn(&Resource) -> Value,
    ) -> HttpResponse {
        let top = request
            .get_query_parameter("$top")
            .and_then(|top| top.parse().ok())
            .unwrap_or(usize::MAX);
        let mut remaining = self.store.list(
            index,
            scope,
            request.get_query_parameter("$skiptoken").unwrap_or_default(),
        );
        let page: Vec<_> =
            remaining.by_ref().take(top.min(self.settings.page_size).max(1)).collect();
        items.extend(page.iter().map(|resource| render_item(resource)));
        let filter = request.get_query_parameter("$filter");
        if let Some((field, expected)) = filter.and_then(parse_equality_filter) {
            items.retain(|item| {
                pointer::get_str(item, field)
                    .is_some_and(|actual| actual.eq_ignore_ascii_case(expected))
            });
        }
        let mut body = json!({"value": items});
        if let (Some(last), Some(_)) = (page.last(), remaining.next()) {
            let parameters = [("$skiptoken", last.id.key.as_str())]
                .into_iter()
                .chain(filter.map(|filter| ("$filter", filter)));
            pointer::set_value(
                &mut body,
                "/nextLink",
                request.build_url(&request.raw_path, &parameters.collect::<Vec<_>>()),
            );
        }
        HttpResponse::new(200, body)
    }

    fn render_summary(&self, resource: &Resource) -> Value {
        let mut body = self.render_resource(resource);
        if let Value::Object(fields) = &mut body {
            fields.retain(|field, _| SUMMARY_FIELDS.contains(&field.as_str()));
        }
        body
    }
}

/// Parses a `$filter` such as `roleName eq 'Reader'` into a JSON pointer and a value. Returns
/// `None` for any other filter, which is then ignored.
fn parse_equality_filter(filter: &str) -> Option<(&'static str, &str)> {
    let (field, value) = filter.split_once(" eq ")?;
    let field = match field {
        "roleName" => "/properties/roleName",
        "principalId" => "/properties/principalId",
        "type" => "/properties/type",
        "resourceType" => "/type",
        _ => return None,
    };
    Some((field, value.trim_matches('\'')))
}
