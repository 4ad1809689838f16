//! For each recorded PUT of a sample, our id, api-version and body equal ASO's.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::policy::{Action, Permissions};
use armature_api::{ArmId, FieldPath, Problem};
use armature_catalog::InputKind;
use armature_plan::hooks::{role, vault::CreateMode};
use armature_plan::manifest::{InputSource, ResourceIdInputs, build_arm_body, compute_resource_id};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::invalid_samples::remove_invalid_fields;
use super::{Case, Exchange, RecordedResource, Sample, load_cases, load_samples};

const SUBSCRIPTION: &str = "00000000-0000-0000-0000-000000000000";
/// A placeholder for a value from a Secret or a ConfigMap. It compares equal to any string.
const PLACEHOLDER: &str = "<from the cluster>";

/// A kind, the path at which its request differs from ASO's, and the cause.
const KNOWN_DIFFERENCES: &[(&str, &str, &str)] = &[
    ("LoadBalancer", "properties.inboundNatRules", "the reconciler adds the live children"),
    ("VirtualNetwork", "properties.subnets", "the reconciler adds the live children"),
];

/// A case's manifests, as ASO's harness applied them.
struct SampleSet<'a> {
    case: &'a Case,
    group: &'a str,
    /// Each with the name by which other manifests refer to it.
    samples: Vec<(String, Sample)>,
}

impl<'a> SampleSet<'a> {
    fn from_case(case: &'a Case) -> Option<Self> {
        let (directory, group) = (case.samples.as_ref()?, case.resource_group.as_deref()?);
        let mut sample_set = Self { case, group, samples: Vec::new() };
        for mut sample in load_samples(directory) {
            remove_invalid_fields(&mut sample);
            let original_name = sample.object.metadata.name.clone();
            sample_set.apply_harness_names(&original_name, &mut sample);
            sample_set.samples.push((original_name, sample));
        }
        Some(sample_set)
    }

    fn find_recorded(&self, name: &str, sample: &Sample) -> Option<&'a RecordedResource> {
        self.case.resources.iter().find(|recorded| {
            sample.file.ends_with(&format!("/{}", recorded.file))
                && recorded.kind == sample.object.kind
                && recorded.name == name
        })
    }

    fn apply_harness_names(&self, name: &str, sample: &mut Sample) {
        let is_renamed = self.case.random_names && !sample.file.contains("/refs/");
        let recorded =
            self.find_recorded(name, sample).and_then(|recorded| recorded.azure_name.as_ref());
        if let Some(random) = recorded.filter(|name| is_renamed && name.starts_with("asotest")) {
            sample.object.metadata.name = random.clone();
        }
        let spec = &mut sample.object.spec;
        let inputs = sample.version.list_inputs(spec).into_iter().map(|input| input.path);
        for path in inputs.chain(["owner".parse().unwrap()]).collect::<Vec<_>>() {
            if let Some(Value::String(id)) = path.with_key("armId").find_value_mut(spec) {
                *id = id.replace("aso-sample-rg", self.group);
            }
        }
        let is_in_group = sample.owner_kind() == "ResourceGroup";
        if is_in_group && sample.object.spec["owner"]["name"].is_string() {
            sample.object.spec["owner"]["name"] = self.group.into();
        }
        sample.object.metadata.namespace = self.compute_namespace();
    }

    /// The harness's namespace, which UUID names depend on: the Go test's name, truncated to 63 bytes.
    fn compute_namespace(&self) -> String {
        let test = format!("aso-Test_Samples_CreationAndDeletion-{}", self.case.case);
        let name = test.to_lowercase().replace('_', "-");
        let hash: String = Sha256::digest(&name).iter().map(|byte| format!("{byte:02x}")).collect();
        if name.len() > 63 { format!("{}-{}", &name[..57], &hash[..5]) } else { name }
    }

    /// Returns the id of the target of a reference or an owner.
    fn resolve_target(&self, kind: &str, name: &str) -> Result<ArmId, Problem> {
        let found = self
            .samples
            .iter()
            .find(|(other_name, sample)| other_name == name && sample.object.kind == kind);
        match found {
            Some((name, sample)) => self.compute_id(name, sample),
            None if kind == "ResourceGroup" => {
                Ok(ArmId::from_resource_group(SUBSCRIPTION, self.group).unwrap())
            }
            None => Err(Problem::invalid(name, "no such sample")),
        }
    }

    /// Some samples misname their owner. The harness gives them the set's one object of that kind.
    fn resolve_owner(&self, kind: &str, name: &str) -> Result<ArmId, Problem> {
        let candidates: Vec<_> =
            self.samples.iter().filter(|(_, sample)| sample.object.kind == kind).collect();
        self.resolve_target(kind, name).or_else(|problem| match candidates[..] {
            [(name, only)] => self.compute_id(name, only),
            _ => Err(problem),
        })
    }

    fn compute_id(&self, name: &str, sample: &Sample) -> Result<ArmId, Problem> {
        let owner = sample.object.spec["owner"]["name"].as_str();
        let owner = owner.map(|name| self.resolve_owner(sample.owner_kind(), name)).transpose()?;
        let recorded =
            self.find_recorded(name, sample).and_then(|recorded| recorded.azure_name.clone());
        let values = BTreeMap::from([("azureNameFromConfig".to_owned(), recorded.into())]);
        let id_inputs = ResourceIdInputs {
            owner: owner.as_ref(),
            subscription_id: SUBSCRIPTION,
            claimed_id: None,
            resolved_values: &values,
        };
        compute_resource_id(sample.version, &sample.object, id_inputs, || {
            panic!("{name} has a random name")
        })
    }

    fn build_request(&self, name: &str, sample: &Sample) -> Result<(ArmId, Value), Problem> {
        let id = self.compute_id(name, sample)?;
        let mut resolved = BTreeMap::new();
        for input in sample.version.list_inputs(&sample.object.spec) {
            let get_string = |key| input.value[key].as_str().unwrap();
            let value = match input.kind {
                InputKind::Reference if input.requires_resolver() => {
                    self.resolve_target(get_string("kind"), get_string("name"))?.to_string()
                }
                InputKind::FromConfig => PLACEHOLDER.to_owned(),
                _ => continue,
            };
            resolved.insert(input.path.to_string(), value.into());
        }
        let body =
            build_arm_body(sample.version, &sample.object.spec, id.name(), &FakeInputs(resolved))?;
        Ok((id, body))
    }
}

