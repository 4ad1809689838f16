//! The timed steps that a seed performs in its namespace.

use fastrand::Rng;

use super::arm_fault::ArmFault;
use super::generator::generate_graph;
use super::graph::Graph;
use super::kind::Kind;
use super::names::APP_NAME;
use super::timeline::{BUILD_MILLIS, CRD_INSTALLED_MILLIS, TEARDOWN_MILLIS, Timeline};

#[derive(Clone, Debug)]
pub enum Step {
    Apply {
        node: usize,
        revision: usize,
    },
    Delete(usize),
    /// Applies the Deployment, its settings, a ServiceAccount and a binding.
    ApplyWorkload,
    EditSettings,
    /// Changes only the labels of the workload's settings, which must not cause a rollout.
    RelabelSettings,
    SetCredential,
    RotateKeys,
    DeleteNamespace,
    InjectFault(ArmFault),
    /// Runs the operation on the seed's [second tree](super::ownership).
    ChangeOwnership,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub seed: u64,
    pub graph: Graph,
    /// Whether the workload opts in by Configurator's namespace label, rather than Reloader's annotation.
    pub uses_config_sync: bool,
    /// By node index, how many reads after each write still return the earlier state.
    pub stale_reads: Vec<(usize, u32)>,
    pub build_steps: Timeline<Step>,
    pub teardown_steps: Timeline<Step>,
}

impl Script {
    pub fn from_seed(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        // One script in five starts its teardown during the build phase.
        let has_early_teardown = rng.u8(..5) == 0;
        let graph = generate_graph(&format!("seed-{seed}"), has_early_teardown, rng);
        let duration = if has_early_teardown { BUILD_MILLIS / 2 } else { BUILD_MILLIS };
        let mut build_steps = vec![(rng.u64(..duration / 3), Step::ApplyWorkload)];
        let mut stale_reads = Vec::new();
        for (index, node) in graph.managed_nodes() {
            let earliest_offset =
                if node.kind == Kind::RouteTable { CRD_INSTALLED_MILLIS + 1 } else { 0 };
            let mut offset = earliest_offset + rng.u64(..duration / 3);
            for revision in 0..node.revisions.len() {
                build_steps.push((offset, Step::Apply { node: index, revision }));
                offset += rng.u64(..=(duration - offset) * 2 / 3);
            }
            let is_leaf = !matches!(node.kind, Kind::Group | Kind::Network | Kind::Account);
            let is_created_by_object = node.is_deletable() && !node.is_preexisting;
            if is_leaf && node.name != APP_NAME && is_created_by_object && rng.u8(..4) == 0 {
                build_steps.push((offset, Step::Delete(index)));
            }
            stale_reads.extend((rng.u8(..4) == 0).then(|| (index, rng.u32(1..=3))));
        }
        build_steps.push((rng.u64(..duration / 3), Step::SetCredential));
        for step in
            [Step::EditSettings, Step::RelabelSettings, Step::SetCredential, Step::RotateKeys]
        {
            build_steps
                .extend((0..rng.u8(..3)).map(|_| (rng.u64(duration / 3..duration), step.clone())));
        }

        let (teardown_mode, mut teardown_steps) =
            (rng.u8(..3), vec![(TEARDOWN_MILLIS, Step::DeleteNamespace)]);
        match teardown_mode {
            0 => teardown_steps[0].0 = rng.u64(..TEARDOWN_MILLIS),
            // Every object in random order, or only the groups, whose children go with them.
            _ => teardown_steps.extend(
                (graph
                    .managed_nodes()
                    .filter(|(_, node)| teardown_mode == 1 || node.kind == Kind::Group))
                .map(|(index, _)| (rng.u64(..TEARDOWN_MILLIS / 2), Step::Delete(index))),
            ),
        }
        if has_early_teardown {
            build_steps.extend(
                teardown_steps.drain(..).map(|(offset, step)| (duration + 1 + offset, step)),
            );
        }
        for (timeline, duration, max_fault_count) in
            [(&mut build_steps, BUILD_MILLIS, 6), (&mut teardown_steps, TEARDOWN_MILLIS, 3)]
        {
            for _ in 0..rng.u8(1..=max_fault_count) {
                timeline.push((
                    rng.u64(..duration * 2 / 3),
                    Step::InjectFault(ArmFault::generate(&graph, rng)),
                ));
            }
            timeline.sort_by_key(|(offset, _)| *offset);
        }
        let uses_config_sync = rng.bool();
        teardown_steps.push((rng.u64(..TEARDOWN_MILLIS), Step::ChangeOwnership));
        teardown_steps.sort_by_key(|(offset, _)| *offset);
        Self { seed, graph, uses_config_sync, stale_reads, build_steps, teardown_steps }
    }

    pub fn namespace(&self) -> String {
        format!("seed-{}", self.seed)
    }

    /// A glob that matches the ARM ids of this seed's resources only.
    pub fn id_glob(&self) -> String {
        format!("*/resourceGroups/seed-{}-*", self.seed)
    }
}
