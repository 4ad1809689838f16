//! Opens the credential that the reconciler recorded for an object. It never falls back to another.

use armature_api::status::CredentialSource;
use armature_api::{Object, Problem, Reason};
use armature_arm::{Client, ClientFactory};
use armature_arm_provider::credentials::authorize_client;
use armature_arm_provider::{NamespaceSettings, NamespaceView};
use armature_k8s_client::ApiKind;
use armature_runtime::{Error, ReconcileContext};
use k8s_openapi::api::core::v1::Secret;

use crate::error::ExportError;

pub struct Credentials {
    pub client_factory: ClientFactory,
    /// The label selector for the namespaces that may use the operator's identity.
    pub global_namespace_selector: Option<String>,
}

impl Credentials {
    /// Returns the ARM client for `source`, if the object's namespace may use its identity.
    pub async fn get_client(
        &self,
        context: &ReconcileContext,
        source: &CredentialSource,
    ) -> Result<Client, ExportError> {
        let namespace_name = context.key().namespace();
        let client = match source.secret_name() {
            None => self.client_factory.get_global_client()?,
            Some(name) => {
                let key = ApiKind::secrets().key(namespace_name, name);
                let Some(secret) = context.read_object::<Secret>(&key).await? else {
                    let message = format!("The credential {key} does not exist; restore it");
                    return Err(Problem::warning(Reason::CredentialNotFound, message).into());
                };
                let data = secret.data.into_iter().flatten().map(|(key, value)| (key, value.0));
                self.client_factory.get_secret_client(&data.collect())?
            }
        };
        // The reconciler also checks this, but Secrets and Namespaces change, and status can be forged.
        let view = ObjectNamespace { context, selector: self.global_namespace_selector.as_deref() };
        match authorize_client(&view, &client).await? {
            Some(problem) => Err(problem.into()),
            None => Ok(client),
        }
    }
}

/// The Namespace of the object that is being reconciled, read uncached.
struct ObjectNamespace<'a> {
    context: &'a ReconcileContext,
    selector: Option<&'a str>,
}

impl NamespaceView for ObjectNamespace<'_> {
    type Error = Error;

    fn object(&self) -> &Object {
        self.context.object()
    }

    async fn get_namespace_settings(&self, name: &str) -> Result<NamespaceSettings, Error> {
        let namespace = self.context.read_object(&ApiKind::namespaces().key("", name)).await?;
        Ok(NamespaceSettings::from_namespace(&namespace.unwrap_or_default(), None))
    }

    async fn find_unmatched_credential_selector(&self) -> Result<Option<String>, Error> {
        self.context.find_unmatched_selector(self.selector).await
    }
}
