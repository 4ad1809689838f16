//! A cache of compiled expressions, so that objects with the same expression parse it once.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Error, Expression};

/// The total source length in one generation. A syntax tree uses tens of times as much memory.
const GENERATION_BYTES: usize = 64 * 1024;
const ENTRY_OVERHEAD_BYTES: usize = 16;

type CompileResult = Result<Arc<Expression>, Error>;

/// A two-generation cache, keyed by source. A hit promotes an entry to the young generation. When
/// that is full it replaces the old generation, which evicts the entries that were not used.
#[derive(Default)]
pub struct ExpressionCache(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<String, CompileResult>,
    old: HashMap<String, CompileResult>,
    young_bytes: usize,
}

impl ExpressionCache {
    /// Returns the cached result for `source`, or calls [`Expression::compile`].
    pub fn compile(&self, source: &str) -> CompileResult {
        let old_entry = {
            let mut generations = self.0.lock();
            if let Some(compiled) = generations.young.get(source) {
                return compiled.clone();
            }
            generations.old.remove(source)
        };
        let compiled = old_entry.unwrap_or_else(|| Expression::compile(source).map(Arc::new));
        if !matches!(compiled, Err(Error::SourceTooLong | Error::Evaluation(_))) {
            let mut generations = self.0.lock();
            if generations.young_bytes > GENERATION_BYTES {
                generations.old = mem::take(&mut generations.young);
                generations.young_bytes = 0;
            }
            generations.young_bytes += source.len() + ENTRY_OVERHEAD_BYTES;
            generations.young.insert(source.to_owned(), compiled.clone());
        }
        compiled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn used_entries_are_retained_and_unused_entries_are_evicted() {
        let cache = ExpressionCache::default();
        let (used, unused) = (cache.compile("'used'").unwrap(), cache.compile("'idle'").unwrap());
        for index in 0..20 {
            cache.compile(&format!("'{index}{}'", "x".repeat(GENERATION_BYTES / 8))).unwrap();
            assert!(Arc::ptr_eq(&used, &cache.compile("'used'").unwrap()));
        }
        assert_eq!(Arc::strong_count(&unused), 1);
    }
}
