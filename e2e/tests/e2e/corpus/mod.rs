//! Every sample, every kind and every recorded read, through a real API server.
//!
//! Installing all the CRDs is most of the cost, so this is one test on one control plane. It
//! collects its failures and reports them at the end. `ARMATURE_ONLY=storage` limits it to the
//! services that match.

mod exceptions;
mod fleet;
mod generated;
#[path = "../../../../crates/plan/tests/manifest/generator.rs"]
mod generator;
mod reads;
mod samples;

use std::collections::BTreeSet;

use armature_catalog::Kind;
use armature_e2e::{TestEnvironment, wait_until};

use fleet::Fleet;

const WORKERS: usize = 8;

#[test]
#[ignore = "needs the corpus"]
fn every_sample_kind_and_recorded_read_goes_through_a_real_cluster() {
    let environment = TestEnvironment::builder()
        .with_cluster_wide_watch()
        .with_capacity_for_all_crds()
        .start(&[]);
    let mut fleet = Fleet::new(&environment);
    let (sets, later_sets) = samples::load_sets();
    let statuses = std::thread::spawn(reads::collect_statuses);
    install_crds(&environment, &sets);
    fleet.print_elapsed("the CRDs are installed");
    fleet.failures.extend(reads::store_each(&environment, &statuses.join().unwrap()));
    fleet.print_elapsed("the reads are stored");

    samples::apply(&mut fleet, &sets);
    let updates = generated::create(&mut fleet);
    fleet.print_elapsed("everything is applied");
    fleet.start_controllers();
    fleet.wait_until_ready();
    fleet.print_elapsed("everything is ready");
    generated::update(&mut fleet, &updates);
    fleet.print_elapsed("every kind is updated");
    fleet.assert_restart_writes_nothing();
    fleet.print_elapsed("everything is resynced");
    fleet.delete_all();
    fleet.print_elapsed("everything is deleted");

    samples::apply(&mut fleet, &later_sets);
    fleet.wait_until_ready();
    fleet.assert_refresh_writes_nothing();
    fleet.delete_all();
    let failures = fleet.finish();
    assert!(failures.is_empty(), "{} faults:\n{}", failures.len(), failures.join("\n"));
}

/// Keeps several requests in flight, as one at a time would leave cores idle.
fn run_in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(WORKERS).max(1));
        let workers = shares.map(|share| scope.spawn(|| Vec::from_iter(share.iter().map(&work))));
        Vec::from_iter(workers).into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

fn is_selected(service: &str) -> bool {
    std::env::var("ARMATURE_ONLY")
        .ok()
        .is_none_or(|only| only.split(',').any(|prefix| service.starts_with(prefix)))
}

fn list_all_kinds() -> impl Iterator<Item = &'static Kind> {
    armature_catalog::list_builtin_kinds()
        .map(|(group, kind)| armature_catalog::find_kind(group, kind).unwrap())
}

/// All of them, unless `ARMATURE_ONLY` leaves some unused.
fn install_crds(environment: &TestEnvironment, sets: &[samples::Set]) {
    let is_used = |group: &&str| {
        is_selected(group)
            || *group == generated::GROUP.0
            || sets.iter().any(|set| set.names(group))
    };
    let groups =
        BTreeSet::from_iter(armature_catalog::list_builtin_kinds().map(|(group, _)| group));
    let groups = Vec::from_iter(groups.into_iter().filter(is_used));
    let patterns = Vec::from_iter(groups.iter().map(|group| format!("{group}/*")));
    let printed =
        environment.run_armature(&["crds", "--pattern", &patterns.join(";")]).expect_success();
    let file = environment.write_file("crds.yaml", &printed);
    let created =
        environment.run_kubectl(&["create", "--validate=false", "-f", &file]).expect_success();
    let kinds = list_all_kinds().filter(|kind| groups.contains(&kind.group));
    run_in_parallel(&Vec::from_iter(kinds.map(fleet::get_collection_path)), |collection| {
        wait_until(collection, || environment.control_plane().client().get(collection).is_ok());
    });
    // Discovery has Armature's own kinds too, and is far cheaper to read than the CRDs.
    wait_until("every CRD to be established", || {
        let served = environment.run_kubectl(&["api-resources", "-o=name"]).stdout;
        let is_ours = |name: &&str| name.ends_with(".azure.com") || name.ends_with(".armature.dev");
        served.lines().filter(is_ours).count() == created.lines().count()
    });
    println!("{} CRDs are established", created.lines().count());
}