struct FakeInputs(BTreeMap<String, Value>);

impl InputSource for FakeInputs {
    fn get_resolved_value(&self, path: &str) -> Option<&Value> {
        self.0.get(path)
    }

    fn read_secret_key(&self, _: &str, _: &str) -> Result<String, Problem> {
        Ok(PLACEHOLDER.to_owned())
    }

    fn read_secret_map(&self, _: &str) -> Result<BTreeMap<String, String>, Problem> {
        Ok(BTreeMap::from([(PLACEHOLDER.to_owned(), String::new())]))
    }
}

/// Applies the hooks to `body`, with the responses that ASO received in `earlier`.
fn apply_hooks(sample: &Sample, id: &ArmId, body: &Value, earlier: &[Exchange]) -> Value {
    let (version, spec, mut body) = (sample.version, &sample.object.spec, body.clone());
    let find_response = |suffix: &str| {
        let is_match = |exchange: &&Exchange| exchange.path_and_api_version().0.ends_with(suffix);
        earlier
            .iter()
            .rfind(is_match)
            .filter(|exchange| exchange.status == 200)
            .map(|exchange| &exchange.response_body)
    };
    if let Some(name) = role::get_role_name(version, spec) {
        let definitions = find_response("/roleDefinitions").unwrap()["value"].as_array().unwrap();
        role::set_role_definition_id(
            role::BuiltInRoles::from_definitions(definitions).find_guid(version, name).unwrap(),
            id,
            &mut body,
        );
    }
    if let Some(mode) = CreateMode::from_spec(version, spec) {
        let deleted =
            mode.get_deleted_vault_id(id, &body).and_then(|id| find_response(id.as_str()));
        mode.decide_create_action(version, id, deleted, Permissions::from_actions(Action::ALL))
            .unwrap()
            .set_create_mode(&mut body);
    }
    body
}

