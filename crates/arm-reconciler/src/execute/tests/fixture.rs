//! A simulator, one object, and a reconciler process that can be restarted.

use arm_sim::{Sim, Style};
use armature_api::status::Applied;
use armature_api::{ConditionType, FingerprintKey, Object};
use armature_arm::{AzureSettings, ClientFactory};
use armature_k8s_client::ApiKind;
use armature_plan::claim::load_applied_status;
use jiff::Timestamp;
use prometheus::Registry;
use serde_json::{Value, json};

use super::memory_store::{Crash, MemoryStore, StoredObject};
use crate::execute::reconcile_resource;
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::shared_state::SharedState;

const GROUP: &str = "shop";
const MAX_RECONCILES: usize = 50;

pub struct Fixture {
    pub sim: Sim,
    pub state: SharedState,
    pub stored: StoredObject,
    /// The ARM id of the object's resource.
    pub id: String,
}

impl Fixture {
    /// An identity, whose writes complete in `style`.
    pub fn with_identity(style: Style) -> Self {
        let fixture = Self::new(
            ("managedidentity.azure.com/v1api20230131", "UserAssignedIdentity"),
            "Microsoft.ManagedIdentity/userAssignedIdentities",
            json!({"tags": {"revision": "1"}}),
        );
        fixture.sim.configure(|settings| settings.style = Some(style));
        fixture
    }

    pub fn new((api_version, kind): (&str, &str), arm_type: &str, mut spec: Value) -> Self {
        let sim = Sim::start().unwrap();
        sim.configure(|settings| settings.operation_millis = 0);
        sim.seed(&arm_sim::group_id(GROUP), json!({"location": "westeurope"})).unwrap();
        spec["location"] = "westeurope".into();
        spec["owner"] = json!({"armId": arm_sim::group_id(GROUP)});
        let metadata = json!({"namespace": "team", "name": "app", "uid": "uid-1", "generation": 1});
        let manifest =
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        let stored = StoredObject {
            object: serde_json::from_str(&manifest.to_string()).unwrap(),
            is_removed: false,
            ignores_finalizer: false,
            write_count: 0,
            crash: None,
            has_crashed: false,
        };
        let id = arm_sim::resource_id(GROUP, &format!("{arm_type}/app"));
        Self { state: start_process(&sim), sim, stored, id }
    }

    pub fn get_applied(&self) -> Applied {
        load_applied_status(&self.stored.object, &self.state.fingerprint_key)
    }

    pub fn set_revision_tag(&mut self, revision: &str) {
        self.stored.object.spec["tags"]["revision"] = revision.into();
        self.stored.object.metadata.generation += 1;
    }

    /// The timestamp is old, so that no wait for a lagging read applies. The simulator has no lag here.
    pub fn delete_object(&mut self) {
        let metadata = &mut self.stored.object.metadata;
        metadata.deletion_timestamp = Some(Timestamp::UNIX_EPOCH);
        metadata.generation += 1;
        self.stored.is_removed = metadata.finalizers.is_empty();
    }

    pub async fn reconcile_once(&mut self) {
        let (object, applied) = (&self.stored.object, self.get_applied());
        let kind = armature_catalog::find_kind(object.group(), &object.kind).unwrap();
        let key =
            ApiKind::from_api_version(&object.api_version, &object.kind, "any").key("team", "app");
        let mut store = MemoryStore { state: &self.state, key, stored: &mut self.stored };
        let result = reconcile_resource(&self.state, &mut store, kind, applied).await;
        assert!(result.is_ok() || self.stored.has_crashed || self.stored.is_removed, "{result:?}");
    }

    /// Reconciles until the object is ready or removed, or the process crashes.
    pub async fn reconcile_until_done(&mut self) {
        for _ in 0..MAX_RECONCILES {
            let ready = self.stored.object.current_condition(ConditionType::Ready);
            if self.stored.is_removed
                || self.stored.has_crashed
                || ready.is_some_and(|ready| ready.is_true())
            {
                return;
            }
            self.reconcile_once().await;
        }
        panic!("the object did not converge: {:#}", self.stored.object.status);
    }

    /// Reconciles until `crash`, and restarts the process. Returns false if the work ended first.
    pub async fn reconcile_until_crash(&mut self, crash: Crash) -> bool {
        self.stored.write_count = 0;
        self.stored.crash = Some(crash);
        self.reconcile_until_done().await;
        self.stored.crash = None;
        self.state = start_process(&self.sim);
        std::mem::take(&mut self.stored.has_crashed)
    }

    pub fn object(&self) -> &Object {
        &self.stored.object
    }
}

fn start_process(sim: &Sim) -> SharedState {
    let set = |value: &str| Some(value.to_owned());
    let clients = ClientFactory::new(&AzureSettings {
        azure_subscription_id: set(arm_sim::SUBSCRIPTION),
        azure_tenant_id: set(arm_sim::TENANT),
        azure_client_id: set(arm_sim::CLIENT),
        azure_client_secret: set("secret"),
        azure_authority_host: set(sim.url()),
        azure_resource_manager_endpoint: set(sim.url()),
        managed_identity_host: set(sim.url()),
        ssl_cert_file: sim.ca_file().to_str().and_then(set),
        ..AzureSettings::default()
    });
    let settings = Settings {
        sync_period: "1h".parse().unwrap(),
        default_reconcile_policy: None,
        global_credential_namespaces: None,
    };
    let key = FingerprintKey::new(&[1; FingerprintKey::LENGTH]);
    SharedState::new(settings, clients.unwrap(), key, Metrics::register(&Registry::new()).unwrap())
}
