//! Cost metering: the functions that [`instrument`](crate::instrument) inserts into an expression.
//!
//! The `cel` crate counts only loop iterations, so a short expression could double a string until
//! memory is exhausted. Here every value is charged by its size. The crate also iterates over maps in
//! hash order, which would make results nondeterministic, so loops get the keys sorted.

use std::cell::Cell;

use cel::ExecutionError;
use cel::common::traits::{Indexer, Iterable};
use cel::common::types::{
    CelBytes, CelInt, CelList, CelMap, CelOptional, CelString, MAP_TYPE, Type,
};
use cel::common::value::{CowVal, Val};
use regex::RegexBuilder;

use crate::limits;

/// `@value(x)` charges for the size of `x`.
pub const VALUE_FUNCTION: &str = "@value";
/// `@range(x, node_count)` charges for a loop of `node_count` nodes over `x`, and sorts a map's keys.
pub const RANGE_FUNCTION: &str = "@range";
/// `@method(name, target, arguments..)` replaces a call to one of [`WRAPPED_METHODS`].
pub const METHOD_FUNCTION: &str = "@method";
/// The methods that are charged in advance, because their cost can be the product of their operands'
/// sizes, and `format`, whose arguments are [converted](crate::format) first.
pub const WRAPPED_METHODS: [&str; 6] =
    ["replace", "join", "indexOf", "lastIndexOf", "matches", "format"];
/// The largest operand count among [`WRAPPED_METHODS`], including the target.
pub const MAX_METHOD_OPERANDS: usize = 4;

/// The cost of any value or loop step, in addition to the length of its text.
const BASE_COST: usize = 32;

pub type Args<'b, 'v> = Vec<CowVal<'b, 'v>>;
pub type CallResult<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

thread_local! {
    /// Thread-local, because the `cel` crate passes no state to functions.
    pub static REMAINING_COST: Cell<usize> = const { Cell::new(0) };
}

fn charge_cost(cost: usize) -> Result<(), ExecutionError> {
    let remaining = REMAINING_COST.get().checked_sub(cost);
    REMAINING_COST.set(remaining.unwrap_or(0));
    // `||` and `exists` suppress every other kind of error.
    remaining
        .map(drop)
        .ok_or(ExecutionError::IterationBudgetExceeded { limit: limits::MAX_COST as u64 })
}

fn compute_size(value: &dyn Val) -> usize {
    BASE_COST
        + if let Some(text) = value.downcast_ref::<CelString>() {
            text.len()
        } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
            bytes.len()
        } else if let Some(list) = value.downcast_ref::<CelList>() {
            list.inner().iter().map(|item| compute_size(item.as_ref())).sum()
        } else if let Some(map) = value.downcast_ref::<CelMap>() {
            map.inner()
                .iter()
                .map(|(key, value)| compute_size(key.inner()) + compute_size(value.as_ref()))
                .sum()
        } else {
            value.downcast_ref::<CelOptional>().and_then(CelOptional::inner).map_or(0, compute_size)
        }
}

fn count_elements(value: &dyn Val) -> usize {
    value.as_sizer().and_then(|sized| (*sized.size().inner()).try_into().ok()).unwrap_or(0)
}

/// Implements [`VALUE_FUNCTION`].
pub fn charge_value<'b, 'v>(mut args: Args<'b, 'v>) -> CallResult<'b, 'v> {
    let value = args.pop().ok_or(ExecutionError::MissingArgumentOrTarget)?;
    charge_cost(compute_size(value.as_ref()))?;
    Ok(value)
}

/// Implements [`RANGE_FUNCTION`].
pub fn charge_range<'b, 'v>(args: Args<'b, 'v>) -> CallResult<'b, 'v> {
    let [range, node_count] =
        args.try_into().map_err(|_| ExecutionError::MissingArgumentOrTarget)?;
    let node_count = node_count.downcast_ref::<CelInt>().map_or(0, |count| *count.inner() as usize);
    // Charged in advance: a failed step produces no value to charge, and `exists` continues after it.
    charge_cost(count_elements(range.as_ref()).saturating_mul(node_count * BASE_COST))?;
    let Some(map) = range.downcast_ref::<CelMap>() else { return Ok(range) };
    let mut keys: Vec<_> = map.inner().keys().collect();
    keys.sort();
    let keys: Vec<Box<dyn Val + 'v>> =
        keys.iter().map(|key| key.inner().clone_as_boxed()).collect();
    Ok(CowVal::owned(OrderedMap { keys: keys.into(), map: range.into_owned() }))
}

/// Charges in advance for a call to the method `name`, whose target is `args[0]`.
pub fn charge_method(name: &str, args: &Args) -> Result<(), ExecutionError> {
    let [first, second, third] = [0, 1, 2].map(|index| get_string_argument(args, index));
    match (name, first, second, third) {
        ("replace", Some(text), Some(old), Some(new)) => {
            charge_cost(text.matches(old).count().saturating_mul(new.len()))
        }
        ("join", _, Some(separator), _) => {
            let item_count = args.first().map_or(0, |list| count_elements(list.as_ref()));
            charge_cost(item_count.saturating_mul(separator.len()))
        }
        (_, Some(text), Some(substring), _) => {
            charge_cost(text.len().saturating_mul(substring.len()) / BASE_COST)
        }
        _ => Ok(()),
    }
}

/// Returns `args[index]` if it is a string.
pub fn get_string_argument<'a>(args: &'a Args, index: usize) -> Option<&'a str> {
    Some(args.get(index)?.downcast_ref::<CelString>()?.inner())
}

/// Implements `matches`. A short `pattern` can compile to a large automaton, so the cost depends on
/// the automaton's size.
pub fn match_regex(text: &str, pattern: &str) -> Result<bool, ExecutionError> {
    for automaton_bytes in [16 << 10, 2 << 20] {
        let search_cost = text.len().saturating_mul(automaton_bytes >> 10);
        charge_cost(
            search_cost.saturating_add(automaton_bytes).saturating_add(pattern.len() << 10),
        )?;
        match RegexBuilder::new(pattern).size_limit(automaton_bytes).build() {
            Ok(regex) => return Ok(regex.is_match(text)),
            Err(regex::Error::CompiledTooBig(_)) => {}
            Err(error) => return Err(ExecutionError::function_error("matches", error)),
        }
    }
    Err(ExecutionError::function_error("matches", "the pattern is too complex"))
}

/// A map that yields its keys in order. It is used only as the range of a loop.
#[derive(Clone, Debug)]
struct OrderedMap<'v> {
    keys: CelList<'v>,
    map: Box<dyn Val + 'v>,
}

impl Val for OrderedMap<'_> {
    fn get_type(&self) -> &Type {
        &MAP_TYPE
    }

    fn cel_type() -> &'static Type {
        &MAP_TYPE
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
    where
        Self: 'v,
    {
        self.keys.as_iterable()
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        self.map.as_indexer()
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(self.clone())
    }
}
