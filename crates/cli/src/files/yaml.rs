//! Parses YAML and JSON into documents, with limits on depth and on the expansion of aliases.

use serde_json::Value;
use serde_json::value::RawValue;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{
    DuplicateKeyPolicy, Error, MergeKeyPolicy, MessageFormatter, NonFiniteFloatPolicy, Options,
    Spanned, UserMessageFormatter,
};

use super::document::{Document, ParseError, attach_start_line};

pub(super) const MAX_FILE_MIB: usize = 64;
/// The reconciler's 64 levels for a field of a spec, and those of the manifest and a `List` around it.
const MAX_DEPTH: usize = 72;
/// How many values and bytes of text aliases may add to any input.
const MAX_ALIASED_SIZE: usize = 1_000_000;
/// Beyond that, how many times its own size an input may grow to.
const MAX_GROWTH_FACTOR: usize = 10;

/// Limits the expansion of aliases over all files together. The parser's own limit is for one document.
#[derive(Default)]
pub(super) struct DocumentParser {
    bytes_read: usize,
    expanded_size: usize,
}

impl DocumentParser {
    /// Returns the documents that are not empty, up to and including the first error.
    pub fn parse_documents(&mut self, bytes: &[u8]) -> Vec<Result<Document, ParseError>> {
        self.bytes_read += bytes.len();
        let mut documents = Vec::new();
        let mut line_offset = 0;
        for mut part in split_json_objects(bytes) {
            let line_count = part.iter().filter(|byte| **byte == b'\n').count() as u64;
            for result in serde_saphyr::read_with_options(&mut part, build_parser_options()) {
                let document = self
                    .check_document(result, line_offset)
                    .map_err(|error| add_space_hint(error, bytes));
                let is_invalid = document.is_err();
                documents.push(document);
                if is_invalid {
                    return documents;
                }
            }
            line_offset += line_count;
        }
        documents
    }

    fn check_document(
        &mut self,
        result: Result<Spanned<Document>, Error>,
        line_offset: u64,
    ) -> Result<Document, ParseError> {
        let mut document = result.map(attach_start_line).map_err(|error| ParseError {
            line: line_offset + error.location().map_or(1, |location| location.line()),
            message: describe_error(&error),
        })?;
        document.lines.add_offset(line_offset);
        let expanded_size = self.expanded_size + measure_size(&document.value);
        if expanded_size > MAX_ALIASED_SIZE + MAX_GROWTH_FACTOR * self.bytes_read {
            return Err(ParseError {
                line: document.lines.start_line,
                message: describe_alias_limit(),
            });
        }
        self.expanded_size = expanded_size;
        Ok(document)
    }
}

/// Text copied from a web page may have no-break spaces, which YAML does not treat as whitespace.
fn add_space_hint(mut error: ParseError, bytes: &[u8]) -> ParseError {
    let text = String::from_utf8_lossy(bytes);
    let mut nearby_lines =
        text.lines().zip(1u64..).filter(|(_, number)| number.abs_diff(error.line) <= 1);
    if let Some((_, number)) = nearby_lines.find(|(line, _)| line.contains('\u{a0}')) {
        error.message += &format!("; line {number} has a no-break space, so retype its spaces");
    }
    error
}

/// Counts the values and the bytes of text in `value`.
fn measure_size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(list) => list.iter().map(measure_size).sum(),
        Value::Object(map) => {
            map.iter().map(|(key, member)| key.len() + measure_size(member)).sum()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

/// JSON objects may follow each other with no `---` between, as `jq` prints them.
fn split_json_objects(bytes: &[u8]) -> Vec<&[u8]> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<&RawValue>();
    let (mut parts, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        match (value, bytes.get(start..values.byte_offset())) {
            (Ok(value), Some(part)) if value.get().starts_with('{') => parts.push(part),
            _ => return vec![bytes],
        }
        start = values.byte_offset();
    }
    parts
}

fn build_parser_options() -> Options {
    serde_saphyr::options! {
        // The file size limit bounds the other counts, and a `List` may contain a whole cluster.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_total_scalar_bytes: MAX_FILE_MIB << 20,
            max_anchors: usize::MAX,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_aliases: usize::MAX,
            max_buffered_comment_events: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_SIZE },
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        merge_keys: MergeKeyPolicy::AsOrdinary,
        legacy_octal_numbers: true,
        non_finite_float_policy: NonFiniteFloatPolicy::Reject,
        emit_comments: false,
        with_snippet: false,
    }
}

fn describe_error(error: &Error) -> String {
    match error {
        Error::AliasError { error, .. } => describe_error(error),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("the document nests more than {MAX_DEPTH} deep")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => describe_alias_limit(),
        Error::UnknownAnchor { .. } => {
            "this alias has no anchor; if it is text that starts with *, put it in quotes".into()
        }
        Error::NonFiniteFloat { .. } => {
            "this number is out of range; if it is text, put it in quotes".into()
        }
        // The bytes are in memory, so only decoding them can fail.
        Error::IOError { .. } => "the file is not valid UTF-8; save it as that".into(),
        _ => UserMessageFormatter.format_message(error).into_owned(),
    }
}

fn describe_alias_limit() -> String {
    format!(
        "aliases may repeat {MAX_ALIASED_SIZE} values in a document, and make the input {MAX_GROWTH_FACTOR} times its size; use fewer"
    )
}
