//! Color and progress bars, which appear only on a terminal, and the escaping of control characters.

use std::fmt::Display;
use std::io;
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Whether standard output is colored. `NO_COLOR` and `CLICOLOR_FORCE` override the terminal check.
pub fn has_color() -> bool {
    static CHOICE: LazyLock<ColorChoice> = LazyLock::new(|| AutoStream::choice(&io::stdout()));
    *CHOICE != ColorChoice::Never
}

/// Escapes `text` for standard output, and applies `style` if that [has color](has_color).
pub fn apply_style(style: Style, text: impl Display) -> String {
    let escaped = escape_control_characters(text);
    if has_color() { format!("{style}{escaped}{style:#}") } else { escaped }
}

/// Turns text from a file or a server into one line that cannot move the cursor or reorder itself.
pub fn escape_control_characters(text: impl Display) -> String {
    let text = text.to_string();
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control_character(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Returns indented JSON in which every [control character](is_control_character) of a string is escaped.
pub fn format_json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let text = serde_json::to_string_pretty(value)?;
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character != '\n' && is_control_character(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Ok(escaped)
}

/// Returns YAML in which a long string stays on one line, so that `grep` finds it.
pub fn format_yaml(value: &impl serde::Serialize) -> anyhow::Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    let text = serde_saphyr::to_string_with_options(value, options)?;
    // The serializer does not escape bidirectional controls. JSON is valid YAML, and does.
    if text.contains(|character| character != '\n' && is_control_character(character)) {
        return Ok(format_json(value)? + "\n");
    }
    Ok(text)
}

/// Whether a terminal may interpret `character`: a control code, a line separator or a bidirectional control.
pub fn is_control_character(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns, for example, `1 error` or `2 errors`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Prints a line such as `warning: ...` to standard error.
pub fn print_diagnostic(level: &str, text: impl Display) {
    use io::Write;
    let _ = writeln!(io::stderr(), "{level}: {}", escape_control_characters(text));
}

/// Returns a bar that is drawn on standard error if that is a terminal, and cleared when dropped.
pub fn create_progress_bar(message: &'static str, step_count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}");
    ProgressBar::new(step_count as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear)
}
