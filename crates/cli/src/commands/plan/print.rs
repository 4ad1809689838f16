//! Prints a plan as text for a terminal, or as Markdown for a pull request.
//!
//! Both are made of the same lines. Each starts with a marker and has its line breaks escaped,
//! so no value can be mistaken for a line of the plan, or end the Markdown block.

use std::io::{self, Write};

use anstyle::Style;
use armature_api::text::truncate_with_ellipsis;
use armature_dry_run::KNOWN_AFTER_APPLY;
use armature_dry_run::report::{Action, Change, Entry, Report};
use armature_plan::SECRET_MASK;
use serde_json::Value;

use crate::terminal::{
    BOLD, CYAN, DIM, GREEN, RED, YELLOW, apply_style, escape_control_characters, format_count,
};

/// GitHub allows 65,536 characters in a comment.
const MAX_MARKDOWN_BYTES: usize = 60_000;
const MAX_VALUE_BYTES: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Added,
    Removed,
    Changed,
    Blocked,
    Kept,
    Note,
}

impl Marker {
    fn symbol(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Changed => '~',
            Self::Blocked => '!',
            Self::Kept => '=',
            Self::Note => '#',
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Added => GREEN,
            Self::Removed | Self::Blocked => RED,
            Self::Changed => YELLOW,
            Self::Kept => CYAN,
            Self::Note => DIM,
        }
    }
}

/// How an action is printed.
struct ActionLabels {
    marker: Marker,
    name: &'static str,
    /// Follows the count in the summary.
    summary: &'static str,
}

fn get_labels(action: Action) -> ActionLabels {
    let (marker, name, summary) = match action {
        Action::Create => (Marker::Added, "create", "to create"),
        Action::Update => (Marker::Changed, "update", "to update"),
        Action::Adopt => (Marker::Changed, "adopt", "to adopt"),
        Action::Observe => (Marker::Kept, "observe", "to observe"),
        Action::Delete => (Marker::Removed, "delete", "to delete"),
        Action::Release => (Marker::Kept, "release", "to release"),
        Action::Move => (Marker::Kept, "move", "to move"),
        Action::Blocked => (Marker::Blocked, "blocked", "blocked"),
        Action::Unchanged => (Marker::Kept, "unchanged", "unchanged"),
    };
    ActionLabels { marker, name, summary }
}

pub fn print_text(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for entry in &report.resources {
        let lines = format_entry(entry);
        for (index, (marker, text)) in lines.iter().enumerate() {
            let (style, indent) =
                if index == 0 { (marker.style().bold(), "") } else { (marker.style(), "    ") };
            writeln!(
                out,
                "{indent}{}",
                apply_style(style, format_args!("{} {text}", marker.symbol()))
            )?;
        }
        if lines.len() > 1 {
            writeln!(out)?;
        }
    }
    for note in list_notes(report) {
        writeln!(out, "{}", apply_style(DIM, format_args!("# {note}")))?;
    }
    writeln!(out, "{}", apply_style(BOLD, format_summary(report)))
}

pub fn print_markdown(report: &Report, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "### Armature plan\n\n**{}**\n\n```diff", format_summary(report))?;
    let mut remaining_bytes = MAX_MARKDOWN_BYTES;
    let is_shown = |entry: &&Entry| entry.action != Action::Unchanged || !entry.notes.is_empty();
    let entries = Vec::from_iter(report.resources.iter().filter(is_shown));
    for (index, entry) in entries.iter().enumerate() {
        let format_line = |(line_index, (marker, text)): (usize, (Marker, String))| {
            // A diff block colors only the lines that start with +, - or !.
            let symbol = if marker == Marker::Changed { '!' } else { marker.symbol() };
            format!(
                "{symbol} {}{}\n",
                if line_index == 0 { "" } else { "    " },
                escape_control_characters(text)
            )
        };
        let block: String = format_entry(entry).into_iter().enumerate().map(format_line).collect();
        if block.len() > remaining_bytes {
            writeln!(
                out,
                "# No room for {}: see -o text",
                format_count(entries.len() - index, "more resource")
            )?;
            break;
        }
        remaining_bytes -= block.len();
        write!(out, "{block}")?;
    }
    for note in list_notes(report) {
        writeln!(out, "# {}", escape_control_characters(note))?;
    }
    writeln!(out, "```")
}

fn list_notes(report: &Report) -> impl Iterator<Item = String> {
    let subscription = report.subscription.iter().map(|id| format!("Subscription {id}"));
    let cluster = report.cluster.iter().map(|server| format!("Cluster {server}"));
    subscription.chain(cluster).chain(report.notes.iter().cloned())
}

fn format_summary(report: &Report) -> String {
    let counts = report
        .summary
        .iter()
        .map(|(action, count)| format!("{count} {}", get_labels(*action).summary));
    let counts = Vec::from_iter(counts).join(", ");
    let has_immutable_change = |entry: &&Entry| entry.changes.iter().any(|change| change.immutable);
    match report.resources.iter().filter(has_immutable_change).count() {
        _ if report.resources.is_empty() => "No changes: the input has no Azure object.".to_owned(),
        _ if !report.has_changes() => format!("No changes to Azure: {counts}."),
        0 => format!("Plan: {counts}."),
        rejected_count => {
            format!("Plan: {counts}. Azure will refuse {}.", format_count(rejected_count, "update"))
        }
    }
}

fn format_entry(entry: &Entry) -> Vec<(Marker, String)> {
    let ActionLabels { marker, name: action, .. } = get_labels(entry.action);
    let Entry { kind, namespace, name, .. } = entry;
    let source = entry.source.as_ref().map_or_default(|source| format!(" ({source})"));
    let mut lines = vec![(marker, format!("{action} {kind} {namespace}/{name}{source}"))];
    let method = entry.request.as_ref().map_or_default(|request| format!("{} ", request.method));
    if entry.request.is_some() || !matches!(entry.action, Action::Unchanged | Action::Observe) {
        lines.extend(entry.id.iter().map(|id| (Marker::Note, format!("{method}{id}"))));
    }
    if let Some(problem) = &entry.problem {
        lines.push((Marker::Blocked, format!("{}: {}", problem.reason, problem.message)));
    }
    for Change { path, before, after, immutable } in &entry.changes {
        let (before_text, after_text) = (format_value(before), format_value(after));
        let (marker, text) = match (before, after) {
            _ if entry.request.is_none() => {
                (Marker::Kept, format!("{path}: {before_text} in Azure, {after_text} in the spec"))
            }
            (Value::Null, _) => (Marker::Added, format!("{path}: {after_text}")),
            (_, Value::Null) => (Marker::Removed, format!("{path}: {before_text}")),
            _ => (Marker::Changed, format!("{path}: {before_text} -> {after_text}")),
        };
        lines.push(if *immutable {
            (Marker::Blocked, format!("{text} (immutable: Azure will refuse this)"))
        } else {
            (marker, text)
        });
    }
    lines.extend(entry.notes.iter().map(|note| (Marker::Note, note.clone())));
    lines
}

fn format_value(value: &Value) -> String {
    match value.as_str() {
        Some(placeholder @ (SECRET_MASK | KNOWN_AFTER_APPLY)) => placeholder.to_owned(),
        _ if value.is_null() => "nothing".to_owned(),
        _ => truncate_with_ellipsis(&value.to_string(), MAX_VALUE_BYTES),
    }
}
