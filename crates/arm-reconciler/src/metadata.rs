//! The metadata that accompanies a claim: its signed copy, the finalizer and the owner's labels.

use armature_api::names::{FINALIZER, recorded};
use armature_api::status::{Applied, ResolvedOwner};
use armature_api::text::split_api_version;
use armature_api::{FingerprintKey, Object};
use armature_arm_provider::is_derived_reference;
use armature_plan::claim::encode_signed_claim;
use serde_json::{Map, Value, json};

const OWNER_NAME: &str = "serviceoperator.azure.com/owner-name";
const OWNER_GROUP_KIND: &str = "serviceoperator.azure.com/owner-group-kind";
const OWNER_UID: &str = "serviceoperator.azure.com/owner-uid";
const MAX_LABEL_LENGTH: usize = 63;

/// Returns the merge patch that removes the ownerReferences derived from `spec.owner`, if there are any.
pub fn build_owner_reference_patch(object: &Object) -> Option<Value> {
    let (derived, others): (Vec<_>, Vec<_>) = object
        .metadata
        .owner_references
        .iter()
        .partition(|reference| is_derived_reference(reference));
    (!derived.is_empty()).then(|| json!({"metadata": {"ownerReferences": others}}))
}

/// Returns the merge patch that makes the object's metadata match its claim, or `None` if it does.
pub fn build_metadata_patch(
    object: &Object,
    applied: &Applied,
    owner: Option<&ResolvedOwner>,
    key: &FingerprintKey,
) -> Option<Value> {
    let claim = applied.claim.as_ref()?;
    let retained = (!applied.retained_descendants.is_empty())
        .then(|| (recorded::RETAINED_DESCENDANTS, json!(applied.retained_descendants).to_string()));
    let annotations = [
        (recorded::CLAIM, encode_signed_claim(object, claim, key)),
        (recorded::RESOURCE_ID, claim.id.to_string()),
    ]
    .into_iter()
    .chain(retained);
    let changed: Map<_, _> = annotations
        .filter(|(name, value)| object.annotation(name) != Some(value))
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect();

    let mut metadata = Map::new();
    if !changed.is_empty() {
        metadata.insert("annotations".to_owned(), changed.into());
    }
    if !object.has_finalizer(FINALIZER) {
        let finalizers = object.metadata.finalizers.iter().map(String::as_str).chain([FINALIZER]);
        metadata.insert("finalizers".to_owned(), finalizers.collect());
    }
    // An edit of `spec.owner` that would change the id is rejected, and leaves the labels unchanged.
    let is_new_owner = |owner: &&ResolvedOwner| {
        !owner.is_missing
            && owner.id.contains(&claim.id)
            && object.metadata.labels.get(OWNER_UID) != Some(&owner.uid)
    };
    if let Some(owner) = owner.filter(is_new_owner) {
        let group_kind = format!("{}.{}", owner.kind, split_api_version(&owner.api_version).0);
        let labels = json!({
            OWNER_NAME: truncate_label_value(&owner.name),
            OWNER_GROUP_KIND: truncate_label_value(&group_kind),
            OWNER_UID: owner.uid,
        });
        metadata.insert("labels".to_owned(), labels);
    }
    (!metadata.is_empty()).then(|| json!({"metadata": metadata}))
}

fn truncate_label_value(text: &str) -> &str {
    text[..text.floor_char_boundary(MAX_LABEL_LENGTH)]
        .trim_end_matches(|character: char| !character.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use armature_api::status::{Claim, CredentialSource, Origin};
    use armature_plan::claim::load_applied_status;

    use super::*;

    fn create_key() -> FingerprintKey {
        FingerprintKey::new(&[1; 64])
    }

    fn create_claimed_object(origin: Origin) -> (Object, Applied) {
        let id = "/subscriptions/s/resourceGroups/g".parse().unwrap();
        let claim = Claim {
            id,
            origin,
            credential: CredentialSource::Global,
            version: "v1".into(),
            superseded_applies: Vec::new(),
            uid: "old".into(),
        };
        let applied = Applied { claim: Some(claim), ..Applied::default() };
        let object = serde_json::from_value(
            build_metadata_patch(&Object::default(), &applied, None, &create_key()).unwrap(),
        )
        .unwrap();
        (object, applied)
    }

    #[test]
    fn a_claim_is_loaded_from_the_annotation_and_not_written_again() {
        let (object, applied) = create_claimed_object(Origin::Created);
        assert_eq!(load_applied_status(&object, &create_key()), applied);
        assert_eq!(build_metadata_patch(&object, &applied, None, &create_key()), None);
    }

    #[test]
    fn a_copy_inherits_nothing_even_with_its_status() {
        let (mut copy, applied) = create_claimed_object(Origin::Created);
        copy.metadata.namespace = "other".into();
        copy.status = json!({"armature": {"applied": applied}});
        assert_eq!(load_applied_status(&copy, &create_key()).claim, None);
    }

    #[test]
    fn an_edited_claim_fails_verification() {
        let (mut object, _) = create_claimed_object(Origin::Adopted);
        object
            .metadata
            .annotations
            .values_mut()
            .for_each(|text| *text = text.replace("Adopted", "Created"));
        assert_eq!(load_applied_status(&object, &create_key()).claim, None);
    }

    #[test]
    fn a_long_name_is_truncated_to_a_valid_label_value() {
        assert_eq!(truncate_label_value(&format!("{}-tail", "a".repeat(62))), "a".repeat(62));
    }
}
