//! Registration of resource providers in a subscription.

use serde_json::json;

use super::Cloud;
use crate::{id::ResourceId, message::HttpResponse};

const ALWAYS_REGISTERED: [&str; 2] = ["microsoft.resources", "microsoft.authorization"];

impl Cloud {
    /// Gets, registers or unregisters a provider. All arguments must be in lower case.
    pub(super) fn handle_provider_request(
        &mut self,
        subscription: &str,
        namespace: &str,
        action: Option<&str>,
    ) -> HttpResponse {
        let key = (subscription.to_owned(), namespace.to_owned());
        let state = match action {
            Some("register") => {
                self.registered_providers.insert(key);
                "Registered"
            }
            Some(_) => {
                self.registered_providers.remove(&key);
                "Unregistered"
            }
            None if self.is_registered(subscription, namespace) => "Registered",
            None => "NotRegistered",
        };
        let id = format!("/subscriptions/{subscription}/providers/{namespace}");
        HttpResponse::new(
            200,
            json!({"id": id, "namespace": namespace, "registrationState": state}),
        )
    }

    pub(super) fn require_registration(&self, id: &ResourceId) -> Result<(), HttpResponse> {
        let namespace = id.namespace();
        if id.subscription().is_none_or(|subscription| {
            self.is_registered(&subscription.to_lowercase(), &namespace.to_lowercase())
        }) {
            return Ok(());
        }
        let code = "MissingSubscriptionRegistration";
        let message = format!("The subscription is not registered to use namespace '{namespace}'.");
        let details = json!([{"code": code, "target": namespace, "message": message}]);
        Err(HttpResponse::new(
            409,
            json!({"error": {"code": code, "message": message, "details": details}}),
        ))
    }

    fn is_registered(&self, subscription: &str, namespace: &str) -> bool {
        !self.settings.require_registration
            || ALWAYS_REGISTERED.contains(&namespace)
            || self.registered_providers.contains(&(subscription.into(), namespace.into()))
    }
}
