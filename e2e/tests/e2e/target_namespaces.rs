//! Deleting a target namespace must not take Armature's rights there before its work is done.

use armature_e2e::fixtures::config_map;
use armature_e2e::{TestEnvironment, get_project_path};
use serde_json::json;

#[test]
fn the_roles_outlive_armature_s_finalizers_but_not_an_uninstall() {
    let environment =
        TestEnvironment::builder().with_namespace("done").with_namespace("busy").start(&[]);
    let (done, busy) = (environment.namespace("done"), environment.namespace("busy"));
    let targets = format!("--set=azureTargetNamespaces={{{},{}}}", done.name(), busy.name());
    let (chart, idle) =
        (get_project_path("charts/armature"), "--set=installCRDs=false,replicaCount=0");
    environment.run_helm(&["install", "armature", &chart, idle, &targets]).expect_success();
    let finalizers = |names: &[&str]| json!({"metadata": {"finalizers": names}});
    let [held, _] = [done, busy].map(|namespace| {
        let both = finalizers(&["armature.dev/finalizer", "example.com/other"]);
        let held = namespace.apply_json(config_map("held", &[]).with_patch(both));
        namespace.namespace_object().delete();
        held
    });
    let rights = |namespace: &armature_e2e::Namespace| {
        ["Role", "RoleBinding"]
            .map(|kind| namespace.list_objects("rbac.authorization.k8s.io/v1", kind).len())
    };
    for namespace in [done, busy] {
        namespace
            .namespace_object()
            .wait_until("a refusal", |object| object.to_string().contains("keeps its rights"));
        assert_eq!(rights(namespace), [4, 4]);
    }

    held.patch(finalizers(&["example.com/other"]));
    armature_e2e::wait_until("the roles to go", || rights(done) == [0, 0]);
    assert_eq!(rights(busy), [4, 4]);

    environment.run_helm(&["uninstall", "armature"]).expect_success();
    assert_eq!(rights(busy), [0, 0]);
}
