//! The state of an object's last write to Azure, and the transitions between states.
//!
//! The state is derived from the stored fields of [`Applied`], so a reconcile that starts after a
//! crash continues from what the last status write recorded.
//!
//! ```text
//! None ──intent stored──▶ CreateIntent ──2xx, running──▶ InProgress ──succeeded──▶ AwaitingReadBack
//!   ▲                          │                             │                           │ GET
//!   └──rejected, or absent─────┴──no reply──▶ OutcomeUnknown ◀┘ failed                   ▼
//!                                                                                     Settled
//! ```
//!
//! An update or a deletion starts from `Settled`, and stores no intent.

use armature_api::status::{Applied, LastApplied, Origin, Verb};

/// What is known about the last write for one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteState {
    /// No write is recorded, and none is intended.
    None,
    /// The intent to create is stored and no result is. The PUT may or may not have been sent.
    CreateIntent,
    /// Azure has accepted a request, and its operation has to be polled.
    InProgress(Verb),
    /// A create or an update failed or got no reply, so Azure may have applied any part of it.
    OutcomeUnknown(Verb),
    /// The write has succeeded, and the next read is the baseline for drift.
    AwaitingReadBack,
    /// The last write has been read back.
    Settled,
}

impl WriteState {
    /// Derives the state from the stored block.
    pub fn from_applied(applied: &Applied) -> Self {
        match &applied.operation {
            Some(operation) => Self::InProgress(operation.verb),
            None => Self::from_record(get_origin(applied), applied.last_applied.as_ref()),
        }
    }

    /// Derives the state of an object that has no running operation.
    pub fn from_record(origin: Origin, last_applied: Option<&LastApplied>) -> Self {
        let is_created = origin == Origin::Created;
        match last_applied {
            None if is_created => Self::CreateIntent,
            None => Self::None,
            Some(record)
                if is_created && record.is_outcome_unknown && record.body_digest.is_none() =>
            {
                Self::OutcomeUnknown(Verb::Create)
            }
            Some(record) if record.is_awaiting_read_back => Self::AwaitingReadBack,
            Some(record) if record.is_outcome_unknown => Self::OutcomeUnknown(Verb::Update),
            Some(_) => Self::Settled,
        }
    }

    /// Whether a create was sent and has not succeeded, so that the next write is a create again.
    pub fn is_create_unfinished(self) -> bool {
        self == Self::OutcomeUnknown(Verb::Create)
    }

    /// Whether a resource that reads as missing may still appear as the result of our own PUT.
    pub fn is_create_pending(self) -> bool {
        matches!(
            self,
            Self::CreateIntent
                | Self::InProgress(Verb::Create)
                | Self::OutcomeUnknown(Verb::Create)
                | Self::AwaitingReadBack
        )
    }
}

/// Returns the origin in the claim, or `Unmanaged` if there is no claim.
pub fn get_origin(applied: &Applied) -> Origin {
    applied.claim.as_ref().map_or_default(|claim| claim.origin)
}

/// Sets the origin in the claim, if there is one.
pub fn set_origin(applied: &mut Applied, origin: Origin) {
    if let Some(claim) = &mut applied.claim {
        claim.origin = origin;
    }
}

/// Returns the origin to keep for a resource that is missing.
///
/// `Created` is kept while our own PUT may still complete. Otherwise the origin is reset, so that a
/// resource that another client creates later is not treated as ours.
pub fn get_origin_while_missing(origin: Origin, last_applied: Option<&LastApplied>) -> Origin {
    let is_pending = WriteState::from_record(origin, last_applied).is_create_pending();
    if origin == Origin::Created && is_pending { origin } else { Origin::Unmanaged }
}

/// Whether the last read found the resource or a write has just succeeded, so that a 404 may be stale.
pub fn is_expected_to_exist(applied: &Applied) -> bool {
    applied.observed_digest.is_some()
        || WriteState::from_applied(applied) == WriteState::AwaitingReadBack
}

/// Records that a request has succeeded. `sent` describes the body that it carried, which may be
/// older than the current spec.
pub fn record_completed_write(applied: &mut Applied, verb: Verb, sent: Option<LastApplied>) {
    applied.operation = None;
    applied.missing_since = None;
    applied.creations += u32::from(verb == Verb::Create);
    if let Some(sent) = sent {
        applied.last_applied = Some(LastApplied { is_awaiting_read_back: true, ..sent });
    }
}

/// Records that a create or an update failed or got no reply, so that it is sent again.
pub fn record_unknown_outcome(applied: &mut Applied) {
    applied.last_applied.get_or_insert_default().is_outcome_unknown = true;
    applied.missing_since = None;
}

/// Records that someone else has created the resource again, so that it is treated as newly found.
pub fn record_replacement(applied: &mut Applied) {
    clear_create_intent(applied);
    applied.instance = None;
    applied.creations += 1;
}

/// Records that a create made nothing. A resource that appears at the id later is someone else's.
pub fn clear_create_intent(applied: &mut Applied) {
    set_origin(applied, Origin::Unmanaged);
    applied.last_applied = None;
    applied.missing_since = None;
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse_applied(origin: &str, mut block: Value) -> Applied {
        block["claim"] = json!({
            "id": "/subscriptions/s/resourceGroups/g",
            "origin": origin, "credential": "global", "version": "v1", "uid": "u",
        });
        serde_json::from_value(block).unwrap()
    }

    #[test]
    fn each_stored_form_has_one_state() {
        use WriteState::*;
        let running = json!({"verb": "Delete", "poller": {"style": "Location", "url": "u"}});
        let cases = [
            ("Unmanaged", json!({}), None),
            ("Adopted", json!({"observed": "o"}), None),
            ("Created", json!({}), CreateIntent),
            ("Created", json!({"operation": running}), InProgress(Verb::Delete)),
            (
                "Created",
                json!({"sent": {"body": "", "inDoubt": true}}),
                OutcomeUnknown(Verb::Create),
            ),
            (
                "Adopted",
                json!({"sent": {"body": "", "inDoubt": true}}),
                OutcomeUnknown(Verb::Update),
            ),
            (
                "Created",
                json!({"sent": {"body": "b", "inDoubt": true}}),
                OutcomeUnknown(Verb::Update),
            ),
            ("Created", json!({"sent": {"body": "b", "unread": true}}), AwaitingReadBack),
            ("Created", json!({"sent": {"body": "b"}}), Settled),
        ];
        for (origin, block, expected) in cases {
            let state = WriteState::from_applied(&parse_applied(origin, block.clone()));
            assert_eq!(state, expected, "{origin} {block}");
        }
    }

    #[test]
    fn a_create_without_a_reply_stays_pending_until_its_intent_is_cleared() {
        let mut applied = parse_applied("Created", json!({}));
        record_unknown_outcome(&mut applied);
        assert!(WriteState::from_applied(&applied).is_create_pending());
        assert!(!is_expected_to_exist(&applied));
        clear_create_intent(&mut applied);
        assert_eq!(WriteState::from_applied(&applied), WriteState::None);
    }

    #[test]
    fn a_completed_create_is_counted_and_awaits_its_read() {
        let mut applied = parse_applied("Created", json!({}));
        let sent = serde_json::from_value(json!({"body": "b"})).unwrap();
        record_completed_write(&mut applied, Verb::Create, Some(sent));
        assert_eq!(WriteState::from_applied(&applied), WriteState::AwaitingReadBack);
        assert!(is_expected_to_exist(&applied));
        assert_eq!(applied.creations, 1);
    }
}
