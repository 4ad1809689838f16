//! Tests the planner with every recorded pair of a PUT and the GET after its completion.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};

use armature_api::policy::DeclaredPolicy;
use armature_api::status::{LastApplied, Origin};
use armature_api::{ArmId, FieldPath, FingerprintKey};
use armature_catalog::Version;
use armature_plan::manifest::BodySchema;
use armature_plan::{
    DiffRules, EffectivePermissions, KindCapabilities, Plan, PlanInput, Step, plan_next_step,
};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{format_version_key, get_corpus_directory, index_versions, load_cases};
use crate::list_all_versions;

#[derive(Deserialize)]
struct Pair {
    case: String,
    id: ArmId,
    api_version: String,
    put: Value,
    get: Value,
    later_get_lines: Vec<usize>,
}

impl Pair {
    fn plan_step(
        &self,
        version: &'static Version,
        origin: Origin,
        last_applied: Option<&LastApplied>,
        live: Option<&Value>,
    ) -> Plan {
        plan_next_step(&PlanInput {
            id: &self.id,
            api_version: &self.api_version,
            permissions: EffectivePermissions {
                policy: DeclaredPolicy::default().to_effective_policy(None),
                origin,
                capabilities: KindCapabilities::from_version(version),
            },
            rules: DiffRules {
                schema: BodySchema::from_version(version),
                ignored_paths: &[],
                unresolved_paths: &[],
                embedded_lists: &version.rules().embedded_lists,
            },
            desired: Some(&self.put),
            last_applied,
            live,
            is_expected_to_exist: live.is_some(),
            fingerprint_key: &FingerprintKey::new(&[0; 64]),
        })
    }
}

/// Adds the path of each value of `put` in `read`, or why it has none. This shares no code with the planner.
fn locate_values(
    schema: &BodySchema,
    put: &Value,
    read: Option<(&Value, FieldPath)>,
    locations: &mut Vec<Result<FieldPath, &'static str>>,
) {
    match (schema, put) {
        (_, Value::Null) => {}
        (BodySchema::Secret | BodySchema::SecretMap, _) => locations.push(Err("a secret")),
        (_, Value::Object(members)) => {
            for (key, value) in members {
                let child_schema = match schema {
                    BodySchema::Object(properties) => {
                        properties.get(key).map(|property| &property.schema)
                    }
                    BodySchema::Map(child_schema) => Some(&**child_schema),
                    _ => Some(&BodySchema::Any),
                };
                let read_value = read.as_ref().and_then(|(read, path)| {
                    let (key, value) = read
                        .as_object()?
                        .iter()
                        .find(|(name, _)| name.eq_ignore_ascii_case(key))?;
                    Some((value, path.with_key(key)))
                });
                match child_schema {
                    Some(child_schema) => locate_values(child_schema, value, read_value, locations),
                    None if key == "name" => locations.push(Err("the name, which is the id")),
                    None => locations.push(Err("children that ASO added, which no spec declares")),
                }
            }
        }
        (_, Value::Array(elements)) => {
            for (index, value) in elements.iter().enumerate() {
                let read_value = read.as_ref().and_then(|(read, path)| {
                    let is_match = |other: &Value| {
                        other == value
                            || value["name"].is_string() && other["name"] == value["name"]
                    };
                    let index = read.as_array()?.iter().position(is_match).unwrap_or(index);
                    Some((read.get(index)?, path.with_index(index)))
                });
                locate_values(
                    if let BodySchema::List(child_schema) = schema {
                        child_schema
                    } else {
                        &BodySchema::Any
                    },
                    value,
                    read_value,
                    locations,
                );
            }
        }
        _ => locations.push(
            read.filter(|(read, _)| !read.is_null())
                .map(|(_, path)| path)
                .ok_or("not returned by Azure"),
        ),
    }
}

/// Returns a value that differs from `value` and, where possible, from the one that was sent.
fn change_value(value: &Value) -> Value {
    match value {
        Value::Bool(value) => json!(!value),
        Value::Number(value) => json!(value.as_f64().unwrap() + 7919.0),
        _ => json!("changed by someone else"),
    }
}

/// How often each outcome occurred, and the plans that were wrong.
#[derive(Default)]
struct Report {
    counts: BTreeMap<String, usize>,
    failures: Vec<String>,
}

impl Report {
    fn count_outcome(&mut self, outcome: &str) {
        *self.counts.entry(outcome.to_owned()).or_default() += 1;
    }

