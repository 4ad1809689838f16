//! Renders a graph as a text tree, as Mermaid and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use armature_api::{ObjectKey, Severity};
use serde_json::{Value, json};

use super::graph::{Cause, Graph, Relation};
use crate::terminal::{DIM, GREEN, RED, YELLOW, apply_style, escape_control_characters};

/// Deeper lines are indented no further, so that the text grows in line with the objects.
const MAX_INDENT: usize = 32;

/// The part of a graph that is shown.
pub struct View<'a> {
    graph: &'a Graph,
    causes: BTreeMap<&'a ObjectKey, Cause<'a>>,
    /// The objects, owners first, each with its depth and whether it is its owner's last.
    rows: Vec<(&'a ObjectKey, usize, bool)>,
    /// Objects in this namespace are shown without it.
    current_namespace: Option<&'a str>,
}

impl Relation {
    fn label(self) -> &'static str {
        match self {
            Self::Refers => "refers to",
            Self::Reads => "reads",
            Self::Exports => "exports",
            Self::Binds => "binds",
        }
    }
}

impl<'a> View<'a> {
    /// The objects that `is_selected`, with all that they own.
    pub fn from_graph(
        graph: &'a Graph,
        current_namespace: Option<&'a str>,
        is_selected: impl Fn(&ObjectKey) -> bool,
    ) -> Self {
        let mut children = BTreeMap::<_, Vec<_>>::new();
        for (key, node) in &graph.nodes {
            node.owner.iter().for_each(|owner| children.entry(owner).or_default().push(key));
        }
        let has_owner = |key: &ObjectKey| {
            let owner = graph.nodes.get(key).and_then(|node| node.owner.as_ref());
            owner.is_some_and(|owner| graph.nodes.contains_key(owner))
        };
        // Objects with an owner come last, so they start a tree only in a cycle or if selected.
        let mut roots = Vec::from_iter(graph.nodes.keys().filter(|key| is_selected(key)));
        roots.sort_by_key(|key| (has_owner(key), key.namespace()));
        let mut stack = Vec::from_iter(roots.into_iter().rev().map(|key| (key, 0, true)));
        let (mut rows, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some((key, depth, is_last)) = stack.pop() {
            if seen.insert(key) {
                rows.push((key, depth, is_last));
                let owned = children.get(key).into_iter().flatten().rev().enumerate();
                stack.extend(owned.map(|(index, child)| (*child, depth + 1, index == 0)));
            }
        }
        Self { graph, causes: graph.find_causes(), rows, current_namespace }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn format_name(&self, key: &ObjectKey) -> String {
        if self.current_namespace == Some(key.namespace()) {
            format!("{}/{}", key.kind().kind, key.name())
        } else {
            key.to_string()
        }
    }

    /// Its links, and its owner if that is not the row above.
    fn list_links(
        &self,
        key: &ObjectKey,
        with_owner: bool,
    ) -> impl Iterator<Item = (&str, &ObjectKey)> {
        self.graph.nodes.get(key).into_iter().flat_map(move |node| {
            let owner = node.owner.iter().filter(move |_| with_owner).map(|to| ("owned by", to));
            owner.chain(node.links.iter().map(|link| (link.relation.label(), &link.to)))
        })
    }

    fn get_state(&self, key: &ObjectKey) -> &str {
        let problem = self.graph.nodes.get(key).and_then(|node| node.problem.as_ref());
        problem.map_or("Ready", |problem| problem.reason.as_str())
    }

    /// The root cause, in one line.
    fn describe_cause(&self, key: &ObjectKey) -> Option<String> {
        let Cause { object_key, problem } = self.causes.get(key)?;
        Some(if *object_key == key {
            problem.message.clone()
        } else {
            format!("because of {} ({}): {problem}", self.format_name(object_key), problem.reason)
        })
    }

    pub fn to_text(&self) -> String {
        let (mut text, mut indents) = (String::new(), Vec::new());
        for (index, &(key, depth, is_last)) in self.rows.iter().enumerate() {
            indents.truncate(depth.saturating_sub(1).min(MAX_INDENT));
            let mut line = indents.concat();
            if depth > 0 {
                line += if is_last { "└─ " } else { "├─ " };
                indents.push(if is_last { "   " } else { "│  " });
            }
            let style = match self.causes.get(key).map(|cause| cause.problem.severity) {
                None => GREEN,
                Some(Severity::Error) => RED,
                Some(_) => YELLOW,
            };
            let cause_text = self
                .describe_cause(key)
                .map(|cause_text| format!(": {}", escape_control_characters(cause_text)))
                .unwrap_or_default();
            text += &format!(
                "{line}{}  {}{cause_text}\n",
                self.format_name(key),
                apply_style(style, self.get_state(key))
            );
            let has_children = self.rows.get(index + 1).is_some_and(|next| next.1 > depth);
            let indent = indents.concat() + if has_children { "│  " } else { "   " };
            for (label, to) in self.list_links(key, depth == 0) {
                text += &format!(
                    "{indent}{}\n",
                    apply_style(DIM, format!("{label} {}", self.format_name(to)))
                );
            }
        }
        text
    }

    pub fn to_mermaid(&self) -> String {
        let (mut numbers, mut nodes, mut edges) = (BTreeMap::new(), String::new(), String::new());
        let mut id = |key: &ObjectKey| {
            let next = numbers.len();
            *numbers.entry(key.clone()).or_insert_with(|| {
                let (mut label, mut class) = (escape_mermaid_label(&self.format_name(key)), "");
                if let Some(cause) = self.causes.get(key) {
                    let cause_text = if cause.object_key == key {
                        format!("{}: {}", self.get_state(key), cause.problem)
                    } else {
                        self.get_state(key).to_owned()
                    };
                    (label, class) =
                        (format!("{label}<br>{}", escape_mermaid_label(&cause_text)), ":::unready");
                }
                nodes += &format!("  n{next}[\"{label}\"]{class}\n");
                next
            })
        };
        for &(key, ..) in &self.rows {
            let from = id(key);
            if let Some(owner) = self.graph.nodes.get(key).and_then(|node| node.owner.as_ref()) {
                edges += &format!("  n{} --> n{from}\n", id(owner));
            }
            for (label, to) in self.list_links(key, false) {
                edges += &format!("  n{from} -. {label} .-> n{}\n", id(to));
            }
        }
        format!("flowchart LR\n{nodes}{edges}  classDef unready stroke:#d1242f,stroke-width:2px\n")
    }

    pub fn to_json(&self) -> Value {
        let format_key = |key: &ObjectKey| {
            let (kind, namespace) = (key.kind(), key.namespace());
            json!({"group": kind.group, "kind": kind.kind, "namespace": namespace, "name": key.name()})
        };
        let nodes = self.rows.iter().filter_map(|(key, ..)| self.graph.nodes.get_key_value(key));
        let entries = nodes.map(|(key, node)| {
            let links =
                node.links.iter().map(|link| json!({"relation": link.relation, "to": format_key(&link.to)}));
            let cause = self.causes.get(key).map(|Cause { object_key, problem }| {
                json!({"object": format_key(object_key), "reason": problem.reason, "message": problem.message})
            });
            json!({
                "object": format_key(key), "ready": node.problem.is_none(), "cause": cause,
                "owner": node.owner.as_ref().map(format_key), "links": Vec::from_iter(links),
            })
        });
        entries.collect()
    }
}

/// Escapes `text` for a quoted Mermaid label.
fn escape_mermaid_label(text: &str) -> String {
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || " ./-,:".contains(character);
    let escape = |character: char| {
        if is_safe(character) {
            character.to_string()
        } else {
            format!("#{};", u32::from(character))
        }
    };
    escape_control_characters(text).chars().map(escape).collect()
}
