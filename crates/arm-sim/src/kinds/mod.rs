//! The behavior of each resource type, loaded from the YAML files in this directory.

mod spelling;
mod template;

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use serde::Deserialize;
use serde_json::{Map, Value};
pub use spelling::{Respelling, normalize_location};
pub use template::TemplateContext;

use crate::Style;

/// The behavior of one resource type. Fields are identified by JSON pointers, and values may
/// contain the placeholders of [`TemplateContext`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct KindBehavior {
    pub put_style: Style,
    pub delete_style: Style,
    /// HTTP methods that return 405.
    pub unsupported_methods: Vec<String>,
    /// Whether resources have an ETag, and `If-Match` and `If-None-Match` are enforced.
    pub etag: bool,
    /// Whether `provisioningState` is absent after a write has succeeded.
    pub no_provisioning_state: bool,
    /// Whether a resource group's `/resources` list omits the type.
    pub untracked: bool,
    /// Fields that Azure sets at creation regardless of the request, and recomputes when their
    /// inputs change.
    pub computed: BTreeMap<String, Value>,
    /// Fields that Azure sets if the request omits them.
    pub defaults: BTreeMap<String, Value>,
    /// Fields that keep their value if a write omits them.
    pub preserved: Vec<String>,
    /// Like `preserved`, but a write that changes the value is rejected.
    pub immutable: Vec<String>,
    /// Fields that responses omit.
    pub write_only: Vec<String>,
    /// Fields that responses return as empty strings.
    pub masked: Vec<String>,
    /// Fields that responses return in another format.
    pub respellings: BTreeMap<String, Respelling>,
    /// The bodies of the resources that are created and deleted with this one, by id template.
    pub implicit_resources: BTreeMap<String, Value>,
    /// If set, a resource of any name exists with this body as soon as its parent exists.
    pub default_body: Option<Value>,
    /// Child resources that also appear in this resource's body, by collection name.
    pub embedded_children: BTreeMap<String, EmbeddedCollection>,
    /// The response body of each POST action, by action name in lower case.
    pub actions: BTreeMap<String, Value>,
    /// The actions that start a long-running operation.
    pub long_running_actions: Vec<String>,
    /// The error code of the 409 that an action returns while the resource is being created.
    pub not_provisioned_error_code: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EmbeddedCollection {
    /// The JSON pointer of the array in the parent's body.
    pub pointer: String,
    /// Whether a PUT of the parent preserves the children that it does not list.
    #[serde(default)]
    pub preserve_unlisted: bool,
    /// Whether an element has the child's properties next to `name`, instead of under `properties`.
    #[serde(default)]
    pub flattened: bool,
}

/// Each file sets a subset of the fields of [`KindBehavior`] for many types.
const TABLES: [&str; 6] = [
    include_str!("actions.yaml"),
    include_str!("children.yaml"),
    include_str!("fields.yaml"),
    include_str!("write_only.yaml"),
    include_str!("protocol.yaml"),
    include_str!("respellings.yaml"),
];

#[expect(clippy::expect_used, reason = "the tables are compiled in, and every test reads them")]
static BEHAVIORS: LazyLock<HashMap<String, KindBehavior>> = LazyLock::new(|| {
    let mut merged = HashMap::<String, Map<String, Value>>::new();
    for table in TABLES {
        let table: HashMap<String, Map<String, Value>> =
            serde_saphyr::from_str(table).expect("each embedded table is valid YAML");
        table.into_iter().for_each(|(arm_type, fields)| {
            merged.entry(arm_type.to_lowercase()).or_default().extend(fields)
        });
    }
    let parse = |fields| {
        serde_json::from_value(Value::Object(fields)).expect("the merged tables match KindBehavior")
    };
    merged.into_iter().map(|(arm_type, fields)| (arm_type, parse(fields))).collect()
});

/// Returns the behavior of `arm_type`. An unlisted type has the default: it stores the request body
/// and completes immediately.
pub fn get_behavior(arm_type: &str) -> &'static KindBehavior {
    static DEFAULT_BEHAVIOR: LazyLock<KindBehavior> = LazyLock::new(KindBehavior::default);
    BEHAVIORS.get(&arm_type.to_lowercase()).unwrap_or(&DEFAULT_BEHAVIOR)
}
