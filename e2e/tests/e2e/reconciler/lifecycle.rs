//! Create, update and delete, and what each costs.

use crate::conditions::READY;
use arm_sim::Style;
use armature_e2e::Exporter;
use armature_e2e::fixtures::{resource_group, storage_account};

use super::*;

#[test]
fn the_usual_create_takes_four_writes_its_export_and_one_event() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler, Exporter]);
    environment.apply_json(resource_group("group")).wait_until_ready();
    // A parent's first child also creates its cascade marker.
    environment.apply_json(identity("first", "group")).wait_until_ready();
    environment.wait_until_idle();
    let writes = environment.record_api_writes(|| {
        environment
            .apply_json(identity("app", "group").with_config_map_export("clientId", "ids"))
            .wait_until_ready();
        environment.wait_until_idle();
    });
    let mut resources: Vec<_> = writes.iter().map(|call| call.resource.as_str()).collect();
    resources.sort();
    let status = "userassignedidentities/status";
    assert_eq!(
        resources,
        ["configmaps", "events", "userassignedidentities", status, status, status]
    );
    let methods: Vec<_> = environment
        .sim()
        .requests(Match::path(get_app_id("app")))
        .into_iter()
        .map(|request| request.method)
        .collect();
    assert_eq!(methods, ["GET", "PUT", "GET"]);
}

#[test]
fn every_style_of_operation_creates_updates_and_deletes() {
    let environment = start_with_group(TestEnvironment::builder());
    for style in
        [Style::Immediate, Style::AsyncOperation, Style::Location, Style::ProvisioningState]
    {
        environment.sim().configure(|settings| settings.style = Some(style));
        let name = format!("{style:?}").to_lowercase();
        let object = environment.apply_json(build_app(&name));
        assert_eq!(
            object.wait_until_ready()["status"]["clientId"],
            environment.sim().field(&get_app_id(&name), "/properties/clientId")
        );
        edit_and_wait(&object, json!({"tags": {"team": "a"}}));
        assert_eq!(environment.sim().field(&get_app_id(&name), "/tags/team"), "a");
        object.delete().wait_until_deleted();
        assert_eq!(
            list_write_methods(&environment, &get_app_id(&name)),
            ["PUT", "PUT", "DELETE"],
            "{style:?}"
        );
        wait_until("the resource to go", || !environment.sim().exists(&get_app_id(&name)));
    }
}

#[test]
fn a_provider_is_registered_when_azure_asks_for_it() {
    let environment = start_with_group(TestEnvironment::builder());
    environment.sim().configure(|settings| settings.require_registration = true);
    environment
        .apply_json(with_owner_id(storage_account("store", "group"), &group_id("group")))
        .wait_until_ready();
    assert_eq!(environment.sim().count(Match::post("*/Microsoft.Storage/register")), 1);
}

#[test]
fn a_child_gets_an_owner_reference_and_asos_labels() {
    let environment = TestEnvironment::new(&[Resolver, Reconciler]);
    let child = environment.apply_json(identity("app", "group"));
    let group = environment.apply_json(resource_group("group")).wait_until_ready();
    let metadata = &child.wait_until_ready()["metadata"];
    assert_eq!(
        (&metadata["ownerReferences"], &metadata["labels"]["serviceoperator.azure.com/owner-uid"]),
        (&Value::Null, &group["metadata"]["uid"])
    );
    assert_eq!(
        metadata["labels"]["serviceoperator.azure.com/owner-group-kind"],
        "ResourceGroup.resources.azure.com"
    );
    assert_eq!(metadata["annotations"]["serviceoperator.azure.com/resource-id"], get_app_id("app"));
}

#[test]
fn with_the_resolver_off_an_object_says_so_and_one_that_needs_none_continues() {
    let environment = TestEnvironment::new(&[Reconciler]);
    let child = environment.apply_json(identity("app", "group"));
    environment.apply_json(resource_group("group")).wait_until_ready();
    assert_eq!(
        child.wait_for_reason(READY, "Reconciling").message,
        "Waiting for reference-resolver"
    );
    environment.start_replica(Resolver);
    child.wait_until_ready();
}

#[test]
fn a_kind_is_followed_as_its_crd_is_created_and_deleted() {
    let environment = TestEnvironment::builder().with_cluster_wide_watch().start(&[Reconciler]);
    let reconciler = environment.get_replica(Reconciler);
    environment
        .apply_json(with_policy(resource_group("first"), "detach-on-delete"))
        .wait_until_ready();
    environment.control_plane().remove_crd("resourcegroups.resources.azure.com");
    reconciler.wait_for_log_line("its CRD has gone");
    environment.apply_json(resource_group("second")).wait_until_ready();
    assert!(environment.sim().exists(&group_id("first")));
}
