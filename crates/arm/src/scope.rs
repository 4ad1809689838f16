//! Restricts the ARM scopes in which a credential may act, and the namespaces that may use it.

use armature_api::names::annotation::ALLOWED_IDENTITIES;
use armature_api::{ArmId, Problem, Reason};
use uuid::Uuid;

use crate::InvalidSetting;
use crate::settings::split_list;

/// The ARM ids under which a credential may act. An empty list allows every scope.
#[derive(Clone, Debug, Default)]
pub(crate) struct AllowedScopes(Vec<ArmId>);

impl AllowedScopes {
    const SETTING: &str = "ARMATURE_ALLOWED_SCOPES";

    /// Parses a comma-separated `list` of ARM ids.
    pub fn parse(list: Option<&str>) -> Result<Self, InvalidSetting> {
        let scopes: Vec<ArmId> =
            split_list(list).map(str::parse).collect::<Result<_, _>>().map_err(|error| {
                InvalidSetting::new(Self::SETTING, format!("is malformed: {error}"))
            })?;
        if list.is_some() && scopes.is_empty() {
            return Err(InvalidSetting::new(Self::SETTING, "names no ARM id"));
        }
        Ok(Self(scopes))
    }

    /// Checks a request to `id`, or a tenant-level request if `id` is `None`.
    pub fn check_scope(&self, id: Option<&ArmId>) -> Result<(), Problem> {
        if self.0.is_empty() || id.is_some_and(|id| self.0.iter().any(|scope| scope.contains(id))) {
            return Ok(());
        }
        let message = format!(
            "{} is outside the scopes of the operator's credential; give the object a credential \
             of its own, or have the scope added to {}",
            id.map_or("the tenant", ArmId::as_str),
            Self::SETTING,
        );
        Err(Problem::error(Reason::ScopeNotAllowed, message))
    }

    pub fn has_scope_in_subscription(&self, subscription: &str) -> bool {
        let mut subscriptions = self.0.iter().filter_map(ArmId::subscription_id);
        subscriptions.any(|candidate| candidate.eq_ignore_ascii_case(subscription))
    }
}

/// Checks that `id` is in `credential_subscription`, or in no subscription.
pub(crate) fn check_subscription(id: &ArmId, credential_subscription: &str) -> Result<(), Problem> {
    if let Some(subscription) = id.subscription_id()
        && !subscription.eq_ignore_ascii_case(credential_subscription)
    {
        let message = format!(
            "{id} is in subscription {subscription}, but the credential is for \
             {credential_subscription}; use a credential whose AZURE_SUBSCRIPTION_ID is \
             {subscription}"
        );
        return Err(Problem::error(Reason::SubscriptionMismatch, message));
    }
    Ok(())
}

/// An identity of the operator's pod that a Secret selects by its client id, without supplying a
/// client secret or a certificate.
#[derive(Clone, Copy, Debug)]
pub struct DelegatedPodIdentity(pub(crate) Uuid);

impl DelegatedPodIdentity {
    /// Checks that `namespace` may use this identity. `allowed_identities` is the value of its
    /// [`ALLOWED_IDENTITIES`] annotation.
    pub fn check_namespace(
        self,
        namespace: &str,
        allowed_identities: Option<&str>,
    ) -> Result<(), Problem> {
        let Self(client_id) = self;
        if split_list(allowed_identities)
            .any(|entry| entry == "*" || Uuid::try_parse(entry) == Ok(client_id))
        {
            return Ok(());
        }
        let message = format!(
            "the credential Secret names the identity {client_id} and contains no secret or \
             certificate; have a cluster administrator add that id to the annotation \
             {ALLOWED_IDENTITIES} of the Namespace {namespace}"
        );
        Err(Problem::warning(Reason::IdentityNotAllowed, message))
    }
}
