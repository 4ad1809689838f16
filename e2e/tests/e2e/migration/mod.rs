//! Migration from Azure Service Operator (ASO) and back. It is one test, because it needs a private
//! control plane.

mod aso;
mod proxy;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use arm_sim::{Fault, Match, group_id};
use armature_api::names::annotation::CREDENTIAL_FROM;
use armature_e2e::aso::{AsoKind, RESOURCE_GROUP, USER_ASSIGNED_IDENTITY};
use armature_e2e::{
    Exporter, ObjectHandle, Reconciler, Replica, Resolver, TestEnvironment, fixtures,
    wait_until_some,
};
use aso::{ACCOUNTS, KINDS, ROLES, SERVERS, USERS, WEBHOOKS};
use proxy::{run_until_first_write, run_with_kill_at_every_step};
use serde_json::{Value, json};

/// Every Azure object and export, by name, read through whichever version its CRD now stores.
fn list_objects(environment: &TestEnvironment) -> BTreeMap<String, Value> {
    let kube = environment.control_plane().client();
    let of_kind = |kind: &AsoKind| {
        let crd = kube.get(&kind.crd_path()).unwrap();
        let mut versions = crd["spec"]["versions"].as_array().unwrap().iter();
        let stored = versions.find(|version| version["storage"] == true).unwrap();
        let path = kind.object_path(environment, stored["name"].as_str().unwrap(), "");
        wait_until_some(&path, || kube.get(&path).ok())["items"].as_array().unwrap().clone()
    };
    let exports = [environment.secret("keys").get(), environment.config_map("ids").get()];
    let all = KINDS.iter().flat_map(of_kind).chain(exports);
    all.map(|object| (object["metadata"]["name"].as_str().unwrap().to_owned(), object)).collect()
}

fn list_crds(environment: &TestEnvironment) -> [Value; KINDS.len()] {
    KINDS.map(|kind| {
        let crd = environment.control_plane().client().get(&kind.crd_path()).unwrap();
        json!([crd["spec"], crd["metadata"]["labels"], crd["metadata"]["annotations"]])
    })
}

/// Whether a version that something names is one that its CRD serves.
fn is_served(environment: &TestEnvironment, api_version: &Value) -> bool {
    let (group, version) = api_version.as_str().unwrap().split_once('/').unwrap();
    KINDS.iter().find(|kind| kind.group == group).is_none_or(|kind| {
        let crd = environment.control_plane().client().get(&kind.crd_path()).unwrap();
        let mut versions = crd["spec"]["versions"].as_array().unwrap().iter();
        versions.any(|known| known["name"] == version && known["served"] == true)
    })
}

/// Asserts that no object is deleted or terminating, or has lost its finalizer or its owner.
fn assert_intact(environment: &TestEnvironment, before: &BTreeMap<String, Value>) {
    let now = list_objects(environment);
    let is_reconciled = environment.sim().count(Match::any()) > 0;
    for (name, old) in before {
        let (old_meta, meta) = (&old["metadata"], &now[name]["metadata"]);
        for key in ["uid", "deletionTimestamp"] {
            assert_eq!(meta[key], old_meta[key], "{name}");
        }
        assert_eq!(now[name]["data"], old["data"], "{name}");
        assert_eq!(
            meta["finalizers"][0].is_string(),
            old_meta["finalizers"][0].is_string(),
            "{name}"
        );
        let owner = &meta["ownerReferences"][0];
        // The reconciler removes the references between Azure objects once it runs.
        let is_removed = owner.is_null() && !now[name]["spec"].is_null() && is_reconciled;
        assert!(
            is_removed || owner["uid"] == old_meta["ownerReferences"][0]["uid"],
            "{name}: {owner}"
        );
        assert!(owner.is_null() || is_served(environment, &owner["apiVersion"]), "{name}: {owner}");
    }
}

fn assert_refused(environment: &TestEnvironment, arguments: &[&str], reasons: &[&str]) {
    let output = environment.run_armature(arguments);
    assert!(reasons.iter().all(|reason| output.stdout.contains(reason)), "{output:#?}");
    output.expect_failure();
}

fn get_handle(environment: &TestEnvironment, kind: &AsoKind, name: &str) -> ObjectHandle {
    environment.object(&format!("{}/{}", kind.group, kind.versions[0]), kind.kind, name)
}