/// Adds each path at which `ours` and `aso` differ. An absent value differs from null.
fn compare_values(
    path: FieldPath,
    ours: Option<&Value>,
    aso: Option<&Value>,
    found: &mut Vec<[String; 2]>,
) {
    match (ours, aso) {
        (Some(Value::String(ours)), Some(Value::String(_))) if ours == PLACEHOLDER => {}
        (Some(Value::Object(ours)), Some(Value::Object(_))) if ours.contains_key(PLACEHOLDER) => {}
        (Some(Value::Number(ours)), Some(Value::Number(aso))) if ours.as_f64() == aso.as_f64() => {}
        (Some(Value::Object(ours)), Some(Value::Object(aso))) => {
            for key in ours.keys().chain(aso.keys()).collect::<BTreeSet<_>>() {
                compare_values(path.with_key(key), ours.get(key), aso.get(key), found);
            }
        }
        (Some(Value::Array(ours)), Some(Value::Array(aso))) => {
            for index in 0..ours.len().max(aso.len()) {
                compare_values(path.with_index(index), ours.get(index), aso.get(index), found);
            }
        }
        _ if ours == aso => {}
        _ => {
            let format_value =
                |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::to_string);
            found.push([
                path.to_string(),
                format!("we send {}, ASO {}", format_value(ours), format_value(aso)),
            ]);
        }
    }
}

fn list_differences(sample: &Sample, id: &ArmId, body: &Value, put: &Exchange) -> Vec<[String; 2]> {
    let (path, api_version) = put.path_and_api_version();
    let mut found = Vec::new();
    if path.parse().as_ref() != Ok(id) || !path.ends_with(id.name()) {
        found.push(["the id".to_owned(), format!("we send {id}, ASO {path}")]);
    }
    if api_version != sample.version.api_version {
        found.push(["the api-version".to_owned(), format!("ASO sends {api_version}")]);
    }
    compare_values(FieldPath::default(), Some(body), Some(&put.request_body), &mut found);
    found
}

#[test]
#[ignore = "needs the corpus"]
fn every_request_equals_that_of_aso_or_has_a_known_difference() {
    let cases = load_cases();
    let (mut manifest_count, mut put_count, mut equal_count) = (0, 0, 0);
    let mut explained = BTreeMap::<_, usize>::new();
    let mut unexplained = BTreeSet::new();
    for sample_set in cases.iter().filter_map(SampleSet::from_case) {
        let exchanges = sample_set.case.load_exchanges();
        for (name, sample) in &sample_set.samples {
            let Some(recorded) = sample_set
                .find_recorded(name, sample)
                .filter(|recorded| !recorded.put_lines.is_empty())
            else {
                continue;
            };
            manifest_count += 1;
            let request = sample_set.build_request(name, sample);
            for (earlier, put) in
                recorded.put_lines.iter().map(|&line| (&exchanges[..line], &exchanges[line]))
            {
                let found = match &request {
                    Ok((id, body)) => {
                        list_differences(sample, id, &apply_hooks(sample, id, body, earlier), put)
                    }
                    Err(problem) => vec![["the request".to_owned(), problem.to_string()]],
                };
                put_count += 1;
                equal_count += usize::from(found.is_empty());
                let mut causes = BTreeSet::new();
                for [path, description] in found {
                    let is_explanation = |(kind, prefix, _): &&(&str, &str, &str)| {
                        *kind == sample.object.kind && path.starts_with(prefix)
                    };
                    match KNOWN_DIFFERENCES.iter().find(is_explanation) {
                        Some(known) => causes.insert(known),
                        None => {
                            unexplained.insert(format!("{}: {path}: {description}", sample.file))
                        }
                    };
                }
                causes.into_iter().for_each(|cause| *explained.entry(cause).or_default() += 1);
            }
        }
    }
    println!(
        "{equal_count} of {put_count} PUTs, from {manifest_count} manifests, are equal. The rest: {explained:#?}"
    );
    assert!(unexplained.is_empty(), "{unexplained:#?}");
    assert_eq!(
        explained.len(),
        KNOWN_DIFFERENCES.len(),
        "an entry of KNOWN_DIFFERENCES no longer occurs"
    );
    let put_counts =
        cases.iter().flat_map(|case| &case.resources).map(|recorded| recorded.put_lines.len());
    assert_eq!(put_count, put_counts.sum::<usize>());
}
