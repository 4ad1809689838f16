use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use serde_json::json;

use super::*;
use crate::{Section, format_field_manager};

fn build_field() -> Field {
    Field { section: Section::Labels, key: "k".into() }
}

/// One key of a target, with server-side apply's rules of ownership.
#[derive(Clone, Debug, Default, PartialEq)]
struct KeyModel {
    value: Option<String>,
    owners: BTreeMap<String, &'static str>,
}

impl KeyModel {
    fn set(&mut self, manager: &str, operation: &'static str, value: &str) {
        if self.value.replace(value.into()).as_deref() != Some(value) {
            self.owners.clear();
        }
        self.owners.insert(manager.into(), operation);
    }

    fn release(&mut self, manager: &str) {
        if self.owners.remove(manager).is_some() && self.owners.is_empty() {
            self.value = None;
        }
    }

    fn to_live_target(&self) -> LiveTarget {
        let entry = |(manager, operation): (&String, &&str)| {
            let fields = json!({"f:metadata": {"f:labels": {".": {}, "f:k": {}}}});
            ManagedFieldsEntry::from_value(
                &json!({"manager": manager, "operation": operation, "fieldsV1": fields}),
            )
        };
        LiveTarget {
            uid: "uid".into(),
            labels: self.value.iter().map(|value| ("k".into(), value.clone())).collect(),
            managed_fields: self.owners.iter().map(entry).collect(),
            ..LiveTarget::default()
        }
    }
}

struct BindingModel {
    binding: Binding,
    value: Result<String, Problem>,
    block: Annotated,
}

impl BindingModel {
    fn new(name: &str, value: &str, takes_conflicts: bool) -> Self {
        let binding = Binding {
            target: Target::default(),
            fields: BTreeMap::new(),
            manager: format_field_manager(name),
            generation: 1,
            may_update: true,
            takes_conflicts,
        };
        Self { binding, value: Ok(value.into()), block: Annotated::default() }
    }

    /// Reconciles once, and returns the reason of the condition.
    fn reconcile(&mut self, key: &mut KeyModel) -> String {
        let desired = DesiredFields::from([(build_field(), self.value.clone())]);
        let plan = plan_binding(&self.binding, &desired, &key.to_live_target(), &self.block);
        match plan.apply.as_ref().map(|fields| fields.get(&build_field())) {
            Some(Some(value)) => key.set(&self.binding.manager, "Apply", value),
            Some(None) => key.release(&self.binding.manager),
            None => {}
        }
        self.block = plan.block;
        plan.problem.map_or("Succeeded".into(), |problem| problem.reason.to_string())
    }
}

#[test]
fn an_edit_is_repaired_and_a_manifest_is_a_conflict() {
    for (manager, operation, reason, expected_value) in [
        ("kubectl-annotate", "Update", "Succeeded", "ours"),
        ("kubectl-client-side-apply", "Update", "Conflict", "theirs"),
        ("helm", "Update", "Conflict", "theirs"),
        ("kustomize-controller", "Apply", "Conflict", "theirs"),
    ] {
        let (mut key, mut model) = (KeyModel::default(), BindingModel::new("a", "ours", false));
        model.reconcile(&mut key);
        key.set(manager, operation, "theirs");
        assert_eq!(
            (model.reconcile(&mut key).as_str(), key.value.as_deref()),
            (reason, Some(expected_value))
        );
    }
}

#[test]
fn an_existing_key_is_not_shared_and_is_taken_only_on_request() {
    let mut key = KeyModel::default();
    key.set("kubectl-annotate", "Update", "theirs");
    let before = key.clone();
    assert_eq!(BindingModel::new("a", "theirs", false).reconcile(&mut key), "Succeeded");
    assert_eq!(BindingModel::new("a", "ours", false).reconcile(&mut key), "Conflict");
    assert_eq!(key, before);
    assert_eq!(BindingModel::new("a", "ours", true).reconcile(&mut key), "Succeeded");
    assert_eq!(key.value.unwrap(), "ours");
}

#[test]
fn a_value_is_kept_while_its_source_is_not_ready_or_not_valid() {
    let (mut key, mut model) = (KeyModel::default(), BindingModel::new("a", "ours", false));
    model.reconcile(&mut key);
    for (value, reason) in [
        (Err(Problem::info(Reason::SourceNotReady, "")), "SourceNotReady"),
        (Ok("a b".into()), "InvalidValue"),
    ] {
        model.value = value;
        assert_eq!(
            (model.reconcile(&mut key).as_str(), key.value.as_deref()),
            (reason, Some("ours"))
        );
    }
}

#[test]
fn without_update_it_only_reports() {
    let (mut key, mut model) = (KeyModel::default(), BindingModel::new("a", "ours", true));
    model.binding.may_update = false;
    assert_eq!(
        (model.reconcile(&mut key).as_str(), key),
        ("UpdateNotAllowed", KeyModel::default())
    );
}

#[test]
fn a_write_names_the_uid_so_that_it_cannot_create() {
    let body = KeyModel::default()
        .to_live_target()
        .build_apply_body(&Target::default(), &[(build_field(), "v".into())].into());
    assert_eq!(
        (&body["metadata"]["uid"], &body["metadata"]["labels"]),
        (&json!("uid"), &json!({"k": "v"}))
    );
}

#[test]
fn a_long_name_gives_a_unique_field_manager_within_the_length_limit() {
    let [first, second] =
        ["x", "y"].map(|suffix| format_field_manager(&("a".repeat(252) + suffix)));
    assert!(first.len() <= 128 && first != second);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn two_bindings_always_converge(
        takes_conflicts in any::<[bool; 2]>(),
        steps in prop::collection::vec((0..6, "[xyz]"), 0..12),
    ) {
        let mut model = [BindingModel::new("a", "x", takes_conflicts[0]), BindingModel::new("b", "x", takes_conflicts[1])];
        let mut key = KeyModel::default();
        for (step, value) in steps {
            match step {
                0 | 1 => model[step as usize].value = Ok(value),
                2 | 3 => drop(model[step as usize - 2].reconcile(&mut key)),
                4 => key.set("kubectl-edit", "Update", &value),
                _ => key = KeyModel::default(),
            }
        }
        let mut reconcile_both = |key: &mut KeyModel| model.each_mut().map(|model| (model.reconcile(key), model.value.clone()));
        (0..3).for_each(|_| drop(reconcile_both(&mut key)));
        let (settled, results) = (key.clone(), reconcile_both(&mut key));
        prop_assert_eq!(&key, &settled);
        for (reason, value) in &results {
            prop_assert_eq!(reason == "Succeeded", value.as_ref().ok() == key.value.as_ref());
        }
        // Two that agree never block each other.
        if results[0].1 == results[1].1 && !key.owners.contains_key("kubectl-edit") {
            prop_assert_eq!(&results[0].0, "Succeeded");
        }
    }
}