/// Asserts that `--apply` fails and names each blocker, and then removes the blockers.
fn assert_blockers_stop_the_migration(
    environment: &TestEnvironment,
    report: &[&str],
    backup: &str,
) {
    let kube = environment.control_plane().client();
    let apply = [report, &["--apply"]].concat();
    let original_crds = list_crds(environment);
    environment.apply_json(fixtures::secret("team", &[("AZURE_CLIENT_ID", arm_sim::CLIENT)]));
    let metadata = json!({"name": "admin", "annotations": {CREDENTIAL_FROM: "team"}});
    let user = json!({"metadata": metadata, "spec": {"originalVersion": "v1"}});
    USERS.store_object(environment, "v1storage", user);
    let user = format!("User {}/admin", environment.name());
    assert_refused(environment, &apply, &["ASO is running", &user, "/team names an identity"]);
    assert!(!std::path::Path::new(backup).exists());
    kube.delete(&USERS.object_path(environment, "v1storage", "admin")).unwrap();
    let deployment =
        environment.system_namespace().object("apps/v1", "Deployment", aso::DEPLOYMENT);
    deployment.patch(json!({"spec": {"replicas": 0}}));
    environment.system_namespace().wait_for_objects("v1", "Pod", |pods| pods.is_empty());

    // A version that it lacks shows only once the CRD is open, which is then closed again.
    let kept = USER_ASSIGNED_IDENTITY.object_path(
        environment,
        &USER_ASSIGNED_IDENTITY.hub_version(),
        "kept",
    );
    let set_version = |version| {
        let patch = json!({"spec": {"originalVersion": version}});
        wait_until_some("a patch", || kube.merge_patch(&kept, &patch).ok())
    };
    set_version("v1api20990101");
    let printed = environment.run_armature(report).expect_success();
    assert!(printed.contains("several stored versions") && printed.contains("files"), "{printed}");
    assert!(!std::path::Path::new(backup).exists());
    assert_refused(environment, &apply, &["kept: Armature lacks its version v1api20990101"]);
    assert_eq!(list_crds(environment), original_crds);
    assert_eq!(std::fs::metadata(backup).unwrap().permissions().mode() & 0o777, 0o600);
    set_version("v1api20230131");
}

/// Starts the controllers, and asserts that they finish the running operations, send the secret
/// once, and otherwise only read. `after` holds the objects as the migration stored them.
fn assert_controllers_resume(
    environment: &TestEnvironment,
    after: &BTreeMap<String, Value>,
) -> [Replica; 3] {
    let sim = environment.sim();
    let ended =
        Fault::reply(Match::path(aso::get_operation_path()), 200, json!({"status": "Succeeded"}));
    let polls = sim.inject(ended);
    let controllers =
        [Resolver, Reconciler, Exporter].map(|component| environment.start_replica(component));
    get_handle(environment, &USER_ASSIGNED_IDENTITY, "leaving").wait_until_deleted();
    for (kind, name, api_version) in [
        (RESOURCE_GROUP, "shop", "2020-06-01"),
        (USER_ASSIGNED_IDENTITY, "old", "2018-11-30"),
        (USER_ASSIGNED_IDENTITY, "kept", "2023-01-31"),
        (ACCOUNTS, "files", "2021-04-01"),
        (ROLES, "reader", "2022-04-01"),
        (SERVERS, "db", "2021-11-01"),
    ] {
        let ready = get_handle(environment, &kind, name).wait_until_ready();
        assert_eq!(ready["status"]["armature"]["applied"]["apiVersion"], api_version, "{name}");
        let claim =
            |object: &Value| object["metadata"]["annotations"]["armature.dev/claim"].clone();
        assert_eq!(claim(&ready), claim(&after[name]), "the reconciler seals it as migrate did");
    }
    let manifest =
        fixtures::Manifest::new("storage.azure.com/v1api20210401", ACCOUNTS.kind, "files");
    let applied =
        environment.apply_json(manifest.with_spec(aso::build_account_spec())).wait_until_ready();
    assert_eq!(applied["metadata"]["generation"], after["files"]["metadata"]["generation"]);
    environment.wait_until_idle();
    assert!(polls.hits() > 0);
    let writes = sim.requests(Match::methods(&["PUT", "PATCH", "DELETE"], "*"));
    let mut writes: Vec<_> =
        writes.iter().map(|write| format!("{} {}", write.method, write.path)).collect();
    writes.sort();
    let (leaving, server) = (aso::get_identity_id("leaving"), aso::get_server_id());
    assert_eq!(writes, [format!("DELETE {leaving}"), format!("PUT {server}")]);
    controllers
}

/// Asserts that `undo` reverts a partial migration, in which objects have both shapes.
fn assert_partial_migration_is_reverted(
    environment: &TestEnvironment,
    apply: &[&str],
    undo: &[&str],
) {
    let back = list_objects(environment);
    let is_moved =
        |object: &Value| object["metadata"]["finalizers"][0] == armature_api::names::FINALIZER;
    while !list_objects(environment).values().any(is_moved) {
        assert!(run_until_first_write(environment, apply));
    }
    assert!(
        list_objects(environment)
            .values()
            .any(|object| object["spec"]["originalVersion"].is_string())
    );
    environment.run_armature(undo).expect_success();
    for (name, object) in list_objects(environment) {
        assert_eq!(object["spec"], back[&name]["spec"], "{name}");
        assert_eq!(object["metadata"]["finalizers"], back[&name]["metadata"]["finalizers"]);
    }
}

