//! Resource limits for one expression, and for all expressions of one object.

/// The maximum length of one expression's source.
pub const MAX_SOURCE_BYTES: usize = 16 * 1024;
/// The parser's recursion limit: nested brackets, or the terms of a chain such as `a + b + c`.
pub const MAX_NESTING_DEPTH: u16 = 100;
/// The maximum height of the syntax tree after macro expansion.
pub const MAX_TREE_HEIGHT: usize = 250;
/// The total cost that one [`Evaluator`](crate::Evaluator) allows. A unit is about one byte produced.
pub const MAX_COST: usize = 16 * 1024 * 1024;
/// The maximum size of one result, which equals the size limit of a ConfigMap or a Secret.
pub const MAX_OUTPUT_BYTES: usize = 1024 * 1024;
