//! Tokens go to the configured ARM origin, and nothing that another origin says is used for it.

use arm_sim::{Sim, Style};
use armature_api::names::annotation::ALLOWED_IDENTITIES;

use super::*;

const READER: &str = "acdd72a7-3385-48ef-bd42-f606fba81ae7";

fn build_reader(name: &str) -> Manifest {
    with_group_owner(Manifest::new("authorization.azure.com/v1api20220401", "RoleAssignment", name), "work")
        .with_spec(json!({"principalId": OWN_CLIENT_ID, "roleDefinitionReference": {"wellKnownName": "Reader"}}))
}

#[test]
fn another_origin_gets_only_what_its_own_secret_brings() {
    let environment = start_environment(
        TestEnvironment::builder().with_env("ALLOW_MULTI_ENV_MANAGEMENT", "true"),
        &[Resolver],
    );
    let (sim, elsewhere) = (environment.sim(), Sim::start().unwrap());
    // Both are trusted, so that only Armature's own checks stand between them.
    let roots = environment.write_file("roots.pem", &[sim.ca_pem(), elsewhere.ca_pem()].join("\n"));
    let token = environment.write_file("token", "the-operators-own-token");
    let variables = [("SSL_CERT_FILE", roots.as_str()), ("AZURE_FEDERATED_TOKEN_FILE", &token)];
    environment.start_replica_with_env(Reconciler, &variables);

    for (name, style) in [("async", Style::AsyncOperation), ("location", Style::Location)] {
        sim.configure(|settings| settings.style = Some(style));
        let polling = sim.inject(Fault::origin(Match::put(get_app_id(name)), elsewhere.url()));
        environment.apply_json(build_app(name)).wait_until_ready();
        assert!(polling.hits() > 0);
    }
    sim.configure(|settings| (settings.style, settings.page_size) = (None, 1));

    let moved = Fault::error(Match::get(get_app_id("moved")), 307, "Moved", "It has moved");
    sim.inject(moved.header("location", &format!("{}{}", elsewhere.url(), get_app_id("moved"))));
    environment.apply_json(build_app("moved")).wait_for_reason(READY, "Moved");

    let group = environment.apply_json(fixtures::resource_group("paged"));
    group.wait_until_ready();
    for name in ["a", "b"] {
        let id = resource_id("paged", &format!("Microsoft.Compute/disks/{name}"));
        sim.seed(&id, json!({"location": LOCATION})).unwrap();
    }
    sim.inject(Fault::origin(Match::get("*/resources"), elsewhere.url()));
    assert!(group.delete().wait_for_reason(READY, "InvalidReply").message.contains("another host"));
    sim.configure(|settings| settings.page_size = 1000);

    let cloud = ["AUTHORITY_HOST", "RESOURCE_MANAGER_ENDPOINT", "RESOURCE_MANAGER_AUDIENCE"]
        .map(|name| format!("AZURE_{name}"));
    let cloud = cloud.each_ref().map(|name| (name.as_str(), elsewhere.url()));
    let other = environment.namespace("other");
    other.namespace_object().annotate(ALLOWED_IDENTITIES, "*");
    other.apply_json(build_credential("aso-credential", OTHER_CLIENT_ID, &cloud));
    let foreign = other.apply_json(build_reader("abroad"));
    foreign.wait_for_reason(READY, "InvalidCredential");
    assert_eq!(elsewhere.mark(), 0, "{}", elsewhere.recent_requests(10));

    let properties = json!({"roleName": "Reader", "type": "BuiltInRole"});
    let roles = json!({"value": [{"name": OTHER_CLIENT_ID, "properties": properties}]});
    let listing = elsewhere.inject(Fault::reply(Match::get("*/roleDefinitions"), 200, roles));
    let keys = [&cloud[..], &[("AZURE_CLIENT_SECRET", "their-own")]].concat();
    other.apply_json(build_credential("aso-credential", OTHER_CLIENT_ID, &keys));
    armature_e2e::block_on(listing.wait_for_hits(1)).unwrap();
    armature_e2e::block_on(elsewhere.wait_for(Match::put("*"))).unwrap();
    let local = environment.apply_json(build_reader("at-home"));
    local.wait_until_ready();
    let role = sim.field(&local.get_arm_id(), "/properties/roleDefinitionId");
    assert!(role.as_str().unwrap().ends_with(READER), "{role}");
    assert!(
        elsewhere
            .requests(Match::any())
            .iter()
            .all(|request| request.client.as_deref() == Some(OTHER_CLIENT_ID))
    );
}
