//! The resources of a seed, and the expected final state of each.

use arm_sim::{group_id, resource_id};
use serde_json::Value;

use super::kind::Kind;
use super::policy::Policy;

/// An Azure resource, its object, or both.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub name: String,
    /// The name of a role assignment is generated, so its id ends in `*`.
    pub id: String,
    pub parent: Option<usize>,
    /// Whether the resource exists before the script starts.
    pub is_preexisting: bool,
    /// The policy of each revision of its object. Empty for an unmanaged resource.
    pub revisions: Vec<Policy>,
    /// Selects the second of two forms of its spec.
    pub uses_alternate_spec: bool,
}

impl Node {
    pub fn policy(&self) -> Option<Policy> {
        self.revisions.last().copied()
    }

    pub fn has_resource(&self) -> bool {
        self.is_preexisting || self.policy().is_some_and(Policy::allows_create)
    }

    pub fn is_deletable(&self) -> bool {
        self.policy().is_some_and(|policy| policy.allows_delete(self.is_preexisting))
    }

    pub fn matches_id(&self, id: &str) -> bool {
        match self.id.strip_suffix('*') {
            Some(collection) => id.strip_prefix(collection).is_some_and(|name| !name.contains('/')),
            None => self.id.eq_ignore_ascii_case(id),
        }
    }

    /// The value at [`Kind::revision_pointer`] in the spec of `revision`.
    pub fn revision_marker(&self, revision: usize) -> String {
        match self.kind {
            Kind::Subnet => {
                format!("10.{}.{revision}.0/24", self.name.trim_start_matches("subnet"))
            }
            _ => format!("r{revision}"),
        }
    }

    pub fn find_revision(&self, body: &Value) -> Option<usize> {
        let value = body.pointer(self.kind.revision_pointer())?;
        (0..self.revisions.len()).find(|&revision| *value == self.revision_marker(revision))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Parents come before their children.
    pub nodes: Vec<Node>,
}

impl Graph {
    /// Adds a preexisting, unmanaged resource, and returns its index.
    pub fn add_node(&mut self, kind: Kind, name: &str, parent: Option<usize>) -> usize {
        let last_segment = if kind == Kind::Assignment { "*" } else { name };
        let id = match (kind, parent) {
            (Kind::Cluster, _) => resource_id(name, "Microsoft.ContainerService/managedClusters/k"),
            (_, None) => group_id(name),
            (_, Some(parent)) => {
                format!("{}/{}/{last_segment}", self.nodes[parent].id, kind.collection_segments())
            }
        };
        let (name, revisions) = (name.to_owned(), Vec::new());
        let node = Node {
            kind,
            name,
            id,
            parent,
            is_preexisting: true,
            revisions,
            uses_alternate_spec: false,
        };
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The nodes that have objects.
    pub fn managed_nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.policy().is_some())
    }

    pub fn find_by_kind(&self, kind: Kind) -> Option<&Node> {
        self.nodes.iter().find(|node| node.kind == kind)
    }

    pub fn find_by_id(&self, id: &str) -> Option<(usize, &Node)> {
        self.nodes.iter().enumerate().find(|(_, node)| node.matches_id(id))
    }

    /// Whether deleting the resource would also delete one that must be retained.
    pub fn has_protected_descendant(&self, index: usize) -> bool {
        let is_group = self.nodes[index].kind == Kind::Group;
        let mut children =
            self.nodes.iter().enumerate().filter(|(_, node)| node.parent == Some(index));
        children.any(|(child, node)| {
            let is_guarded = node.has_resource() && (is_group || node.policy().is_some());
            is_guarded && !node.is_deletable() || self.has_protected_descendant(child)
        })
    }

    /// Whether policy or a guard keeps an ancestor. The resource is then kept too, unless its object
    /// was deleted before the ancestor's.
    pub fn has_kept_ancestor(&self, index: usize) -> bool {
        let mut ancestors =
            std::iter::successors(self.nodes[index].parent, |&parent| self.nodes[parent].parent);
        ancestors.any(|ancestor| {
            let node = &self.nodes[ancestor];
            matches!(node.policy(), Some(Policy::Detach | Policy::UpdateOnly))
                || node.is_deletable() && self.has_protected_descendant(ancestor)
        })
    }

    /// Whether the resource must exist in Azure after every object has been deleted.
    pub fn is_retained(&self, index: usize) -> bool {
        let node = &self.nodes[index];
        match (node.policy(), node.parent) {
            (None, Some(parent)) => self.is_retained(parent),
            _ => {
                node.has_resource()
                    && (!node.is_deletable() || self.has_protected_descendant(index))
            }
        }
    }
}
