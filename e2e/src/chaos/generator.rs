//! Generates a random graph.

use fastrand::Rng;

use super::graph::Graph;
use super::kind::Kind;
use super::names::APP_NAME;
use super::policy::Policy;

/// Returns a graph whose resource groups start with `prefix`. If `is_disposable`, no resource is
/// preexisting and every policy allows deletion.
pub fn generate_graph(prefix: &str, is_disposable: bool, rng: &mut Rng) -> Graph {
    let mut generator = GraphGenerator { graph: Graph::default(), is_disposable, rng };
    let groups: Vec<_> = (0..1 + usize::from(generator.sample_probability(30)))
        .map(|index| {
            generator.add_managed_node(Kind::Group, &format!("{prefix}-group{index}"), None)
        })
        .collect();
    let add_to_random_group = |generator: &mut GraphGenerator, kind, name: &str| {
        let group = groups[generator.rng.usize(..groups.len())];
        generator.add_managed_node(kind, name, Some(group))
    };
    add_to_random_group(&mut generator, Kind::Identity, APP_NAME);
    if generator.sample_probability(40) {
        add_to_random_group(&mut generator, Kind::Identity, "spare");
    }
    if generator.sample_probability(70) {
        let network = add_to_random_group(&mut generator, Kind::Network, "network");
        for index in 1..=generator.rng.usize(1..=3) {
            generator.add_managed_node(Kind::Subnet, &format!("subnet{index}"), Some(network));
        }
        generator.maybe_add_unmanaged_node(Kind::Subnet, "subnet9", network);
    }
    let account = generator
        .sample_probability(70)
        .then(|| add_to_random_group(&mut generator, Kind::Account, "account"));
    if generator.sample_probability(60) {
        generator.add_managed_node(Kind::Assignment, "reader", Some(account.unwrap_or(groups[0])));
    }
    if generator.sample_probability(40) && !is_disposable {
        add_to_random_group(&mut generator, Kind::RouteTable, "routes");
    }
    generator.maybe_add_unmanaged_node(Kind::Identity, "stray", groups[0]);
    if generator.sample_probability(50) {
        let cluster = generator.graph.add_node(Kind::Cluster, &format!("{prefix}-platform"), None);
        generator.add_managed_node(Kind::Flux, "flux", Some(cluster));
    }
    generator.graph
}

struct GraphGenerator<'a> {
    graph: Graph,
    is_disposable: bool,
    rng: &'a mut Rng,
}

impl GraphGenerator<'_> {
    fn sample_probability(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn add_managed_node(&mut self, kind: Kind, name: &str, parent: Option<usize>) -> usize {
        let may_preexist = !self.is_disposable
            && kind != Kind::Assignment
            && parent.is_none_or(|parent| self.graph.nodes[parent].is_preexisting);
        let is_preexisting =
            may_preexist && self.sample_probability(if parent.is_some() { 60 } else { 40 });
        // Nothing references `spare`, so its policy may forbid creation.
        let allows_create =
            !(name == "spare" && !self.is_disposable && self.sample_probability(30));
        let is_eligible = |policy: &Policy| match (self.is_disposable, is_preexisting) {
            (true, _) => policy.allows_delete(false),
            (_, true) => true,
            _ => policy.allows_create() == allows_create,
        };
        let mut policies: Vec<_> = Policy::ALL.into_iter().filter(is_eligible).collect();
        if policies.contains(&Policy::Default) {
            policies.extend([Policy::Default; 3]);
        }
        let mut revisions = vec![policies[self.rng.usize(..policies.len())]];
        for _ in 0..self.rng.usize(0..=2) {
            let other_policy = policies[self.rng.usize(..policies.len())];
            revisions.push(if self.sample_probability(25) {
                other_policy
            } else {
                revisions[revisions.len() - 1]
            });
        }
        let (index, uses_alternate_spec) =
            (self.graph.add_node(kind, name, parent), self.rng.bool());
        let node = &mut self.graph.nodes[index];
        node.is_preexisting = is_preexisting;
        node.revisions = revisions;
        node.uses_alternate_spec = uses_alternate_spec;
        index
    }

    fn maybe_add_unmanaged_node(&mut self, kind: Kind, name: &str, parent: usize) {
        if self.graph.nodes[parent].is_preexisting && self.sample_probability(60) {
            self.graph.add_node(kind, name, Some(parent));
        }
    }
}
