//! The process-wide registry of added kinds, which are installed while the controllers run.
//!
//! The CRD of an added kind carries its definition in the [`DEFINITION`] annotation.

use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use armature_api::names::{ADDED_GROUP, DEFINITION};
use armature_api::{Digest, Problem, Reason, compute_digest};

use crate::any_type::AZURE_RESOURCE;
use crate::definition::{InvalidDefinition, decode_definition, load_added_kind};
use crate::file::KindFile;
use crate::kind::{Kind, KindSource};
use crate::load::InvalidKind;

/// A replaced definition stays in memory, since a reconcile may still be using it.
const MAX_LOADED_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Registry {
    /// The current definition of each kind, or the message of its error.
    kinds_by_name: HashMap<String, Result<&'static Kind, String>>,
    /// Keyed by a digest of the kind's name and definition, so that restoring an earlier definition
    /// loads nothing.
    kinds_by_digest: HashMap<Digest, &'static Kind>,
    loaded_bytes: usize,
}

static REGISTRY: LazyLock<RwLock<Registry>> = LazyLock::new(RwLock::default);

/// The placeholder for a kind with an invalid definition. Its objects report the error, and nothing
/// is written or deleted for them.
static INVALID_KIND: LazyLock<Kind> = LazyLock::new(|| Kind {
    group: ADDED_GROUP,
    source: KindSource::InvalidDefinition,
    ..*AZURE_RESOURCE
});

/// Registers or replaces the added kind named `kind`, so that [`find_kind`](crate::find_kind)
/// returns it. `definition` is the [`DEFINITION`] annotation of its CRD.
///
/// On an error the kind is still registered, and its objects report [`Reason::InvalidDefinition`].
pub fn register_kind(kind: &str, definition: Option<&str>) -> Result<(), InvalidDefinition> {
    let mut registry = REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    let result = registry.load_kind(kind, definition);
    let entry = result.as_ref().copied().map_err(ToString::to_string);
    registry.kinds_by_name.insert(kind.to_owned(), entry);
    result.map(drop)
}

pub(crate) fn find_added_kind(kind: &str) -> Option<&'static Kind> {
    let registry = REGISTRY.read().unwrap_or_else(PoisonError::into_inner);
    Some(match registry.kinds_by_name.get(kind)? {
        Ok(kind) => kind,
        Err(_) => &INVALID_KIND,
    })
}

/// Returns the problem that the objects of `kind` report while its definition is invalid.
pub(crate) fn get_definition_problem(kind: &str) -> Problem {
    let registry = REGISTRY.read().unwrap_or_else(PoisonError::into_inner);
    let error = registry.kinds_by_name.get(kind).and_then(|entry| entry.as_ref().err());
    let message = format!(
        "The annotation {DEFINITION} of this kind's CRD cannot be used: {}. \
         Apply the output of `armature catalog add` again",
        error.map_or("it is being replaced", String::as_str)
    );
    Problem::error(Reason::InvalidDefinition, message)
}

impl Registry {
    fn load_kind(
        &mut self,
        name: &str,
        definition: Option<&str>,
    ) -> Result<&'static Kind, InvalidDefinition> {
        let definition = definition.ok_or(InvalidDefinition::Missing)?;
        let digest = compute_digest(&(name, definition));
        if let Some(kind) = self.kinds_by_digest.get(&digest) {
            return Ok(kind);
        }
        let json = decode_definition(definition)?;
        let file: KindFile = serde_json::from_slice(&json).map_err(InvalidKind::from)?;
        if file.group != ADDED_GROUP || file.kind != name {
            return Err(InvalidDefinition::KindMismatch);
        }
        // Counted before loading, because a failed load also leaks its allocations.
        self.loaded_bytes += json.len();
        if self.loaded_bytes > MAX_LOADED_BYTES {
            return Err(InvalidDefinition::MemoryLimitReached);
        }
        Ok(*self.kinds_by_digest.entry(digest).or_insert(load_added_kind(file)?))
    }
}

#[cfg(test)]
mod tests {
    use armature_api::Object;
    use serde_json::{Value, json};

    use super::*;
    use crate::definition::encode_definition;
    use crate::find_kind;

    fn build_definition(kind: &str, types: Value) -> String {
        let file = json!({
            "group": ADDED_GROUP, "kind": kind, "plural": "x", "categories": [],
            "armType": "Microsoft.Network/virtualNetworks", "scope": "resourceGroup", "owner": "any",
            "versions": [{
                "names": ["v20200101"], "apiVersion": "2020-01-01", "azureName": {"given": {}},
                "verbs": {"get": true, "head": false, "delete": true}, "spec": "0", "status": "0",
            }],
            "types": types,
        });
        encode_definition(&serde_json::from_value(file).unwrap()).unwrap()
    }

    fn build_single_field_definition(kind: &str, field_name: &str) -> String {
        build_definition(kind, json!({"0": {"fields": {field_name: {"is": "string"}}}}))
    }

    #[test]
    fn definition_is_replaceable_and_loaded_only_once() {
        let register_with_field = |field_name| {
            let definition = build_single_field_definition("Replaced", field_name);
            register_kind("Replaced", Some(&definition)).unwrap();
            find_kind(ADDED_GROUP, "Replaced").unwrap().storage_version()
        };
        let [first, second, restored] = ["a", "b", "a"].map(register_with_field);
        assert!(first.spec.find_field("a").is_some() && second.spec.find_field("a").is_none());
        assert!(std::ptr::eq(first, restored));
        assert!(!first.rules().embedded_lists.is_empty(), "inherits the VirtualNetwork rules");
        assert!(first.aliases.is_empty());
    }

    #[test]
    fn objects_of_an_invalid_kind_report_the_definition_error() {
        let build_field = |type_index: usize| json!({"is": {"object": type_index.to_string()}});
        let build_type = |index: usize| json!({"fields": {"a": build_field(index + 1), "b": build_field(index + 1)}});
        let exponential_types =
            (0..30).map(|index| (index.to_string(), build_type(index))).collect();
        let recursive_types = json!({"0": {"fields": {"a": build_field(0)}}});
        let cases = [
            (None, "missing"),
            (Some("not base64".to_owned()), "base64"),
            (Some(build_single_field_definition("Another", "a")), "another kind"),
            (Some(build_definition("Bad", json!({}))), "not defined"),
            (Some(build_definition("Bad", recursive_types)), "too large"),
            (Some(build_definition("Bad", exponential_types)), "too large"),
        ];
        let object = Object { kind: "Bad".into(), ..Object::default() };
        for (definition, expected_message) in cases {
            register_kind("Bad", Some(&build_single_field_definition("Bad", "a"))).unwrap();
            assert!(register_kind("Bad", definition.as_deref()).is_err());
            let problem =
                find_kind(ADDED_GROUP, "Bad").unwrap().select_version(&object).unwrap_err();
            assert!(problem.message.contains(expected_message), "{problem}");
        }
    }
}
