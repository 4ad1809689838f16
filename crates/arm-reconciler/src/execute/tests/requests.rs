//! What the executor records about the requests that it sends.

use arm_sim::{Fault, Match, Style};
use serde_json::json;

use super::fixture::Fixture;

#[tokio::test]
async fn a_create_whose_object_was_removed_is_undone_even_if_its_reply_was_lost() {
    for lost_reply_count in [0, 1] {
        let mut fixture = Fixture::with_identity(Style::Immediate);
        let fault =
            fixture.sim.inject(Fault::drop_reply(Match::put(&fixture.id)).times(lost_reply_count));
        fixture.stored.ignores_finalizer = true;
        fixture.reconcile_once().await;
        assert_eq!(
            (fault.hits(), fixture.sim.count(Match::put(&fixture.id))),
            (lost_reply_count, 1)
        );
        assert!(!fixture.sim.exists(&fixture.id), "{lost_reply_count} lost replies");
    }
}

#[tokio::test]
async fn a_purge_is_counted_as_a_write() {
    let properties =
        json!({"tenantId": arm_sim::TENANT, "sku": {"family": "A", "name": "standard"}});
    let mut spec = json!({"properties": properties});
    spec["properties"]["createMode"] = "purgeThenCreate".into();
    let mut fixture = Fixture::new(
        ("keyvault.azure.com/v1api20230701", "Vault"),
        "Microsoft.KeyVault/vaults",
        spec,
    );
    fixture.reconcile_until_done().await;
    assert!(fixture.sim.remove(&fixture.id));
    fixture.stored.object.metadata.generation += 1;
    fixture.reconcile_until_done().await;
    let count_writes =
        |verb| fixture.state.metrics.writes.with_label_values(&["Vault", verb]).get();
    assert_eq!(fixture.sim.count(Match::post("*/purge")), 1);
    assert_eq!((count_writes("act on"), count_writes("create")), (1, 2));
}
