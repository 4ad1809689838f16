//! The size limits of a spec and a status. Both must fit in one etcd object, which is at most 1.5 MiB.

use armature_api::{OperatorSpec, Problem};
use serde_json::{Map, Value};

use super::spec_path::SpecPath;
use crate::json::{get_elements, iter_members};

const MAX_SPEC_BYTES: usize = 1 << 20;
/// Status stores a short hash of the path of each value.
const MAX_VALUES: usize = 40_000;
/// Counted below a field of the spec. The controllers truncate much deeper values when they decode
/// an object, and this limit rejects such a spec.
const MAX_DEPTH: usize = 64;
/// The total length of the keys and element names in one path. The planner formats every path.
const MAX_PATH_BYTES: usize = 1024;
/// The keys of one object, or the unnamed elements of one list. Matching them with the live ones
/// takes quadratic time.
const MAX_UNNAMED_ENTRIES: usize = 2000;
/// Each ignored path is matched against every path in a body.
const MAX_IGNORED_PATHS: usize = 256;

/// The limit on the serialized size of the ARM fields of a status.
pub const MAX_STATUS_BYTES: usize = 256 << 10;

/// Fails with the first limit that `spec` exceeds.
pub(super) fn check_spec_size(spec: &Value) -> Result<(), Problem> {
    if OperatorSpec::from_spec(spec).ignored_path_count() > MAX_IGNORED_PATHS {
        let message =
            format!("the limit is {MAX_IGNORED_PATHS} paths; name the objects that hold them");
        return Err(Problem::invalid("spec.operatorSpec.ignoreChanges", message));
    }
    SizeCounter::default().add_value(&SpecPath::Root, spec, 0, 0)
}

#[derive(Default)]
struct SizeCounter {
    byte_count: usize,
    value_count: usize,
}

impl SizeCounter {
    fn add_value(
        &mut self,
        path: &SpecPath,
        value: &Value,
        depth: usize,
        path_bytes: usize,
    ) -> Result<(), Problem> {
        self.value_count += 1;
        self.byte_count += value.as_str().map_or(0, str::len);
        if let Some(violation) = self.find_violation(value, depth, path_bytes) {
            return Err(Problem::invalid(path, violation));
        }
        for (key, member) in iter_members(value) {
            self.byte_count += key.len();
            self.add_value(&path.with_key(key), member, depth + 1, path_bytes + key.len())?;
        }
        for (index, element) in get_elements(value).iter().enumerate() {
            let name_bytes = element["name"].as_str().map_or(0, str::len);
            self.add_value(&path.with_index(index), element, depth + 1, path_bytes + name_bytes)?;
        }
        Ok(())
    }

    fn find_violation(&self, value: &Value, depth: usize, path_bytes: usize) -> Option<String> {
        let is_unnamed = |element: &&Value| !element.is_string() && !element["name"].is_string();
        let unnamed_count = match value {
            Value::Object(members) => members.len(),
            Value::Array(elements) => elements.iter().filter(is_unnamed).count(),
            _ => 0,
        };
        Some(if depth > MAX_DEPTH + 1 {
            format!("it lies more than {MAX_DEPTH} levels deep; flatten it")
        } else if path_bytes > MAX_PATH_BYTES {
            format!("its path is longer than {MAX_PATH_BYTES} bytes; use shorter keys and names")
        } else if unnamed_count > MAX_UNNAMED_ENTRIES {
            format!(
                "it has more than {MAX_UNNAMED_ENTRIES} keys, or entries without a name; use fewer"
            )
        } else if self.value_count > MAX_VALUES {
            format!("here the spec passes {MAX_VALUES} values; split the resource")
        } else if self.byte_count > MAX_SPEC_BYTES {
            format!("here the spec passes {} MiB of text; split the resource", MAX_SPEC_BYTES >> 20)
        } else {
            return None;
        })
    }
}

/// Removes the largest fields of `status` until the rest fit in [`MAX_STATUS_BYTES`].
pub(super) fn truncate_status(mut status: Map<String, Value>) -> Map<String, Value> {
    let mut field_sizes: Vec<_> =
        status.iter().map(|(name, value)| (value.to_string().len(), name.clone())).collect();
    let mut total_bytes: usize = field_sizes.iter().map(|(bytes, _)| bytes).sum();
    field_sizes.sort();
    while total_bytes > MAX_STATUS_BYTES
        && let Some((bytes, name)) = field_sizes.pop()
    {
        status.remove(&name);
        total_bytes -= bytes;
    }
    status
}
