//! Compilation and evaluation errors. No message contains any part of a secret.

use armature_api::text::truncate_with_ellipsis;
use cel::{ExecutionError, ParseErrors};

use crate::limits;

const MAX_DETAIL_BYTES: usize = 300;

/// The reason why an expression did not compile or produced no [`Output`](crate::Output).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The source exceeds [`limits::MAX_SOURCE_BYTES`].
    #[error("the expression is longer than {} bytes; split it up", limits::MAX_SOURCE_BYTES)]
    SourceTooLong,
    /// The syntax tree exceeds [`limits::MAX_NESTING_DEPTH`] or [`limits::MAX_TREE_HEIGHT`].
    #[error("the expression nests too deeply; simplify it, or build long text with format or join")]
    NestingTooDeep,
    /// The expressions of one object together exceed [`limits::MAX_COST`].
    #[error("the object's expressions take too much work or memory; simplify them")]
    CostLimitExceeded,
    /// The result exceeds [`limits::MAX_OUTPUT_BYTES`].
    #[error("the result is larger than {} bytes; export less", limits::MAX_OUTPUT_BYTES)]
    OutputTooLarge,
    /// The source does not parse. The text has the position, if known.
    #[error("the expression is not valid CEL: {0}")]
    Syntax(String),
    /// `secret` is used without a literal key, so the keys to fetch cannot be determined.
    #[error("name each key that the expression reads, as in secret.primaryKey")]
    DynamicSecretKey,
    /// The result is neither a string nor a map of strings. The text describes its type.
    #[error("the expression gives {0}, not a string or a map of strings; convert with string()")]
    InvalidOutputType(String),
    /// A runtime error, such as a missing field, or a failure of the CEL library.
    #[error("the expression failed: {0}")]
    Evaluation(String),
}

impl Error {
    pub(crate) fn from_parse_errors(errors: &ParseErrors) -> Self {
        match errors.errors.first() {
            Some(error) if error.msg.contains("Recursion limit") => Self::NestingTooDeep,
            Some(error) => {
                let (line, column) = error.pos;
                let message = truncate_with_ellipsis(&error.msg, MAX_DETAIL_BYTES);
                Self::Syntax(format!("line {line}, column {column}: {message}"))
            }
            None => Self::Syntax("it cannot be parsed".to_owned()),
        }
    }

    /// The `cel` crate's messages quote operands, and redaction cannot detect a secret that was
    /// sliced or encoded. So if `reads_secret`, the message quotes only text from `source`.
    pub(crate) fn from_execution_error(
        error: &ExecutionError,
        source: &str,
        reads_secret: bool,
    ) -> Self {
        use ExecutionError::*;
        let detail = match error {
            IterationBudgetExceeded { .. } => return Self::CostLimitExceeded,
            NoSuchKey(key) if !reads_secret || source.contains(&format!(".{key}")) => {
                format!(
                    "there is no field {key:?}; correct the name, or use has() or .? and orValue"
                )
            }
            NoSuchKey(_) => "a map lacks the key that was asked for".to_owned(),
            UndeclaredReference(name) => format!("{name:?} is not a variable or a function"),
            FunctionError { function, message } if !reads_secret => {
                format!("{function}: {message}")
            }
            FunctionError { function, .. } => format!("{function} cannot take its argument"),
            NoSuchOverload(_) | InvalidArgumentCount { .. } => error.to_string(),
            UnexpectedType { .. } if !reads_secret => error.to_string(),
            UnsupportedBinaryOperator(operator, ..) => {
                format!("cannot {operator} values of these types; convert with string() or int()")
            }
            DivisionByZero(_) | RemainderByZero(_) => "division by zero".to_owned(),
            Overflow(..) => "a number overflows".to_owned(),
            IndexOutOfBounds(_) => "an index is out of bounds".to_owned(),
            DuplicateKey(_) => "a map has the same key twice".to_owned(),
            _ => "a value has the wrong type".to_owned(),
        };
        Self::Evaluation(truncate_with_ellipsis(&detail, MAX_DETAIL_BYTES))
    }
}
