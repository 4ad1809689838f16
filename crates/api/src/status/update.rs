//! One controller's change to the status that all controllers share.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::block::Block;
use crate::object::RESERVED_STATUS_KEYS;
use crate::{Condition, ConditionType, Object, RequiredStages, compute_ready_condition};

/// The parts of a status that a controller sets. The rest is kept, including unknown blocks and
/// conditions.
#[derive(Clone, Debug, Default)]
pub struct StatusUpdate {
    conditions: Vec<Condition>,
    removed_conditions: Vec<ConditionType>,
    /// The block's name, and its new value or `None` to remove it.
    block: Option<(&'static str, Option<Value>)>,
    arm_fields: Option<Map<String, Value>>,
}

impl StatusUpdate {
    /// Creates an update that only recomputes `Ready`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `condition`, or replaces the stored condition of its type.
    pub fn with_condition(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Removes the stored condition of `condition_type`.
    pub fn without_condition(mut self, condition_type: ConditionType) -> Self {
        self.removed_conditions.push(condition_type);
        self
    }

    /// Replaces the block `B`. An update changes at most one block.
    pub fn with_block<B: Block>(self, block: &B) -> Self {
        Self { block: Some((B::NAME, Some(json!(block)))), ..self }
    }

    /// Removes the block `B`. An update changes at most one block.
    pub fn without_block<B: Block>(self) -> Self {
        Self { block: Some((B::NAME, None)), ..self }
    }

    /// Replaces every field that was read from Azure.
    pub fn with_arm_fields(self, fields: Map<String, Value>) -> Self {
        Self { arm_fields: Some(fields), ..self }
    }

    /// Returns the complete new status of `object`, or `None` if nothing would change.
    ///
    /// `now` becomes the `lastTransitionTime` of each condition whose status changes.
    pub fn apply(
        &self,
        object: &Object,
        required_stages: RequiredStages,
        now: Timestamp,
    ) -> Option<Value> {
        let mut status = object.status.as_object().cloned().unwrap_or_default();
        if let Some(fields) = &self.arm_fields {
            set_arm_fields(&mut status, fields);
        }
        if let Some((name, block)) = &self.block {
            set_block(&mut status, name, block.clone());
        }
        let mut conditions = object.raw_conditions().to_vec();
        conditions.retain(|condition| {
            !self.removed_conditions.iter().any(|removed| condition["type"] == removed.as_str())
        });
        for condition in &self.conditions {
            set_condition(&mut conditions, condition.clone(), now);
        }
        status.insert("conditions".to_owned(), conditions.clone().into());
        status.insert("observedGeneration".to_owned(), object.metadata.generation.into());

        let mut updated = Object {
            metadata: object.metadata.clone(),
            status: status.into(),
            ..Object::default()
        };
        set_condition(&mut conditions, compute_ready_condition(&updated, required_stages), now);
        // Scripts written for ASO read `conditions[0]`.
        conditions.sort_by_key(|condition| condition["type"] != ConditionType::Ready.as_str());
        updated.status["conditions"] = conditions.into();
        (updated.status != object.status).then_some(updated.status)
    }
}

fn set_arm_fields(status: &mut Map<String, Value>, fields: &Map<String, Value>) {
    let is_reserved = |key: &str| RESERVED_STATUS_KEYS.contains(&key);
    status.retain(|key, _| is_reserved(key));
    let fields = fields.iter().filter(|(key, _)| !is_reserved(key));
    status.extend(fields.map(|(key, value)| (key.clone(), value.clone())));
}

fn set_block(status: &mut Map<String, Value>, name: &str, block: Option<Value>) {
    let mut blocks = match status.remove("armature") {
        Some(Value::Object(blocks)) => blocks,
        _ => Map::new(),
    };
    match block {
        Some(block) => blocks.insert(name.to_owned(), block),
        None => blocks.remove(name),
    };
    if !blocks.is_empty() {
        status.insert("armature".to_owned(), blocks.into());
    }
}

fn set_condition(conditions: &mut Vec<Value>, mut condition: Condition, now: Timestamp) {
    let type_name = condition.condition_type.as_str();
    let stored = conditions.iter_mut().find(|stored| stored["type"] == type_name);
    let previous = stored.as_deref().and_then(|stored| Condition::deserialize(stored).ok());
    // The CRD's default `Ready` has no valid generation, and its time is a placeholder.
    let unchanged = previous.filter(|previous| {
        previous.status == condition.status && previous.observed_generation >= Some(0)
    });
    let now_in_seconds = Timestamp::from_second(now.as_second()).ok();
    condition.last_transition_time =
        unchanged.and_then(|previous| previous.last_transition_time).or(now_in_seconds);
    match stored {
        Some(stored) => *stored = json!(condition),
        None => conditions.push(json!(condition)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::Applied;

    fn apply_sample_update(object: &Object, now: Timestamp) -> Option<Value> {
        let fields = Map::from_iter([
            ("id".to_owned(), json!("new")),
            ("armature".to_owned(), json!("forged")),
        ]);
        StatusUpdate::new()
            .with_block(&Applied::default())
            .with_condition(Condition::new_true(ConditionType::Synced, 0))
            .with_arm_fields(fields)
            .apply(object, RequiredStages::default(), now)
    }

    #[test]
    fn update_preserves_unknown_blocks_and_conditions() {
        let unknown = json!({"type": "Theirs", "status": "Odd"});
        let object = Object {
            status: json!({"stale": 1, "conditions": [unknown], "armature": {"future": 1}}),
            ..Object::default()
        };
        let status = apply_sample_update(&object, Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!(status["id"], "new");
        assert_eq!(status["stale"], Value::Null);
        assert_eq!(status["armature"]["future"], 1);
        assert_eq!(status["conditions"][0]["type"], "Ready");
        assert_eq!(status["conditions"][1], unknown);
    }

    #[test]
    fn update_is_idempotent() {
        let mut object = Object::default();
        object.status = apply_sample_update(&object, Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!(apply_sample_update(&object, Timestamp::MAX), None);
    }
}
