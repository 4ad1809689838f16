//! Compilation of one expression.

use std::collections::BTreeSet;

use cel::IdedExpr;
use serde_json::Value;

use crate::environment::{get_environment, run_isolated};
use crate::instrument::{ReadSet, instrument_tree};
use crate::{Error, limits};

/// A parsed and instrumented CEL expression.
#[derive(Debug)]
pub struct Expression {
    pub(crate) source: String,
    pub(crate) tree: IdedExpr,
    read_set: ReadSet,
}

impl Expression {
    /// Parses `source`. Fails if it is not valid CEL, exceeds the [`limits`] on length or depth, or
    /// reads `secret` without a literal key.
    pub fn compile(source: &str) -> Result<Self, Error> {
        if source.len() > limits::MAX_SOURCE_BYTES {
            return Err(Error::SourceTooLong);
        }
        run_isolated(|| {
            let parser = get_environment()?.parser().max_recursion_depth(limits::MAX_NESTING_DEPTH);
            let parsed = parser.error_recovery_limit(1).parse(source);
            let mut tree = parsed.map_err(|errors| Error::from_parse_errors(&errors))?;
            let read_set = instrument_tree(&mut tree)?;
            Ok(Self { source: source.to_owned(), tree, read_set })
        })
    }

    /// The keys of `secret` that the expression reads. It has no access to any other key.
    pub fn secret_keys(&self) -> &BTreeSet<String> {
        &self.read_set.secret_keys
    }

    /// Returns the fields of `object` that the expression reads. Its result depends only on these
    /// and on the values of its [`secret_keys`](Self::secret_keys).
    pub fn select_inputs<'a>(&self, object: &'a Value) -> Vec<Option<&'a Value>> {
        let get_field =
            |path: &Vec<String>| path.iter().try_fold(object, |value, key| value.get(key));
        self.read_set.field_paths.iter().map(get_field).collect()
    }
}
