//! Records what each object's reconcile has read, so that a change enqueues only its readers.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use armature_k8s_client::{ApiKind, ObjectKey};
use tokio::sync::OnceCell;

use crate::topic::{Topic, compute_kind_hash};

/// The version of a change that has no `resourceVersion`. No subscriber can have seen it.
pub(crate) const UNVERSIONED: u64 = u64::MAX;

/// The result of one read, which a topic's subscribers share until the topic is published.
pub(crate) type CachedRead = Arc<OnceCell<Arc<dyn Any + Send + Sync>>>;

#[derive(Default)]
struct TopicState {
    /// Each subscriber, with the newest `resourceVersion` that it has read or written.
    seen_versions: HashMap<ObjectKey, u64>,
    cached_read: Option<CachedRead>,
}

#[derive(Default)]
struct SubscriberState {
    topics: Vec<Topic>,
    running: Option<Box<RunningReconcile>>,
}

#[derive(Default)]
struct RunningReconcile {
    /// The topics of the previous reconcile.
    previous_topics: Vec<Topic>,
    /// Each topic that was published during this reconcile, with its `resourceVersion`.
    changes: Vec<(Topic, u64)>,
}

#[derive(Default)]
pub(crate) struct Subscriptions {
    by_topic: HashMap<Topic, TopicState>,
    by_subscriber: HashMap<ObjectKey, SubscriberState>,
}

impl Subscriptions {
    pub fn begin_reconcile(&mut self, key: &ObjectKey) {
        let subscriber = self.by_subscriber.entry(key.clone()).or_default();
        let previous_topics = std::mem::take(&mut subscriber.topics);
        subscriber.running =
            Some(Box::new(RunningReconcile { previous_topics, changes: Vec::new() }));
    }

    /// Call it with a `seen_version` of 0 before the read, so that no change is missed between the
    /// two, and again with the version that was read.
    pub fn subscribe(&mut self, key: &ObjectKey, topic: Topic, seen_version: u64) {
        let Some(subscriber) = self.by_subscriber.get_mut(key) else { return };
        let recorded_version =
            self.by_topic.entry(topic).or_default().seen_versions.entry(key.clone()).or_default();
        if subscriber.topics.contains(&topic) {
            *recorded_version = seen_version.max(*recorded_version);
        } else {
            *recorded_version = seen_version;
            subscriber.topics.push(topic);
        }
    }

    /// Drops the subscriptions that the reconcile did not renew. Returns whether anything that it
    /// read has changed since.
    pub fn end_reconcile(&mut self, key: &ObjectKey) -> bool {
        let Some(subscriber) = self.by_subscriber.get_mut(key) else { return false };
        let reconcile = subscriber.running.take().unwrap_or_default();
        subscriber.topics.shrink_to_fit();
        for topic in &reconcile.previous_topics {
            if !subscriber.topics.contains(topic) {
                unsubscribe(&mut self.by_topic, key, topic);
            }
        }
        if subscriber.topics.is_empty() {
            self.by_subscriber.remove(key);
        }
        reconcile.changes.iter().any(|(topic, version)| {
            let seen = self.by_topic.get(topic).and_then(|state| state.seen_versions.get(key));
            seen.is_some_and(|seen_version| seen_version < version)
        })
    }

    pub fn remove_subscriber(&mut self, key: &ObjectKey) {
        let Some(subscriber) = self.by_subscriber.remove(key) else { return };
        let previous_topics =
            subscriber.running.iter().flat_map(|running| &running.previous_topics);
        for topic in subscriber.topics.iter().chain(previous_topics) {
            unsubscribe(&mut self.by_topic, key, topic);
        }
    }

    /// Returns the idle subscribers that have not seen `version`. For a running subscriber the
    /// change may be its own write, so [`Self::end_reconcile`] decides.
    pub fn publish(&mut self, topic: Topic, version: u64) -> Vec<ObjectKey> {
        let Some(state) = self.by_topic.get_mut(&topic) else { return Vec::new() };
        state.cached_read = None;
        let mut idle_subscribers = Vec::new();
        for (key, _) in state.seen_versions.iter().filter(|(_, seen)| **seen < version) {
            match self.by_subscriber.get_mut(key) {
                Some(SubscriberState { topics, running: Some(reconcile) }) => {
                    if topics.contains(&topic) {
                        reconcile.changes.push((topic, version));
                    }
                }
                _ => idle_subscribers.push(key.clone()),
            }
        }
        idle_subscribers
    }

    /// [`Self::publish`] for every object of `kind`.
    pub fn publish_kind(&mut self, kind: &ApiKind) -> Vec<ObjectKey> {
        let kind_hash = compute_kind_hash(kind);
        let topics: Vec<_> =
            self.by_topic.keys().filter(|topic| topic.kind_hash() == kind_hash).copied().collect();
        topics.into_iter().flat_map(|topic| self.publish(topic, UNVERSIONED)).collect()
    }

    /// Returns the cell that the subscribers of `topic` share, or an unshared one if there are none.
    pub fn get_cached_read(&mut self, topic: Topic) -> CachedRead {
        let state = self.by_topic.get_mut(&topic);
        state.map(|state| state.cached_read.get_or_insert_default().clone()).unwrap_or_default()
    }

    pub fn invalidate_cached_read(&mut self, topic: Topic) {
        if let Some(state) = self.by_topic.get_mut(&topic) {
            state.cached_read = None;
        }
    }
}

fn unsubscribe(by_topic: &mut HashMap<Topic, TopicState>, key: &ObjectKey, topic: &Topic) {
    if let Some(state) = by_topic.get_mut(topic) {
        state.seen_versions.remove(key);
        if state.seen_versions.is_empty() {
            by_topic.remove(topic);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn begin_subscribed_reconcile() -> (Subscriptions, ObjectKey, Topic) {
        let (mut subscriptions, key, topic) =
            (Subscriptions::default(), ApiKind::secrets().key("n", "a"), Topic::new("t"));
        subscriptions.begin_reconcile(&key);
        subscriptions.subscribe(&key, topic, 0);
        (subscriptions, key, topic)
    }

    #[test]
    fn change_during_a_reconcile_is_not_lost() {
        let (mut subscriptions, key, topic) = begin_subscribed_reconcile();
        subscriptions.subscribe(&key, topic, 7);
        assert!(subscriptions.publish(topic, 8).is_empty());
        assert!(subscriptions.end_reconcile(&key));
    }

    #[test]
    fn watch_event_for_own_write_is_ignored_even_before_the_write_returns() {
        let (mut subscriptions, key, topic) = begin_subscribed_reconcile();
        subscriptions.publish(topic, 7);
        subscriptions.subscribe(&key, topic, 7);
        assert!(!subscriptions.end_reconcile(&key));
        assert!(subscriptions.publish(topic, 7).is_empty());
        assert_eq!(subscriptions.publish(topic, 8), [key]);
    }

    #[test]
    fn subscription_that_is_not_renewed_is_dropped() {
        let (mut subscriptions, key, _) = begin_subscribed_reconcile();
        subscriptions.end_reconcile(&key);
        subscriptions.begin_reconcile(&key);
        subscriptions.end_reconcile(&key);
        assert!(subscriptions.by_topic.is_empty() && subscriptions.by_subscriber.is_empty());
    }
}
