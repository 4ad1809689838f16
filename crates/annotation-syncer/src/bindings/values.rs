//! Reads what a binding's fields take their values from, each object once.

use std::collections::{BTreeMap, HashMap};

use armature_api::Object;
use armature_binding::{Binding, DesiredFields, ValueSource};
use armature_k8s_client::{ApiKind, ObjectKey};
use armature_runtime::{Error, ReconcileContext, Topic};
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct ConfigMap {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

pub async fn read_desired_fields(
    context: &ReconcileContext,
    binding: &Binding,
) -> Result<DesiredFields, Error> {
    let namespace = context.key().namespace();
    let (mut config_maps, mut resources) =
        (ReadCache::<ConfigMap>::new(), ReadCache::<Object>::new());
    let mut desired = DesiredFields::new();
    for (field, source) in &binding.fields {
        let value = match source {
            ValueSource::Value(text) => Ok(text.clone()),
            ValueSource::FromConfig(reference) => {
                let key = ApiKind::config_maps().key(namespace, &reference.name);
                reference.extract_value(
                    read_once(context, &mut config_maps, key)
                        .await?
                        .map(|config_map| &config_map.data),
                )
            }
            ValueSource::FromResource(reference) => {
                context.subscribe(Topic::for_kind(&reference.group, &reference.kind));
                reference.extract_value(
                    match context.manager().find_installed_kind(&reference.group, &reference.kind) {
                        Some(kind) => {
                            read_once(context, &mut resources, kind.key(namespace, &reference.name))
                                .await?
                        }
                        None => None,
                    },
                )
            }
        };
        desired.insert(field.clone(), value);
    }
    Ok(desired)
}

type ReadCache<T> = HashMap<ObjectKey, Option<T>>;

async fn read_once<'a, T: DeserializeOwned>(
    context: &ReconcileContext,
    cache: &'a mut ReadCache<T>,
    key: ObjectKey,
) -> Result<Option<&'a T>, Error> {
    if !cache.contains_key(&key) {
        cache.insert(key.clone(), context.read_object(&key).await?);
    }
    Ok(cache.get(&key).and_then(Option::as_ref))
}
