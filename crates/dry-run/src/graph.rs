//! Topological order and cycles. `dependencies[index]` lists the nodes that node `index` depends on.

use std::collections::BTreeSet;

/// The result of [`sort_topologically`].
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TopologicalOrder {
    /// The nodes of each layer depend only on those of earlier layers.
    pub layers: Vec<Vec<usize>>,
    /// The nodes that are in a cycle or depend on one, in ascending order.
    pub cyclic_indices: Vec<usize>,
}

pub(crate) fn sort_topologically(dependencies: &[Vec<usize>]) -> TopologicalOrder {
    let dependants = reverse_edges(dependencies);
    let mut pending_counts: Vec<_> = dependencies.iter().map(Vec::len).collect();
    let mut layers = Vec::new();
    let mut layer =
        Vec::from_iter((0..dependencies.len()).filter(|index| pending_counts[*index] == 0));
    while !layer.is_empty() {
        let mut next_layer = Vec::new();
        for &dependant in layer.iter().flat_map(|index| &dependants[*index]) {
            pending_counts[dependant] -= 1;
            if pending_counts[dependant] == 0 {
                next_layer.push(dependant);
            }
        }
        next_layer.sort_unstable();
        layers.push(std::mem::replace(&mut layer, next_layer));
    }
    let cyclic_indices =
        (0..dependencies.len()).filter(|index| pending_counts[*index] > 0).collect();
    TopologicalOrder { layers, cyclic_indices }
}

/// Returns disjoint cycles: at least one if the graph has any.
pub(crate) fn find_cycles(dependencies: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let TopologicalOrder { cyclic_indices, .. } = sort_topologically(dependencies);
    let is_cyclic = |index: &usize| cyclic_indices.binary_search(index).is_ok();
    let mut is_visited = vec![false; dependencies.len()];
    let mut cycles = Vec::new();
    for &start_index in &cyclic_indices {
        let mut path = Vec::new();
        let mut next_index = Some(start_index);
        while let Some(index) = next_index.filter(|index| !is_visited[*index]) {
            is_visited[index] = true;
            path.push(index);
            next_index = dependencies[index].iter().copied().find(is_cyclic);
        }
        if let Some(cycle_start) = path.iter().position(|index| Some(*index) == next_index) {
            cycles.push(path.split_off(cycle_start));
        }
    }
    cycles
}

/// Returns, for each node, the nodes that depend on it.
pub(crate) fn reverse_edges(dependencies: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut dependants = vec![Vec::new(); dependencies.len()];
    for (index, targets) in dependencies.iter().enumerate() {
        for &target in targets {
            dependants[target].push(index);
        }
    }
    dependants
}

/// Returns `start_indices` and every node that `edges` lead to from them.
pub fn find_reachable(
    edges: &[Vec<usize>],
    start_indices: impl IntoIterator<Item = usize>,
) -> BTreeSet<usize> {
    let mut reachable = BTreeSet::new();
    let mut stack = Vec::from_iter(start_indices);
    while let Some(index) = stack.pop() {
        if reachable.insert(index) {
            stack.extend(&edges[index]);
        }
    }
    reachable
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_depends_on_a_cycle_is_not_a_member_of_it() {
        let dependencies = [vec![3], vec![], vec![1], vec![2, 4], vec![3], vec![5], vec![1, 1]];
        let expected = TopologicalOrder {
            layers: vec![vec![1], vec![2, 6]],
            cyclic_indices: vec![0, 3, 4, 5],
        };
        assert_eq!(sort_topologically(&dependencies), expected);
        assert_eq!(find_cycles(&dependencies), [vec![3, 4], vec![5]]);
    }
}
