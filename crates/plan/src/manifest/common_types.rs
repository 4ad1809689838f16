//! The schemas of the spec fields that are the same in every kind.

use std::sync::LazyLock;

use armature_catalog::{Field, Limits, Node, Scalar, Type};

pub(super) struct CommonTypes {
    pub reference: &'static Type,
    /// A reference that also accepts `wellKnownName`.
    pub well_known_reference: &'static Type,
    /// An owner whose kind the catalog fixes, so that it has no `group` or `kind`.
    pub fixed_kind_owner: &'static Type,
    /// Selects one key of a Secret or a ConfigMap.
    pub key_selector: &'static Type,
    pub secret_map: &'static Type,
    pub identities: Node,
    pub export_destination: Node,
    pub export_expressions: Node,
    pub if_exists: Node,
    pub update_method: Node,
    pub string: Node,
    pub string_list: Node,
}

pub(super) static COMMON_TYPES: LazyLock<CommonTypes> = LazyLock::new(|| {
    let string = Node::Scalar(Scalar::String, Limits::NONE);
    let name =
        Node::Scalar(Scalar::String, leak(Limits { min_length: Some(1), ..Limits::default() }));
    let string_list = build_list(string);
    let string_map = Node::Map(leak(string));

    let operator = build_enum(&["In", "NotIn", "Exists", "DoesNotExist"]);
    let requirement =
        build_type(&[("key", name), ("operator", operator)], &[("values", string_list)]);
    let selector = [
        ("matchLabels", string_map),
        ("matchExpressions", build_list(Node::Object(requirement))),
        ("matchControllerRef", Node::Scalar(Scalar::Boolean, Limits::NONE)),
    ];
    let policy = [
        ("resolve", build_enum(&["Always", "IfNotPresent"])),
        ("resolution", build_enum(&["Required", "Optional"])),
    ];
    let owner = [
        ("name", string),
        ("armId", string),
        ("namespace", string),
        ("selector", Node::Object(build_type(&[], &selector))),
        ("policy", Node::Object(build_type(&[], &policy))),
    ];
    let reference = [&owner[..], &[("group", string), ("kind", string)]].concat();
    let well_known_reference = [&reference[..], &[("wellKnownName", string)]].concat();
    let identity = build_type(&[("reference", Node::Reference { well_known: false })], &[]);

    let key_selector = [("name", name), ("key", name)];
    let metadata = [("namespace", string), ("labels", string_map), ("annotations", string_map)];
    let expression = build_type(
        &[("name", name), ("value", string)],
        &[&metadata[..], &[("key", string)]].concat(),
    );
    CommonTypes {
        reference: build_type(&[], &reference),
        well_known_reference: build_type(&[], &well_known_reference),
        fixed_kind_owner: build_type(&[], &owner),
        key_selector: build_type(&key_selector, &[]),
        secret_map: build_type(&[("name", name)], &[]),
        identities: build_list(Node::Object(identity)),
        export_destination: Node::Object(build_type(&key_selector, &metadata)),
        export_expressions: build_list(Node::Object(expression)),
        if_exists: build_enum(&["Adopt", "Observe", "Fail"]),
        update_method: build_enum(&["Patch", "Put"]),
        string,
        string_list,
    }
});

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn build_list(element: Node) -> Node {
    Node::List(leak(element), Limits::NONE)
}

fn build_enum(values: &[&str]) -> Node {
    let enum_values = values.iter().map(|&value| value.into()).collect();
    Node::Scalar(Scalar::String, leak(Limits { enum_values, ..Limits::default() }))
}

fn build_type(
    required: &[(&'static str, Node)],
    optional: &[(&'static str, Node)],
) -> &'static Type {
    let build_field = |&(name, node): &(&'static str, Node), required| Field {
        name,
        node,
        arm_path: &[],
        required,
        alternative: None,
        when_absent: None,
    };
    let required = required.iter().map(|entry| build_field(entry, true));
    let optional = optional.iter().map(|entry| build_field(entry, false));
    Type::leak(required.chain(optional).collect(), None)
}
