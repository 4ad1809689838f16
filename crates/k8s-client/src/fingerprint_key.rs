//! The key with which a component fingerprints secrets, stored in a Secret that its replicas share.

use armature_api::FingerprintKey;
use armature_api::names::{KEY_FIELD, format_key_secret_name};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::core::ObjectMeta;

use crate::api_kind::ApiKind;
use crate::client::KubeClient;
use crate::error::ClientError;

impl KubeClient {
    /// Reads the fingerprint key of `component` in `namespace`, and creates it if it is absent. The Secret
    /// is a copy that can be created again.
    ///
    /// Fails with [`ClientError::Conflict`] if another replica creates it at the same time.
    pub async fn get_or_create_fingerprint_key(
        &self,
        namespace: &str,
        component: &str,
    ) -> Result<(FingerprintKey, Secret), ClientError> {
        let key = ApiKind::secrets().key(namespace, &format_key_secret_name(component));
        let secret: Secret = match self.get(&key).await? {
            Some(secret) => secret,
            None => self.create(key.kind(), namespace, &generate_key_secret(key.name())?).await?,
        };
        let bytes =
            secret.data.as_ref().and_then(|data| data.get(KEY_FIELD)?.0.as_slice().try_into().ok());
        let bytes: &[u8; FingerprintKey::LENGTH] =
            bytes.ok_or_else(|| ClientError::InvalidFingerprintKey(key.to_string()))?;
        Ok((FingerprintKey::new(bytes), build_key_secret(key.name(), bytes.to_vec())))
    }
}

fn generate_key_secret(name: &str) -> Result<Secret, ClientError> {
    let mut bytes = vec![0; FingerprintKey::LENGTH];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| ClientError::Random)?;
    Ok(build_key_secret(name, bytes))
}

fn build_key_secret(name: &str, bytes: Vec<u8>) -> Secret {
    Secret {
        metadata: ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() },
        data: Some([(KEY_FIELD.to_owned(), ByteString(bytes))].into()),
        immutable: Some(true),
        ..Secret::default()
    }
}
