//! Crashes the process before and after every Kubernetes write of a create, an update and a
//! deletion, in each style of ARM operation, and checks what a new process makes of it.

use arm_sim::{Fault, Match, Style};
use armature_api::names::FINALIZER;
use armature_api::status::Origin;
use armature_plan::write_state::{WriteState, get_origin};

use super::fixture::Fixture;
use super::memory_store::Crash;

const STYLES: [Style; 4] =
    [Style::Immediate, Style::AsyncOperation, Style::Location, Style::ProvisioningState];

/// Runs `prepare`, reconciles until a crash, and runs `check`, for every crash point that is reached.
async fn check_each_crash_point(
    prepare: impl AsyncFn(&mut Fixture),
    check: impl AsyncFn(&mut Fixture, &str),
) {
    for style in STYLES {
        let mut crash_count = 0;
        for crash in (0..).flat_map(|index| [Crash::BeforeWrite(index), Crash::AfterWrite(index)]) {
            let mut fixture = Fixture::with_identity(style);
            prepare(&mut fixture).await;
            if !fixture.reconcile_until_crash(crash).await {
                break;
            }
            crash_count += 1;
            check(&mut fixture, &format!("{style:?}, {crash:?}")).await;
        }
        assert!(crash_count >= 2, "{style:?} had only {crash_count} crash points");
    }
}

async fn assert_settled(fixture: &mut Fixture, case: &str) {
    assert_eq!(WriteState::from_applied(&fixture.get_applied()), WriteState::Settled, "{case}");
    let write_counts = (fixture.sim.writes(), fixture.stored.write_count);
    fixture.reconcile_once().await;
    assert_eq!((fixture.sim.writes(), fixture.stored.write_count), write_counts, "{case}");
}

async fn create_and_edit(fixture: &mut Fixture) {
    fixture.reconcile_until_done().await;
    fixture.set_revision_tag("2");
}

#[tokio::test]
async fn an_interrupted_create_is_sent_once_and_is_not_taken_for_an_adoption() {
    check_each_crash_point(
        async |_| {},
        async |fixture, case| {
            if fixture.sim.writes() > 0 {
                assert!(fixture.object().has_finalizer(FINALIZER), "{case}");
                assert_eq!(get_origin(&fixture.get_applied()), Origin::Created, "{case}");
            }
            fixture.reconcile_until_done().await;
            assert_eq!(get_origin(&fixture.get_applied()), Origin::Created, "{case}");
            assert_eq!(fixture.sim.count(Match::put(&fixture.id)), 1, "{case}");
            assert_settled(fixture, case).await;
        },
    )
    .await;
}

#[tokio::test]
async fn an_object_deleted_after_an_interrupted_create_leaves_no_resource() {
    check_each_crash_point(
        async |_| {},
        async |fixture, case| {
            fixture.delete_object();
            fixture.reconcile_until_done().await;
            assert!(fixture.stored.is_removed && !fixture.sim.exists(&fixture.id), "{case}");
        },
    )
    .await;
}

#[tokio::test]
async fn an_interrupted_create_without_a_reply_is_still_recorded_as_created() {
    let drop_reply = async |fixture: &mut Fixture| {
        fixture.sim.inject(Fault::drop_reply(Match::put(&fixture.id)).once());
    };
    check_each_crash_point(drop_reply, async |fixture, case| {
        fixture.reconcile_until_done().await;
        assert!(fixture.sim.exists(&fixture.id), "{case}");
        assert_eq!(get_origin(&fixture.get_applied()), Origin::Created, "{case}");
        assert_settled(fixture, case).await;
    })
    .await;
}

#[tokio::test]
async fn an_interrupted_update_is_completed() {
    check_each_crash_point(create_and_edit, async |fixture, case| {
        fixture.reconcile_until_done().await;
        assert_eq!(fixture.sim.field(&fixture.id, "/tags/revision"), "2", "{case}");
        assert_eq!(fixture.get_applied().creations, 1, "{case}");
        assert_settled(fixture, case).await;
    })
    .await;
}

#[tokio::test]
async fn an_edit_reverted_after_an_interrupted_update_is_reverted_in_azure() {
    check_each_crash_point(create_and_edit, async |fixture, case| {
        fixture.set_revision_tag("1");
        fixture.reconcile_until_done().await;
        assert_eq!(fixture.sim.field(&fixture.id, "/tags/revision"), "1", "{case}");
        assert_settled(fixture, case).await;
    })
    .await;
}

#[tokio::test]
async fn an_interrupted_deletion_keeps_the_finalizer_until_the_resource_is_gone() {
    let create_and_delete = async |fixture: &mut Fixture| {
        fixture.reconcile_until_done().await;
        fixture.delete_object();
    };
    check_each_crash_point(create_and_delete, async |fixture, case| {
        assert!(!(fixture.stored.is_removed && fixture.sim.exists(&fixture.id)), "{case}");
        fixture.reconcile_until_done().await;
        assert!(fixture.stored.is_removed && !fixture.sim.exists(&fixture.id), "{case}");
        assert_eq!(fixture.sim.count(Match::delete(&fixture.id)), 1, "{case}");
    })
    .await;
}
