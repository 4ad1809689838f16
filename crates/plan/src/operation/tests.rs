use std::time::Duration;

use armature_api::status::Verb::{self, Action, Create, Delete, Update};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::LiveResource::{
    Missing, MissingInGroup, MissingWithGroup, NotRead, Present, Unreadable,
};
use super::PollStep::*;
use super::{PollResult, PollState, compute_poll_delay, next_poll_step};

const START: Timestamp = Timestamp::UNIX_EPOCH;

fn build_state(verb: Verb) -> PollState {
    PollState { verb, untracked_since: Some(START), is_retry: false, failure_count: 0 }
}

fn add_seconds(seconds: i64) -> Timestamp {
    START + SignedDuration::from_secs(seconds)
}

#[test]
fn a_poll_that_fails_is_retried_then_reported_and_only_a_5xx_falls_back_to_a_read() {
    let cases = [
        (PollResult::Running, 99, KeepPolling { untracked_since: Some(START) }),
        (PollResult::Succeeded, 99, Complete),
        (PollResult::BlockedLocally, 99, RetrySilently),
        (PollResult::OtherError, 2, RetrySilently),
        (PollResult::OtherError, 3, ReportError),
        (PollResult::OtherError, 99, ReportError),
        (PollResult::ServerError, 2, RetrySilently),
        (PollResult::ServerError, 11, ReportError),
        (PollResult::ServerError, 12, ReadResource),
        (PollResult::Untracked, 0, ReadResource),
    ];
    for (result, failure_count, expected) in cases {
        let state = PollState { failure_count, ..build_state(Update) };
        let step = next_poll_step(state, result, NotRead, START);
        assert_eq!(step, expected, "{result:?} after {failure_count} failures");
    }
}

#[test]
fn a_failed_create_keeps_its_intent_until_the_resource_is_consistently_missing() {
    let body = json!({});
    let cases = [
        (Update, NotRead, 0, Abandon),
        (Delete, NotRead, 0, Abandon),
        (Create, NotRead, 0, ReadResource),
        (Create, Present(&body), 0, Abandon),
        (Create, Unreadable, 60, Abandon),
        (Create, Missing, 29, AwaitConsistency { untracked_since: START }),
        (Create, Missing, 30, AbandonCreate),
    ];
    for (verb, live, seconds, expected) in cases {
        let step =
            next_poll_step(build_state(verb), PollResult::Failed, live, add_seconds(seconds));
        assert_eq!(step, expected, "{verb:?}, {live:?}, after {seconds} s");
    }
}

#[test]
fn the_result_of_an_untracked_operation_is_inferred_from_the_resource() {
    let [succeeded, updating, failed] = ["Succeeded", "Updating", "Failed"]
        .map(|state| json!({"properties": {"provisioningState": state}}));
    let keep_polling = KeepPolling { untracked_since: Some(START) };
    let cases = [
        (Create, Unreadable, 0, ReportError),
        (Create, Present(&updating), 9999, keep_polling),
        (Create, Present(&succeeded), 0, Complete),
        (Create, Present(&failed), 0, Abandon),
        (Create, Missing, 29, keep_polling),
        (Create, Missing, 30, ReadResourceGroup),
        (Create, MissingInGroup, 599, keep_polling),
        (Create, MissingWithGroup, 30, AbandonCreate),
        (Create, Missing, 600, AbandonCreate),
        (Update, Present(&succeeded), 0, Abandon),
        (Update, Missing, 0, Abandon),
        (Delete, Present(&updating), 0, keep_polling),
        (Delete, Present(&succeeded), 0, Abandon),
        (Delete, Missing, 0, Complete),
        (Action, Present(&succeeded), 0, Abandon),
    ];
    for (verb, live, seconds, expected) in cases {
        let now = add_seconds(seconds);
        let step = next_poll_step(build_state(verb), PollResult::Untracked, live, now);
        assert_eq!(step, expected, "{verb:?}, {live:?}, after {seconds} s");
    }
}

#[test]
fn an_untracked_update_is_sent_twice_and_no_more() {
    let state = PollState { is_retry: true, ..build_state(Update) };
    assert_eq!(next_poll_step(state, PollResult::Untracked, Present(&json!({})), START), Complete);
}

#[test]
fn the_timeouts_start_when_the_operation_first_becomes_untracked() {
    let state = PollState { untracked_since: None, ..build_state(Create) };
    let now = add_seconds(9999);
    let step = next_poll_step(state, PollResult::Untracked, Missing, now);
    assert_eq!(step, KeepPolling { untracked_since: Some(now) });
}

#[test]
fn the_poll_delay_follows_retry_after_within_limits() {
    let cases = [
        (Some(0), 0, 100),
        (Some(7), 0, 7_000),
        (Some(9999), 0, 300_000),
        (None, 0, 1_000),
        (None, 40, 10_000),
        (None, 9999, 30_000),
    ];
    for (retry_after, elapsed, expected_millis) in cases {
        let delay =
            compute_poll_delay(retry_after.map(Duration::from_secs), Duration::from_secs(elapsed));
        assert_eq!(delay.as_millis(), expected_millis, "{retry_after:?}, {elapsed}");
    }
}
