use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use armature_api::names::DEFINITION;
use armature_api::{Object, Problem};
use armature_plan::manifest::{InputSource, build_arm_body, build_status, validate_manifest};
use serde_json::json;

use armature_api::names::ADDED_GROUP;
use armature_catalog::{Owner, registry};
use serde_json::Value;

use super::kind::build_crd;
use super::type_files::{TypeFiles, TypeVersion};

/// Invented types, laid out as upstream lays out its own.
const TYPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../e2e/tests/e2e/any_type/types");

fn register_crd(crd: &Value) -> &'static armature_catalog::Kind {
    let kind = crd["spec"]["names"]["kind"].as_str().unwrap();
    registry::register_kind(kind, crd["metadata"]["annotations"][DEFINITION].as_str()).unwrap();
    armature_catalog::find_kind(ADDED_GROUP, kind).unwrap()
}

fn add_kind(type_version: &str) -> &'static armature_catalog::Version {
    let type_files = TypeFiles::open(Path::new(TYPES)).unwrap();
    let resource = type_files.find(&type_version.parse().unwrap()).unwrap();
    register_crd(&build_crd(vec![resource]).unwrap()).storage_version()
}

struct FixedInputs;

impl InputSource for FixedInputs {
    fn get_resolved_value(&self, _: &str) -> Option<&Value> {
        None
    }

    fn read_secret_key(&self, _: &str, _: &str) -> Result<String, Problem> {
        Ok("hunter2".into())
    }

    fn read_secret_map(&self, _: &str) -> Result<BTreeMap<String, String>, Problem> {
        Ok(BTreeMap::new())
    }
}

#[test]
fn a_kind_has_flat_properties_references_and_secrets() {
    let version = add_kind("contoso.widgets/WIDGETS@2026-01-01");
    assert_eq!((version.kind, version.name), ("ContosoWidgetsWidget", "v20260101"));
    let (secret, id) = (json!({"name": "s", "key": "k"}), "/subscriptions/s/resourceGroups/g");
    let rules = json!([{"match": "a", "rules": [{"match": "b", "rules": []}]}]);
    let spec = json!({
        "owner": {"name": "g"}, "location": "here", "size": 3, "propertiesOwner": "me", "rules": rules,
        "identityReference": {"armId": id}, "adminPassword": secret, "connectionStringFromSecret": secret,
    });
    let mut body = build_arm_body(version, &spec, "w", &FixedInputs).unwrap();
    let properties = json!({
        "size": 3, "owner": "me", "rules": rules, "identityId": id,
        "adminPassword": "hunter2", "connectionString": "hunter2",
    });
    assert_eq!(body, json!({"name": "w", "location": "here", "properties": properties}));

    body["properties"]["endpoint"] = "https://w".into();
    let status = Value::from(build_status(version, &body, &Value::Null));
    assert_eq!(status["endpoint"], "https://w");
    assert!(!status.to_string().contains("hunter2"), "{status}");
}

#[test]
fn variants_are_one_object_that_requires_only_what_all_of_them_do() {
    let version = add_kind("Contoso.Widgets/widgets/parts@2026-01-01");
    let kind = "ContosoWidgetsWidget".to_owned();
    assert_eq!(*version.owner, Owner::Kind { group: ADDED_GROUP.into(), kind });
    let problems = |spec| {
        let object = json!({"metadata": {"name": "p"}, "spec": spec});
        let object: Object = serde_json::from_value(object).unwrap();
        Vec::from_iter(
            validate_manifest(version, &object).into_iter().map(|problem| problem.message),
        )
    };
    assert_eq!(problems(json!({"owner": {"name": "w"}, "shape": "Lever"})), [""; 0]);
    let messages = problems(json!({"owner": {"name": "w"}, "pin": "1234", "teeth": 11})).join("\n");
    for field in ["spec.shape", "spec.pin", "spec.teeth"] {
        assert!(messages.contains(field), "{messages}");
    }
}

#[test]
fn a_type_or_version_that_does_not_exist_is_named_in_the_error() {
    let type_files = TypeFiles::open(Path::new(TYPES)).unwrap();
    let error = |text: &str| type_files.find(&text.parse().unwrap()).err().unwrap().to_string();
    assert!(error("Contoso.Widgets/widgets@2020-01-01").ends_with("use 2026-01-01"));
    assert!(
        error("Contoso.Widgets/gadgets@2026-01-01").contains("no type Contoso.Widgets/gadgets")
    );
    assert!("Contoso.Widgets/widgets".parse::<TypeVersion>().is_err());
}

/// Kubernetes' rules for a structural schema.
fn assert_structural(schema: &Value, path: &str) {
    let has = |keyword: &str| !schema[keyword].is_null();
    assert!(has("type") || has("x-kubernetes-preserve-unknown-fields"), "{path} has no type");
    assert!(!(has("properties") && has("additionalProperties")), "{path} is also a map");
    assert_eq!(schema["type"] == "array", has("items"), "{path}");
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(schema["properties"][name.as_str().unwrap()].is_object(), "{path} demands {name}");
    }
    let named = schema["properties"].as_object().into_iter().flatten().map(|(_, inner)| inner);
    let unnamed =
        ["items", "additionalProperties"].into_iter().filter_map(|keyword| schema.get(keyword));
    named.chain(unnamed).for_each(|inner| assert_structural(inner, path));
}

fn assert_label(name: &str) {
    let is_label = name.starts_with(|character: char| character.is_ascii_alphabetic())
        && name.len() <= 63
        && name.chars().all(|character| character.is_ascii_alphanumeric());
    assert!(is_label, "{name}");
}

#[test]
#[ignore = "needs the corpus"]
fn every_type_in_the_corpus_makes_a_valid_crd() {
    let root = Path::new(&std::env::var_os("ARMATURE_CORPUS").unwrap()).join("bicep-types");
    let index: BTreeMap<String, Value> =
        serde_json::from_slice(&std::fs::read(root.join("index.json")).unwrap()).unwrap();
    let newest: BTreeMap<_, _> = index.keys().map(|key| (key.split('@').next(), key)).collect();
    let type_files = TypeFiles::open(&root).unwrap();
    let (mut used_names, mut largest, mut scopes) =
        (BTreeSet::new(), 0, BTreeMap::<_, usize>::new());
    for type_version in newest.values() {
        let resource = type_files.find(&type_version.parse().unwrap()).unwrap();
        let capabilities = (resource.readable_scopes != 0, resource.writable_scopes != 0);
        *scopes.entry(capabilities).or_default() += 1;
        let crd =
            build_crd(vec![resource]).unwrap_or_else(|error| panic!("{type_version}: {error:#}"));
        let (names, version) = (&crd["spec"]["names"], &crd["spec"]["versions"][0]);
        let text = |name: &Value| name.as_str().unwrap().to_owned();
        for name in [&names["listKind"], &names["plural"], &version["name"]] {
            assert_label(&text(name));
        }
        for name in [&names["plural"], &names["singular"]] {
            assert!(
                used_names.insert(text(name)),
                "{type_version} takes the name {name} from another type"
            );
        }
        assert_structural(&version["schema"]["openAPIV3Schema"], type_version);
        let definition = text(&crd["metadata"]["annotations"][DEFINITION]);
        largest = largest.max(crd.to_string().len() + definition.len());
        let arm_type = register_crd(&crd).storage_version().arm_type;
        assert!(type_version.starts_with(&format!("{}@", arm_type.to_lowercase())));
    }
    println!(
        "{} types; by (readable, writable): {scopes:?}; annotations <= {largest}",
        newest.len()
    );
    assert!(largest < 256 << 10 && newest.len() > 3000);
}
