//! Prints findings, each with an excerpt of its line.

use std::collections::HashMap;
use std::io::{self, Write};

use anstyle::Style;
use armature_catalog::property_metadata::is_secret_like_key;
use armature_dry_run::{Finding, Level};

use super::input::Files;
use crate::terminal::{CYAN, RED, YELLOW, escape_control_characters};

/// A longer line is most likely a whole document in JSON.
const MAX_LINE_BYTES: usize = 240;

/// `apply_style` adds color to text if `out` supports it.
pub fn write_findings(
    findings: &[&Finding],
    files: &Files,
    apply_style: impl Fn(Style, &str) -> String,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut sources = HashMap::new();
    for finding in findings {
        let (style, level) = match finding.level {
            Level::Error => (RED.bold(), "error"),
            Level::Warning => (YELLOW.bold(), "warning"),
        };
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        let location =
            finding.file.as_ref().map(|file| format!("{file}{line}: ")).unwrap_or_default();
        let object =
            finding.object.as_ref().map(|object| format!("{object}: ")).unwrap_or_default();
        let text = escape_control_characters(format_args!("{location}{object}{}", finding.message));
        writeln!(out, "{}: {text}", apply_style(style, level))?;

        let Some((file, number)) = finding.file.as_deref().zip(finding.line) else { continue };
        let (lines, has_secret) = sources.entry(file).or_insert_with(|| {
            let source = files.get_source(file);
            (Vec::from_iter(source.lines()), source.contains("Secret"))
        });
        // A document that could not be read may be a Secret.
        let line = lines.get((number as usize).wrapping_sub(1));
        let line = line.filter(|_| finding.object.is_some() || !*has_secret);
        let Some([before, marked, after]) = line.and_then(|line| split_line(line, finding)) else {
            continue;
        };
        let (gutter, width) = (format!("{number:>5} |"), before.chars().count());
        writeln!(out, "{} {before}{marked}{after}", apply_style(CYAN, &gutter))?;
        let (blank_gutter, underline) =
            (format!("{:>1$}", "|", gutter.len()), "^".repeat(marked.chars().count()));
        writeln!(
            out,
            "{} {:width$}{}",
            apply_style(CYAN, &blank_gutter),
            "",
            apply_style(style, &underline)
        )?;
    }
    Ok(())
}

/// Returns the escaped text before, in and after the part to underline.
fn split_line(line: &str, finding: &Finding) -> Option<[String; 3]> {
    let line = line.trim_start_matches('\u{feff}').trim_end();
    if line.is_empty() || line.len() > MAX_LINE_BYTES {
        return None;
    }
    let line = truncate_before_secret(line, finding).replace('\t', " ");
    let indent = line.len() - line.trim_start().len();
    let is_followed_by_colon = |(offset, key): &(usize, &str)| {
        line[offset + key.len()..].trim_start_matches(['"', '\'']).starts_with(':')
    };
    let key = finding
        .field_name
        .as_deref()
        .and_then(|key| line.match_indices(key).find(is_followed_by_colon));
    let (start, end) =
        key.map_or((indent, line.len()), |(offset, key)| (offset, offset + key.len()));
    Some([&line[..start], &line[start..end], &line[end..]].map(escape_control_characters))
}

/// Truncates the line where a password may have been written instead of a Secret's name.
fn truncate_before_secret(line: &str, finding: &Finding) -> String {
    let takes_secret = finding.message.contains("a Secret");
    let is_secret = |(colon, _): &(usize, &str)| {
        let key = line[..*colon].trim_end_matches(['"', '\'', ' ']);
        let key = key
            .rsplit(|character: char| !character.is_alphanumeric() && character != '_')
            .next()
            .unwrap_or_default();
        key != "key" && is_secret_like_key(key)
            || ["data", "stringData"].contains(&key)
            || takes_secret && finding.field_name.as_deref() == Some(key)
            || armature_plan::is_likely_secret("", &line[*colon..].into())
    };
    match line.match_indices(':').find(is_secret) {
        Some((colon, _)) if colon + 1 < line.len() => format!("{}: …", &line[..colon]),
        _ => line.to_owned(),
    }
}
