//! The values that a spec takes from other objects, and the stages that an object requires.

use std::ops::ControlFlow;

use armature_api::{ConditionType, FieldPath, Object, RequiredStages, Segment, names};
use serde_json::Value;

use crate::kind::{KindSource, Version};
use crate::lookup::find_kind;
use crate::tree::{Limits, Node, Type};
use crate::untyped_body::find_marker;

/// A field that can take its value from another object.
#[derive(Clone, Debug, PartialEq)]
pub struct Input<'a> {
    /// The path below `spec`. Its string form is the key in `Resolved::values`.
    pub path: FieldPath,
    /// Where the value comes from.
    pub kind: InputKind,
    /// The field's JSON in the manifest. It may be malformed, but is never null.
    pub value: &'a Value,
    /// It is a list element, or an element's own `reference`, so a selector may expand to any
    /// number of ids.
    pub is_list_element: bool,
}

/// Where the value of an [`Input`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InputKind {
    /// The ARM id of another resource.
    Reference,
    /// A key of a ConfigMap.
    FromConfig,
    /// A key of a Secret.
    Secret,
    /// Every key of a Secret.
    SecretMap,
}

impl Input<'_> {
    /// False only for a reference with a literal value.
    pub fn requires_resolver(&self) -> bool {
        requires_resolver(self.kind, self.value)
    }
}

/// Returns the `wellKnownName` or `armId` of a reference or an owner, which needs no resolver.
pub fn get_literal_reference(reference: &Value) -> Option<&str> {
    ["wellKnownName", "armId"]
        .into_iter()
        .find_map(|key| reference[key].as_str().filter(|text| !text.is_empty()))
}

fn requires_resolver(kind: InputKind, value: &Value) -> bool {
    kind != InputKind::Reference || get_literal_reference(value).is_none()
}

impl Version {
    /// Returns every input of `spec` except its owner, sorted by path.
    pub fn list_inputs<'a>(&self, spec: &'a Value) -> Vec<Input<'a>> {
        let mut inputs = Vec::new();
        let _ =
            InputVisitor::visit_spec(self.spec, spec, |segments, kind, value, is_list_element| {
                let path =
                    FieldPath(segments.iter().copied().map(BorrowedSegment::to_segment).collect());
                inputs.push(Input { path, kind, value, is_list_element });
                ControlFlow::Continue(())
            });
        inputs
    }

    fn has_input_to_resolve(&self, spec: &Value) -> bool {
        let break_if_unresolved = |_: &[BorrowedSegment], kind, value, _| {
            if requires_resolver(kind, value) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        InputVisitor::visit_spec(self.spec, spec, break_if_unresolved).is_break()
    }
}

/// Returns the stages that `object` requires, even if its spec or version is invalid.
pub fn get_required_stages(object: &Object) -> RequiredStages {
    if object.group() == names::GROUP && object.kind == "AnnotationBinding" {
        return RequiredStages { annotations: true, ..RequiredStages::default() };
    }
    let Some(kind) = find_kind(object.group(), &object.kind) else {
        return RequiredStages::default();
    };
    let spec = &object.spec;
    let versions = kind.select_version(object).map_or(kind.versions, std::slice::from_ref);
    RequiredStages {
        owner: spec["owner"].is_object() && get_literal_reference(&spec["owner"]).is_none(),
        references: match kind.source {
            // Its references cannot be located without a schema, and the resolver must keep the
            // targets that it has recorded.
            KindSource::InvalidDefinition => {
                object.condition(ConditionType::ReferencesResolved).is_some()
            }
            _ => versions.iter().any(|version| version.has_input_to_resolve(spec)),
        },
        azure: true,
        exports: object.operator_spec().has_exports(),
        annotations: false,
    }
}

/// A [`Segment`] that borrows, so that a traversal allocates no strings.
#[derive(Clone, Copy)]
enum BorrowedSegment<'a> {
    Key(&'a str),
    Index(usize),
}

