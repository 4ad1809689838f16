//! Translating spec paths to ARM paths, and the schema at an ARM path.

use armature_plan::manifest::{BodySchema, translate_spec_path};

use crate::get_version;

const CLUSTER: &str = "containerservice/ManagedCluster/v1api20240901";

fn translate_path(path: &str) -> Result<String, String> {
    translate_spec_path(get_version(CLUSTER), &path.parse().unwrap()).map(|path| path.to_string())
}

#[test]
fn spec_path_is_translated_to_its_arm_path() {
    for (spec, arm) in [
        ("sku.tier", "sku.tier"),
        ("tags", "tags"),
        ("tags.a.b", r#"tags["a.b"]"#),
        ("tags[2024]", "tags.2024"),
        ("diskEncryptionSetReference", "properties.diskEncryptionSetID"),
        ("agentPoolProfiles[*].count", "properties.agentPoolProfiles[*].count"),
        ("agentPoolProfiles[1].tags.a.b", r#"properties.agentPoolProfiles[1].tags["a.b"]"#),
        ("agentPoolProfiles[mode].count", "properties.agentPoolProfiles.mode.count"),
        ("addonProfiles.omsagent.enabled", "properties.addonProfiles.omsagent.enabled"),
    ] {
        assert_eq!(translate_path(spec).as_deref(), Ok(arm));
    }
}

#[test]
fn path_that_cannot_match_is_rejected() {
    for (spec, remedy) in [
        ("sku.teir", "did you mean tier?"),
        ("agentPoolProfiles.count", "write agentPoolProfiles[*].count"),
        ("owner.name", "not sent to Azure"),
        ("location.x", "location has no parts"),
        ("sku[0]", "not a list"),
        ("identity.userAssignedIdentities[0]", "has no parts"),
    ] {
        let message = translate_path(spec).unwrap_err();
        assert!(message.contains(remedy), "{message}");
    }
}

#[test]
fn schema_marks_secrets_and_readable_properties() {
    let find_property = |kind, path: &str| {
        let mut schema = BodySchema::from_version(get_version(kind));
        let mut found = None;
        for key in path.split('.') {
            let object = if let BodySchema::List(element) = schema { element } else { schema };
            let BodySchema::Object(properties) = object else { panic!("{key}") };
            let property = properties.get(key)?;
            (schema, found) = (
                &property.schema,
                Some((
                    property.schema.clone(),
                    property.is_readable,
                    property.has_plaintext_alternative,
                )),
            );
        }
        found
    };
    assert_eq!(find_property(CLUSTER, "name"), None);
    assert_eq!(
        find_property(CLUSTER, "properties.dnsPrefix"),
        Some((BodySchema::Scalar, true, false))
    );
    assert_eq!(
        find_property(CLUSTER, "properties.servicePrincipalProfile.secret"),
        Some((BodySchema::Secret, false, false))
    );
    assert_eq!(
        find_property(CLUSTER, "identity.userAssignedIdentities"),
        Some((BodySchema::Map(BodySchema::Object([].into()).into()), true, false))
    );
    assert_eq!(
        find_property(
            "insights/ActionGroup/v1api20230101",
            "properties.webhookReceivers.serviceUri"
        ),
        Some((BodySchema::Secret, false, true))
    );
}
