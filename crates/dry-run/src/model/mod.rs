//! A seeded model test of ownership and deletion, with no control plane.
//!
//! Each sequence applies a random tree of objects, and then performs random [`operations`]. After each
//! one the [`controllers`] run the real resolver and planner, in random order, until nothing changes.
//! The [`oracle`] judges every DELETE, what is left, and the plan that was made before the operation.
//!
//! `ARMATURE_MODEL_SEEDS=FIRST..END` selects the sequences.

mod azure;
mod controllers;
mod operations;
mod oracle;
mod state;

use std::collections::BTreeMap;

use self::controllers::{Rules, run_until_stable};
use self::operations::{apply_tree, perform_random_operation};
use self::oracle::{check_leftovers, check_plan, list_due_deletions, run_plan};
use self::state::{Environment, Model};

const OPERATIONS_PER_SEQUENCE: usize = 5;

/// Rare sequences: a move, an adoption or a pruned successor that unblocks a deletion, and a resource
/// that is replaced after a restore.
const REGRESSION_SEEDS: [u64; 5] = [1010, 1152, 1632, 1997, 2461];

/// Returns the first violation of the sequence `seed`, with the operations that led to it.
fn run_sequence(
    environment: &Environment,
    rules: Rules,
    seed: u64,
    counts: &mut BTreeMap<&'static str, usize>,
) -> Result<(), String> {
    let mut model = Model::new(environment, seed);
    apply_tree(&mut model);
    let mut run_operations = || {
        run_until_stable(&mut model, rules)?;
        for _ in 0..OPERATIONS_PER_SEQUENCE {
            let operation = perform_random_operation(&mut model);
            *counts.entry(operation.name).or_default() += 1;
            let planned_ids =
                (operation.is_plannable && rules == Rules::Current).then(|| run_plan(&model));
            let due_deletions = list_due_deletions(&model);
            model.sent_deletions.clear();
            run_until_stable(&mut model, rules)?;
            *counts.entry("DELETE").or_default() += model.sent_deletions.len();
            *counts.entry("due deletion").or_default() += due_deletions.len();
            check_leftovers(&model, &due_deletions)?;
            planned_ids.map_or(Ok(()), |planned_ids| check_plan(&model, &planned_ids))?;
        }
        Ok(())
    };
    run_operations()
        .map_err(|violation: String| format!("seed {seed}: {violation}\n{}", model.log.join("\n")))
}

fn list_seeds() -> Vec<u64> {
    let Ok(text) = std::env::var("ARMATURE_MODEL_SEEDS") else {
        return (0..200).chain(REGRESSION_SEEDS).collect();
    };
    let (first, end) = text.split_once("..").expect("ARMATURE_MODEL_SEEDS is FIRST..END");
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}

#[test]
fn a_resource_is_deleted_exactly_when_a_deletion_and_the_policy_call_for_it() {
    let (environment, mut counts) = (Environment::new(), BTreeMap::new());
    let violations =
        Vec::from_iter(list_seeds().into_iter().filter_map(|seed| {
            run_sequence(&environment, Rules::Current, seed, &mut counts).err()
        }));
    println!("{counts:?}");
    let shortest = violations.iter().min_by_key(|violation| violation.len());
    assert!(
        violations.is_empty(),
        "{} sequences failed. The shortest:\n{}",
        violations.len(),
        shortest.unwrap()
    );
    assert!(counts["DELETE"] > 0 && counts["due deletion"] > 0, "{counts:?}");
}

/// Shows that the oracle detects the faults of deletion through ownerReferences.
#[test]
fn deletion_by_the_garbage_collector_violates_the_model() {
    let environment = Environment::new();
    let violations = (0..100).filter_map(|seed| {
        run_sequence(&environment, Rules::GarbageCollector, seed, &mut BTreeMap::new()).err()
    });
    let violations = Vec::from_iter(violations);
    println!("{} of 100 sequences failed", violations.len());
    for expected in ["no user deleted its object", "another object declares it"] {
        assert!(violations.iter().any(|violation| violation.contains(expected)), "{expected}");
    }
}
