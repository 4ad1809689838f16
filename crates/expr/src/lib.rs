//! CEL for exports, with the variables (`self`, `secret`) and the libraries that ASO provides.
//!
//! [`Expression::compile`] parses the source, records which fields and secrets it reads, and inserts
//! cost metering calls into the syntax tree. [`ExpressionCache`] reuses compiled expressions. An
//! [`Evaluator`] binds one object to `self` and evaluates an expression to an [`Output`].
//!
//! For any expression, compilation and evaluation stay within the [`limits`], equal inputs give equal
//! results, and an [`Error`] contains no part of a secret. The CEL environment is initialized when
//! the first expression is compiled.

mod cache;
mod environment;
mod error;
mod evaluator;
mod expression;
mod format;
mod instrument;
pub mod limits;
mod meter;
#[cfg(test)]
mod tests;
mod values;

pub use cache::ExpressionCache;
pub use error::Error;
pub use evaluator::Evaluator;
pub use expression::Expression;
pub use values::Output;
