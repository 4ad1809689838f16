//! What all reconciles of one process share. None of it has to survive a restart.

use std::sync::Arc;
use std::time::Instant;

use armature_api::FingerprintKey;
use armature_arm::ClientFactory;
use armature_arm_provider::RoleCache;
use parking_lot::Mutex;

use crate::cascade_marker::CascadeMarkers;
use crate::claims::Claims;
use crate::list_cache::ListCache;
use crate::metrics::Metrics;
use crate::settings::Settings;

pub struct SharedState {
    pub settings: Settings,
    pub clients: ClientFactory,
    pub fingerprint_key: FingerprintKey,
    pub metrics: Metrics,
    pub claims: Arc<Mutex<Claims>>,
    pub cascade_markers: CascadeMarkers,
    pub lists: ListCache,
    pub roles: RoleCache,
    /// When a reconcile last found a new result of the resolver, which shows that it is running.
    pub resolver_active_at: Mutex<Option<Instant>>,
    /// Serializes the writes that released children make to their ancestors' objects.
    pub ancestor_write_lock: tokio::sync::Mutex<()>,
}

impl SharedState {
    pub fn new(
        settings: Settings,
        clients: ClientFactory,
        fingerprint_key: FingerprintKey,
        metrics: Metrics,
    ) -> Self {
        Self {
            lists: ListCache::new(settings.sync_period.duration()),
            settings,
            clients,
            fingerprint_key,
            metrics,
            claims: Arc::default(),
            cascade_markers: CascadeMarkers::default(),
            roles: RoleCache::default(),
            resolver_active_at: Mutex::default(),
            ancestor_write_lock: tokio::sync::Mutex::default(),
        }
    }
}
