//! A test fixture: one object's planner state, and a fake resource that normalizes values as ARM does.

use armature_api::policy::{Action, DeclaredPolicy, Permissions};
use armature_api::status::{LastApplied, Origin};
use armature_api::{FieldPath, FingerprintKey};
use armature_catalog::rules::EmbeddedList;
use serde_json::{Value, json};

use super::planner::plan_next_step;
use super::types::{Method, Plan, PlanInput, Step, Write};
use crate::diff::DiffRules;
use crate::manifest::{BodySchema, PropertySchema};
use crate::permissions::{EffectivePermissions, KindCapabilities};

/// The capabilities of a kind that has no special rules.
pub const DEFAULT_CAPABILITIES: KindCapabilities = KindCapabilities {
    supports_get: true,
    supports_delete: true,
    is_parent_setting: false,
    grants_access: false,
    keeps_omitted_secrets: false,
    may_mask_secrets: false,
    keeps_undeclared_by_patch: false,
};

fn build_object_schema<const N: usize>(properties: [(&str, BodySchema); N]) -> BodySchema {
    let build_property = |(key, schema): (&str, BodySchema)| {
        let is_readable = key != "createMode";
        (key.to_owned(), PropertySchema { schema, is_readable, has_plaintext_alternative: false })
    };
    BodySchema::Object(properties.map(build_property).into())
}

fn build_schema() -> BodySchema {
    use BodySchema::{List, Map, Scalar, Secret, SecretMap};
    let rule = build_object_schema([
        ("name", Scalar),
        ("port", Scalar),
        ("note", Scalar),
        ("token", Secret),
    ]);
    let login = build_object_schema([("user", Scalar), ("password", Secret), ("keys", SecretMap)]);
    let properties = build_object_schema([
        ("size", Scalar),
        ("tier", Scalar),
        ("createMode", Scalar),
        ("zones", List(Scalar.into())),
        ("rules", List(rule.into())),
        ("login", login),
    ]);
    build_object_schema([
        ("location", Scalar),
        ("tags", Map(Scalar.into())),
        ("properties", properties),
    ])
}

/// The inputs that persist between reconciles of one object, and its resource.
pub struct Fixture {
    pub permissions: EffectivePermissions,
    pub desired: Option<Value>,
    pub ignored_paths: Vec<FieldPath>,
    pub last_applied: Option<LastApplied>,
    pub is_expected_to_exist: bool,
    /// The resource as Azure stores it, secrets included.
    pub resource: Option<Value>,
}

impl Fixture {
    pub fn new(desired: Value, resource: Option<Value>) -> Self {
        let permissions = EffectivePermissions {
            policy: DeclaredPolicy::default().to_effective_policy(None),
            origin: Origin::Unmanaged,
            capabilities: DEFAULT_CAPABILITIES,
        };
        Self {
            permissions,
            desired: Some(desired),
            ignored_paths: Vec::new(),
            last_applied: None,
            is_expected_to_exist: false,
            resource,
        }
    }

    /// Returns a fixture whose object has created its resource from `desired`.
    pub fn new_created(desired: Value) -> Self {
        let mut fixture = Self::new(desired, None);
        assert_eq!(fixture.reconcile_until_stable().len(), 1);
        fixture
    }

    /// Simulates a GET, which hides secrets, normalizes the location, reverses `zones` and raises
    /// `size` to at least 2.
    fn read_resource(&self) -> Option<Value> {
        let mut live = self.resource.clone()?;
        live["location"] = json!("West US");
        live["properties"].as_object_mut().and_then(|members| members.remove("createMode"));
        if let Some(Value::Object(login)) = live.pointer_mut("/properties/login") {
            login.remove("password");
            for (_, value) in
                login.get_mut("keys").and_then(Value::as_object_mut).into_iter().flatten()
            {
                *value = json!("");
            }
        }
        if let Some(Value::Array(zones)) = live.pointer_mut("/properties/zones") {
            zones.reverse();
        }
        if let Some(size) = live.pointer_mut("/properties/size") {
            *size = json!(size.as_f64().map(|size| size.max(2.0)));
        }
        Some(live)
    }

    /// Reads the resource, runs the planner, and stores the state that it returns.
    pub fn plan_step(&mut self) -> Plan {
        let live = self.read_resource();
        let children = EmbeddedList { path: "properties.children".parse().unwrap(), resend: true };
        let plan = plan_next_step(&PlanInput {
            id: &"/subscriptions/s/resourceGroups/g/providers/P/things/t".parse().unwrap(),
            api_version: "1",
            permissions: self.permissions,
            rules: DiffRules {
                schema: &build_schema(),
                ignored_paths: &self.ignored_paths,
                unresolved_paths: &[],
                embedded_lists: &[children],
            },
            desired: self.desired.as_ref(),
            last_applied: self.last_applied.as_ref(),
            live: live.as_ref(),
            is_expected_to_exist: self.is_expected_to_exist,
            fingerprint_key: &FingerprintKey::new(&[7; 64]),
        });
        self.permissions.origin = plan.origin;
        self.last_applied = plan.last_applied.clone();
        self.is_expected_to_exist = live.is_some();
        plan
    }

    /// Changes the resource as Azure would for `write`.
    pub fn apply_write(&mut self, write: &Write) {
        match (&write.method, &mut self.resource) {
            (Method::Patch, Some(resource)) => {
                if write.body.get("tags").is_some() {
                    resource["tags"] = Value::Null;
                }
                json_patch::merge(resource, &write.body);
            }
            (_, resource) => *resource = Some(write.body.clone()),
        }
    }

    /// Stores the record of `write`, as the reconciler does after a successful response.
    pub fn record_success(&mut self, write: &Write) {
        self.last_applied =
            Some(LastApplied { is_awaiting_read_back: true, ..write.record.clone() });
        self.is_expected_to_exist = true;
    }

    /// Plans and writes until the planner returns no write. Returns the writes.
    pub fn reconcile_until_stable(&mut self) -> Vec<Write> {
        let mut writes = Vec::new();
        for _ in 0..4 {
            match self.plan_step().step {
                Step::Write(write) => {
                    self.apply_write(&write);
                    self.record_success(&write);
                    writes.push(write);
                }
                _ => return writes,
            }
        }
        panic!("the planner has not converged after 4 steps");
    }

    /// Merges `patch` into the desired body and reconciles. Returns the writes.
    pub fn edit_spec(&mut self, patch: Value) -> Vec<Write> {
        json_patch::merge(self.desired.as_mut().unwrap(), &patch);
        self.reconcile_until_stable()
    }

    /// Merges `patch` into the resource, as another client would.
    pub fn edit_resource(&mut self, patch: Value) {
        json_patch::merge(self.resource.as_mut().unwrap(), &patch);
    }

    pub fn get_stored_value(&self, pointer: &str) -> Value {
        self.resource.as_ref().unwrap().pointer(pointer).cloned().unwrap_or_default()
    }

    pub fn set_allowed_actions(&mut self, actions: &[Action]) {
        self.permissions.policy.permissions = Permissions::from_actions(actions.iter().copied());
    }
}
