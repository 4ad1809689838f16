//! Some samples have fields that their kind does not have. ASO's test harness accepted them.

use armature_api::{FieldPath, Segment};
use armature_plan::manifest::validate_manifest;
use serde_json::Value;

use super::{Sample, load_samples};

/// A file, and the field below `spec` that must be rejected. Two of the OpenShift cluster's are
/// required and missing. The rest are unknown.
const INVALID_FIELDS: &[(&str, &str)] = &[
    ("v1api20230501preview_api.yaml", "ApiVersionSetReference"),
    ("v1api20240501_authorizationprovidersauthorization.yaml", "oauth2GrantType"),
    ("v20230501preview_api.yaml", "ApiVersionSetReference"),
    ("v20240501_authorizationprovidersauthorization.yaml", "oauth2GrantType"),
    ("v1api20241101_redisaccesspolicy.yaml", "type"),
    ("v20241101_redisaccesspolicy.yaml", "type"),
    ("v1api20260630preview_hcpopenshiftcluster.yaml", "owner.group"),
    ("v1api20260630preview_hcpopenshiftcluster.yaml", "owner.kind"),
    (
        "v1api20260630preview_hcpopenshiftcluster.yaml",
        "properties.etcd.dataEncryption.customerManaged.kms.visibility",
    ),
    (
        "v1api20260630preview_hcpopenshiftcluster.yaml",
        "properties.platform.vnetIntegrationSubnetReference",
    ),
    ("v1api20260630preview_hcpopenshiftclustersexternalauth.yaml", "owner.group"),
    ("v1api20260630preview_hcpopenshiftclustersexternalauth.yaml", "owner.kind"),
    ("v1api20260630preview_hcpopenshiftclustersnodepool.yaml", "owner.group"),
    ("v1api20260630preview_hcpopenshiftclustersnodepool.yaml", "owner.kind"),
    ("v1api20240301_customcertificate.yaml", "location"),
    ("v1api20240301_customdomain.yaml", "customCertificate.group"),
    ("v1api20240301_customdomain.yaml", "customCertificate.kind"),
    ("v1api20240301_customdomain.yaml", "customCertificate.name"),
    ("v1api20240301_customdomain.yaml", "location"),
    ("v20250101_serversencryptionprotector.yaml", "azureName"),
];

/// Reduces `sample` to the fields that ASO used. Its harness read field names ignoring case.
pub fn remove_invalid_fields(sample: &mut Sample) {
    let name = sample.file_name().to_owned();
    for (_, field) in INVALID_FIELDS.iter().filter(|(file, _)| *file == name) {
        let mut path: FieldPath = field.parse().unwrap();
        let intended_field = sample
            .version
            .spec
            .fields
            .iter()
            .find(|candidate| candidate.name.eq_ignore_ascii_case(field));
        if let Some(Segment::Key(key)) = path.0.pop()
            && let Some(Value::Object(parent)) = path.find_value_mut(&mut sample.object.spec)
            && let Some(value) = parent.remove(&key)
        {
            parent.extend(intended_field.map(|field| (field.name.to_owned(), value)));
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_sample_is_valid_except_for_its_known_invalid_fields() {
    let samples = load_samples("samples");
    let mut rejected = Vec::new();
    for sample in &samples {
        for problem in validate_manifest(sample.version, &sample.object) {
            println!("{}: {problem}", sample.file);
            rejected.push(format!(
                "{}: {}",
                sample.file_name(),
                problem.message.split(':').next().unwrap()
            ));
        }
    }
    println!("{} manifests, {} fields rejected", samples.len(), rejected.len());
    let expected: Vec<_> =
        INVALID_FIELDS.iter().map(|(file, field)| format!("{file}: spec.{field}")).collect();
    assert_eq!(rejected, expected);
}
