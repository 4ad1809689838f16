//! Which credential an object uses, and whether its namespace may use it.
//!
//! These rules are a security boundary. Every component that calls Azure for an object passes its
//! client through [`authorize_client`].

use armature_api::status::CredentialSource;
use armature_api::{Problem, Reason};
use armature_arm::Client;
use armature_plan::credential_policy::{choose_credential, get_credential_secret_name};

use crate::cluster_view::{ClusterView, NamespaceView};
use crate::error::PlanError;

/// Returns the problem if the object's namespace may not use the identity of `client`.
pub async fn authorize_client<V: NamespaceView>(
    view: &V,
    client: &Client,
) -> Result<Option<Problem>, V::Error> {
    if client.is_operator_identity()
        && let Some(selector) = view.find_unmatched_credential_selector().await?
    {
        let message = format!(
            "Only namespaces labelled {selector} may use the operator's credential; \
             create the Secret {} with one of this namespace's own",
            CredentialSource::NAMESPACE_SECRET
        );
        return Ok(Some(Problem::warning(Reason::CredentialNotFound, message)));
    }
    let Some(identity) = client.delegated_pod_identity() else { return Ok(None) };
    let namespace = &view.object().metadata.namespace;
    let settings = view.get_namespace_settings(namespace).await?;
    Ok(identity.check_namespace(namespace, settings.allowed_identities.as_deref()).err())
}

/// Opens and authorizes the narrowest credential that the object has, which is never broader than
/// the `recorded` one.
pub(crate) async fn select_credential<V: ClusterView>(
    view: &V,
    recorded: Option<&CredentialSource>,
) -> Result<(CredentialSource, Client), PlanError<V::Error>> {
    let secret_name = get_credential_secret_name(view.object());
    let opened = view.open_credential(secret_name).await.map_err(PlanError::Cluster)?;
    let source = choose_credential(view.object(), recorded, opened.has_secret)
        .map_err(PlanError::Credential)?;
    let client = opened.client.map_err(PlanError::Credential)?;
    match authorize_client(view, &client).await.map_err(PlanError::Cluster)? {
        Some(problem) => Err(PlanError::Credential(problem)),
        None => Ok((source, client)),
    }
}
