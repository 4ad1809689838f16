//! Which credential an object uses. A missing credential never falls back to a broader one.

use armature_api::names::annotation::{ALLOW_GLOBAL_CREDENTIAL, CREDENTIAL_FROM};
use armature_api::status::CredentialSource;
use armature_api::{Object, Problem, Reason};

fn get_credential_annotation(object: &Object) -> Option<&str> {
    object.annotation(CREDENTIAL_FROM).filter(|name| !name.is_empty())
}

/// Returns the name of the Secret in which to look for the object's credential.
pub fn get_credential_secret_name(object: &Object) -> &str {
    get_credential_annotation(object).unwrap_or(CredentialSource::NAMESPACE_SECRET)
}

/// Chooses the most specific credential that is available. `has_secret` is whether the Secret from
/// [`get_credential_secret_name`] exists.
///
/// If `recorded` is a Secret, the operator's credential is chosen only if an annotation allows it.
pub fn choose_credential(
    object: &Object,
    recorded: Option<&CredentialSource>,
    has_secret: bool,
) -> Result<CredentialSource, Problem> {
    let annotated_name = get_credential_annotation(object);
    if has_secret {
        return Ok(match annotated_name {
            Some(name) => CredentialSource::Secret(name.to_owned()),
            None => CredentialSource::Namespace,
        });
    }
    let recorded_name = recorded
        .and_then(CredentialSource::secret_name)
        .filter(|_| object.annotation(ALLOW_GLOBAL_CREDENTIAL) != Some("true"));
    let message = match (annotated_name, recorded_name) {
        (None, None) => return Ok(CredentialSource::Global),
        (Some(name), _) => format!(
            "annotation {CREDENTIAL_FROM}: there is no Secret {name:?} in this namespace; create it"
        ),
        (None, Some(name)) => format!(
            "The object used the credential in Secret {name:?}, and does not fall back to the operator's; \
             restore that one, or annotate the object with {ALLOW_GLOBAL_CREDENTIAL}: \"true\""
        ),
    };
    Err(Problem::warning(Reason::CredentialNotFound, message))
}