#[test]
fn an_installation_of_aso_is_taken_over_and_reverted_whenever_the_command_is_killed() {
    let environment = TestEnvironment::builder().with_cluster_wide_watch().start(&[]);
    let (kube, sim) = (environment.control_plane().client(), environment.sim());
    aso::install(&environment);
    let backup = environment.write_file("backup.json", "");
    std::fs::remove_file(&backup).unwrap();
    let report = [
        "migrate",
        "--backup",
        &backup,
        "--operator-namespace",
        environment.system_namespace().name(),
    ];
    let apply = [&report[..], &["--apply"]].concat();
    let undo = [&apply[..], &["--undo"]].concat();
    let original_crds = list_crds(&environment);

    assert_blockers_stop_the_migration(&environment, &report, &backup);
    kube.delete(&USER_ASSIGNED_IDENTITY.object_path(
        &environment,
        &USER_ASSIGNED_IDENTITY.hub_version(),
        "leaving",
    ))
    .unwrap();

    let before = std::cell::OnceCell::new();
    let kills = run_with_kill_at_every_step(&environment, &apply, || {
        // The first step is the one that makes all objects readable.
        assert_intact(&environment, before.get_or_init(|| list_objects(&environment)));
    });
    let (mut before, after) = (before.into_inner().unwrap(), list_objects(&environment));
    assert!(kills > 4 * KINDS.len() + before.len(), "{kills}");
    assert_eq!((before.len(), sim.count(Match::any())), (9, 0));
    assert_eq!(after["files"]["spec"], aso::build_account_spec());
    assert_eq!(after["reader"]["spec"]["azureName"], aso::ROLE_NAME);
    for (name, object) in &after {
        let managers = object["metadata"]["managedFields"].as_array().unwrap().iter();
        let mut named =
            managers.map(|entry| &entry["apiVersion"]).filter(|version| *version != "v1");
        assert!(named.all(|version| is_served(&environment, version)), "{name}: {object}");
    }
    assert!(kube.list(WEBHOOKS).is_empty());
    assert!(environment.run_armature(&apply).expect_success().contains("nothing to migrate"));

    let tree = environment.run_armature(&["tree"]).expect_success();
    assert!(
        tree.contains("ResourceGroup/shop  ComponentOff: arm-reconciler is not running"),
        "{tree}"
    );

    let controllers = assert_controllers_resume(&environment, &after);
    before.remove("leaving");
    assert_intact(&environment, &before);
    assert_eq!(
        environment.secret("keys").get()["metadata"]["labels"]["armature.dev/export"],
        "true"
    );

    // `--undo` keeps later changes, and rejects what ASO would misread.
    let logs = json!({"location": "westus2", "accessTier": "Cool"});
    let logs =
        environment.apply_json(fixtures::storage_account("shoplogs", "shop").with_spec(logs));
    logs.patch(json!({"spec": {"managementPolicies": ["*"]}})).wait_until_ready();
    assert_refused(
        &environment,
        &undo,
        &["arm-reconciler is running", "ASO would ignore spec.managementPolicies"],
    );
    logs.patch(json!({"spec": {"managementPolicies": null}})).wait_until_ready();
    controllers.iter().for_each(|controller| controller.stop());
    let mark = sim.mark();
    let kills =
        run_with_kill_at_every_step(&environment, &undo, || assert_intact(&environment, &before));
    assert!(kills > 3 * KINDS.len(), "{kills}");
    assert_eq!(list_crds(&environment), original_crds);
    assert_eq!((kube.list(WEBHOOKS).len(), sim.count(Match::any().since(mark))), (1, 0));
    let back = list_objects(&environment);
    for (name, old) in &before {
        assert_eq!(back[name]["spec"], old["spec"], "{name}");
        assert_eq!(back[name]["metadata"]["finalizers"], old["metadata"]["finalizers"], "{name}");
        assert!(back[name]["status"]["armature"].is_null(), "{name}");
    }
    let Value::Object(logs) = &back["shoplogs"]["spec"] else { panic!("no spec") };
    assert_eq!(
        json!([logs["azureName"], logs["originalVersion"], logs["$propertyBag"]]),
        json!(["shoplogs", "v1api20230101", {"AccessTier": "Cool"}])
    );

    assert_partial_migration_is_reverted(&environment, &apply, &undo);
    assert_eq!(list_crds(&environment), original_crds);

    // Once more, to see that deletion does what ASO's did.
    environment.run_armature(&apply).expect_success();
    assert_eq!(list_objects(&environment)["shoplogs"]["spec"]["accessTier"], "Cool");
    environment.control_plane().restart_controller_manager();
    let _running =
        [Resolver, Reconciler, Exporter].map(|component| environment.start_replica(component));
    for (kind, name, id, stays) in [
        (ROLES, "reader", aso::get_role_id(), false),
        (ACCOUNTS, "files", aso::get_account_id(), false),
        (USER_ASSIGNED_IDENTITY, "kept", aso::get_identity_id("kept"), true),
    ] {
        get_handle(&environment, &kind, name).delete().wait_until_deleted();
        assert_eq!(sim.exists(&id), stays, "{name}");
    }
    environment.secret("keys").wait_until_deleted();
    assert!(sim.exists(&group_id("shop")));
}