    fn add_failure(&mut self, pair: &Pair, description: String) {
        self.failures.push(format!("{} {}: {description}", pair.case, pair.id));
    }

    fn count_adoption(&mut self, pair: &Pair, version: &'static Version) {
        let plan = pair.plan_step(version, Origin::Unmanaged, None, Some(&pair.get));
        self.count_outcome(match plan.step {
            Step::UpToDate => "adoption: no write",
            _ if plan.differences.is_empty() => {
                "adoption: one write, only to send the declared secrets"
            }
            _ => "adoption: one write, as the read differs",
        });
    }

    /// Plans the create, and checks that none of the `reads` after it causes a write.
    fn check_reads<'a>(
        &mut self,
        pair: &Pair,
        version: &'static Version,
        reads: impl Iterator<Item = &'a Value>,
    ) {
        let Step::Write(create) = pair.plan_step(version, Origin::Unmanaged, None, None).step
        else {
            panic!("{}", pair.id)
        };
        let mut record = LastApplied { is_awaiting_read_back: true, ..create.record };
        for read in reads {
            let plan = pair.plan_step(version, Origin::Created, Some(&record), Some(read));
            match plan.step {
                Step::UpToDate => self.count_outcome("reads: no write"),
                step => self.add_failure(pair, format!("{step:?} at {:?}", plan.differences)),
            }
            record = plan.last_applied.unwrap();
            self.check_drift_detection(pair, version, &record, read);
        }
    }

    /// Changes each declared value in `read` in turn, and checks that the change causes a write.
    fn check_drift_detection(
        &mut self,
        pair: &Pair,
        version: &'static Version,
        record: &LastApplied,
        read: &Value,
    ) {
        let mut locations = Vec::new();
        let root = Some((read, FieldPath::default()));
        locate_values(BodySchema::from_version(version), &pair.put, root, &mut locations);
        self.count_outcome(if locations.iter().any(Result::is_ok) {
            "reads with a declared value to change"
        } else {
            "reads with no declared value to change"
        });
        for location in locations {
            let path = match location {
                Ok(path) => path,
                Err(cause) => {
                    self.count_outcome(&format!("values not in the read: {cause}"));
                    continue;
                }
            };
            let mut drifted = read.clone();
            if let Some(value) = path.find_value_mut(&mut drifted) {
                *value = change_value(value);
            }
            let plan = pair.plan_step(version, Origin::Created, Some(record), Some(&drifted));
            let overridden_count = plan.last_applied.unwrap().overridden_paths.len();
            match plan.step {
                Step::Write(_) => self.count_outcome("values changed: a write"),
                // A boolean that Azure had overridden now has the declared value.
                Step::UpToDate if overridden_count < record.overridden_paths.len() => {
                    self.count_outcome("values changed: into the declared one");
                }
                step => self.add_failure(pair, format!("{step:?} after a change at {path}")),
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn no_unchanged_read_causes_a_write_and_every_visible_change_does() {
    let versions = index_versions();
    let cases: HashMap<_, _> =
        load_cases().into_iter().map(|case| (case.case.clone(), case)).collect();
    let mut recordings = HashMap::new();
    let mut report = Report::default();
    let file = File::open(get_corpus_directory().join("pairs.jsonl.gz")).unwrap();
    for line in BufReader::new(GzDecoder::new(file)).lines() {
        let pair: Pair = serde_json::from_str(&line.unwrap()).unwrap();
        let arm_type = pair.id.resource_type();
        // One pair was recorded at an api-version that ASO no longer serves.
        let version = (versions.get(&format_version_key(&arm_type, &pair.api_version)).copied())
            .or_else(|| {
                list_all_versions().find(|version| version.arm_type.eq_ignore_ascii_case(&arm_type))
            })
            .unwrap();
        report.count_outcome("pairs");
        report.count_adoption(&pair, version);
        if !pair.later_get_lines.is_empty() {
            recordings
                .entry(pair.case.clone())
                .or_insert_with(|| cases[&pair.case].load_exchanges());
        }
        let later_reads =
            pair.later_get_lines.iter().map(|&line| &recordings[&pair.case][line].response_body);
        report.check_reads(&pair, version, std::iter::once(&pair.get).chain(later_reads));
    }
    let Report { counts, failures } = report;
    println!("{counts:#?}");
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    assert_eq!(counts["pairs"], 1671);
    assert!(
        counts["adoption: one write, as the read differs"] * 100 < 7 * 1671,
        "at least 93% of the reads must match their PUT without a baseline"
    );
}
