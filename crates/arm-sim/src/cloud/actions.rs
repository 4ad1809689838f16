//! POST actions, most of which return keys.

use serde_json::Value;

use super::{Cloud, OperationFaults, errors::unknown_path_error, operations::OperationKind};
use crate::{
    Style,
    id::ResourceId,
    message::{HandlerResult, HttpRequest, HttpResponse},
};

impl Cloud {
    pub(super) fn handle_action(
        &mut self,
        request: &HttpRequest,
        operation_faults: OperationFaults,
    ) -> HandlerResult {
        let (id, action) =
            parse_action_path(&request.path).ok_or_else(|| unknown_path_error(request))?;
        if let Some(code) = self
            .store
            .get(&id)
            .filter(|resource| resource.is_hidden)
            .and_then(|resource| resource.behavior.not_provisioned_error_code.as_ref())
        {
            return Err(HttpResponse::error(409, code, "The resource must be provisioned first."));
        }
        let resource = self.get_existing(&id)?;
        let is_long_running = resource.behavior.long_running_actions.contains(&action);
        let style = self.select_style(
            &id,
            if is_long_running { Style::Location } else { Style::Immediate },
            &operation_faults,
        );
        let body = match self.action_reply(&id.text, &action) {
            Some(body) => body,
            None if action.starts_with("regenerate") && !resource.behavior.actions.is_empty() => {
                self.rotate_keys(&id.text).map_err(|_| unknown_path_error(request))?;
                self.action_reply(&id.text, "listkeys").unwrap_or_default()
            }
            None if is_long_running => Value::Null,
            None => return Err(unknown_path_error(request)),
        };
        if style == Style::Immediate
            || (!is_long_running
                && operation_faults.is_empty()
                && self.quirks.find_style(&id).is_none())
        {
            return Ok(HttpResponse::new(200, body));
        }
        Ok(self.start_action(request, OperationKind::Action(body), style, operation_faults))
    }

    /// Returns the response body of the POST action `action`, for example `listKeys`.
    pub fn action_reply(&self, id: &str, action: &str) -> Option<Value> {
        let resource = self.store.get(&ResourceId::parse(id)?)?;
        let body = self
            .quirks
            .find_action_body(&resource.id, action)
            .or(resource.behavior.actions.get(&action.to_lowercase()))?;
        Some(resource.template_context().render(body))
    }

    pub(super) fn start_action(
        &mut self,
        request: &HttpRequest,
        kind: OperationKind,
        style: Style,
        operation_faults: OperationFaults,
    ) -> HttpResponse {
        let style = if style == Style::AsyncOperation { style } else { Style::Location };
        let operation = self.start_operation(kind, style, operation_faults);
        self.add_polling_headers(request, operation, HttpResponse::empty(202))
    }
}

fn parse_action_path(path: &str) -> Option<(ResourceId, String)> {
    let (id, action) = path.trim_end_matches('/').rsplit_once('/')?;
    Some((ResourceId::parse(id)?, action.to_lowercase()))
}