impl BorrowedSegment<'_> {
    fn to_segment(self) -> Segment {
        match self {
            Self::Key(key) => Segment::Key(key.to_owned()),
            Self::Index(index) => Segment::Index(index),
        }
    }
}

/// Traverses a spec along its field tree and calls `on_input` for each input.
struct InputVisitor<'a, F> {
    segments: Vec<BorrowedSegment<'a>>,
    on_input: F,
}

impl<'a, F: FnMut(&[BorrowedSegment], InputKind, &'a Value, bool) -> ControlFlow<()>>
    InputVisitor<'a, F>
{
    fn visit_spec(root: &Type, spec: &'a Value, on_input: F) -> ControlFlow<()> {
        Self { segments: Vec::new(), on_input }.visit_object(root, spec, false)
    }

    fn visit_object(
        &mut self,
        object_type: &Type,
        value: &'a Value,
        is_list_element: bool,
    ) -> ControlFlow<()> {
        let members = value.as_object().filter(|_| object_type.has_inputs);
        members.into_iter().flatten().try_for_each(|(name, value)| {
            match object_type.find_field(name) {
                Some(field) => {
                    let is_list_element = is_list_element && field.is_self_reference();
                    self.visit_child(
                        &[BorrowedSegment::Key(name)],
                        &field.node,
                        value,
                        is_list_element,
                    )
                }
                None => ControlFlow::Continue(()),
            }
        })
    }

    fn visit_child(
        &mut self,
        segments: &[BorrowedSegment<'a>],
        node: &Node,
        value: &'a Value,
        is_list_element: bool,
    ) -> ControlFlow<()> {
        if value.is_null() || !node.has_inputs() {
            return ControlFlow::Continue(());
        }
        let depth = self.segments.len();
        self.segments.extend(segments);
        self.visit_node(node, value, is_list_element)?;
        self.segments.truncate(depth);
        ControlFlow::Continue(())
    }

    fn visit_node(
        &mut self,
        node: &Node,
        value: &'a Value,
        is_list_element: bool,
    ) -> ControlFlow<()> {
        let mut elements = value.as_array().into_iter().flatten().enumerate();
        let mut report_input = |kind| (self.on_input)(&self.segments, kind, value, is_list_element);
        match node {
            Node::Reference { .. } => report_input(InputKind::Reference),
            Node::FromConfig => report_input(InputKind::FromConfig),
            Node::Secret => report_input(InputKind::Secret),
            Node::SecretMap => report_input(InputKind::SecretMap),
            Node::Object(object_type) | Node::Variant { body: object_type, .. } => {
                self.visit_object(object_type, value, is_list_element)
            }
            Node::List(item, _) => elements.try_for_each(|(index, value)| {
                self.visit_child(&[BorrowedSegment::Index(index)], item, value, true)
            }),
            Node::Map(member) => {
                let mut members = value.as_object().into_iter().flatten();
                members.try_for_each(|(key, value)| {
                    self.visit_child(&[BorrowedSegment::Key(key)], member, value, false)
                })
            }
            Node::Body => match find_marker(value) {
                Some((key, node, argument)) => {
                    self.visit_child(&[BorrowedSegment::Key(key)], &node, argument, is_list_element)
                }
                None if value.is_array() => {
                    self.visit_node(&Node::List(&Node::Body, Limits::NONE), value, false)
                }
                None => self.visit_node(&Node::Map(&Node::Body), value, false),
            },
            Node::UserAssignedIdentities => elements.try_for_each(|(index, value)| {
                let segments = [BorrowedSegment::Index(index), BorrowedSegment::Key("reference")];
                let reference = Node::Reference { well_known: false };
                self.visit_child(&segments, &reference, &value["reference"], true)
            }),
            Node::Scalar(..) | Node::Any | Node::AzureName | Node::Owner | Node::OperatorSpec => {
                ControlFlow::Continue(())
            }
        }
    }
}
