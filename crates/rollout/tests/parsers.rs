//! Seeded fuzzing of what users write in a workload's annotations. `PROPTEST_CASES` runs more.

use armature_api::{ConfigKind, Object};
use armature_rollout::{Defaults, SourceId, Triggers, Window, Workload, WorkloadKind};
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const DAYS: &str = "((mon|Fri|SUN|é)(-sat|-mon|,tue|,)? )?";
const TIME: &str = "(00:00|24:00|23:59:60|09:30|09:30:00.5|[0-2][0-9]:[0-6]0)";

fn generate_window() -> impl Strategy<Value = String> {
    let period = format!("{DAYS}{TIME}-{TIME}");
    let text = format!(r"{period}(; ?{period})?( Europe/Oslo| Pacific/Apia| UTC|\PC)?");
    prop::string::string_regex(&text).map_or_else(|_| Just(String::new()).boxed(), Strategy::boxed)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2048, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_window_is_rejected_or_opens_within_three_weeks(text in generate_window(), second in 0..4_000_000_000_i64) {
        prop_assert!(!text.is_empty());
        let Ok(window) = text.parse::<Window>() else { return Ok(()) };
        let now = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second);
        let waits = Vec::from_iter(std::iter::successors(Some(now), |now| window.find_next_opening(*now)).take(6));
        prop_assert!(waits.len() < 6 && waits.is_sorted(), "{waits:?}");
        prop_assert!(waits.iter().all(|time| time.duration_since(now) < SignedDuration::from_hours(21 * 24)));
    }

    #[test]
    fn no_pattern_or_pause_hides_the_plain_name_beside_it(
        pattern in r"([a()\[\]|*+?.^$\\]|\{[0-9]{1,4}\}|\(\?[a-z]\)|\\[pwb]|\PC){0,8}",
        pause in r"-?([0-9]{1,20}(\.[0-9])?(h|m|s|\PC)){0,3}",
    ) {
        let mut object = Object::default();
        object.metadata.annotations.extend([
            ("configmap.reloader.stakater.com/reload".to_owned(), format!("{pattern},plain")),
            ("deployment.reloader.stakater.com/pause-period".to_owned(), pause),
        ]);
        let workload = Workload::new(WorkloadKind::Deployment, &object);
        let triggers = Triggers::from_workload(&workload, None, Defaults::default());
        prop_assert!(triggers.problems.iter().all(|problem| problem.message.starts_with("annotation ")));
        let others = ConfigKind::ALL.into_iter().filter_map(|kind| SourceId::new(kind, "a"));
        let followed = triggers.list_candidates(others).unwrap_or_default();
        prop_assert!(followed.iter().any(|id| id.name == "plain"));
        prop_assert!(followed.iter().all(|id| id.kind == ConfigKind::ConfigMap));
    }
}
