//! Logs: one line for each event, and no events from dependencies.

use std::fmt;

use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::format::{Format, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, MakeWriter};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

/// Builds a subscriber for the events of Armature's libraries and of the binary `name`.
pub(super) fn build_subscriber(
    name: &str,
    filter: &Targets,
    is_json: bool,
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
) -> impl Subscriber + Send + Sync {
    let output = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(writer);
    let output = if is_json {
        output.json().flatten_event(true).with_span_list(false).boxed()
    } else {
        output.event_format(SingleLineFormat(Format::default())).boxed()
    };
    // Dependencies log whole bodies, kube even at `warn`. Their errors are also returned as values.
    let binary_target = name.replace('-', "_");
    let target_filter = filter_fn(move |event| {
        event.target().starts_with("armature") || event.target().starts_with(&binary_target)
    });
    let level = filter.default_level().unwrap_or(LevelFilter::INFO);
    tracing_subscriber::registry()
        .with(output)
        .with(target_filter)
        .with(filter.clone().with_default(level))
}

/// Logs the location of each panic. The message is omitted unless constant: it may contain a secret.
pub(super) fn install_panic_hook() {
    std::panic::set_hook(Box::new(|panic| {
        let cause = panic.payload().downcast_ref::<&str>().copied();
        tracing::error!(
            location = panic.location().map(tracing::field::display),
            cause,
            "panicked"
        );
    }));
}

/// Escapes each character of a message or a field that could start another line.
struct SingleLineFormat(Format);

impl<S, N> FormatEvent<S, N> for SingleLineFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<S, N>,
        mut writer: Writer,
        event: &Event,
    ) -> fmt::Result {
        let mut line = String::new();
        self.0.format_event(context, Writer::new(&mut line), event)?;
        for character in line.trim_end().chars() {
            if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
                write!(writer, "{}", character.escape_default())?;
            } else {
                writer.write_char(character)?;
            }
        }
        writeln!(writer)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::sync::Arc;

    use super::*;

    fn capture_logs(is_json: bool, log: impl FnOnce()) -> String {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let subscriber =
            build_subscriber("my-part", &"trace".parse().unwrap(), is_json, Arc::new(writer));
        tracing::subscriber::with_default(subscriber, log);
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        text
    }

    #[test]
    fn control_characters_in_values_are_escaped() {
        let value = "a\nERROR forged\r\u{1b}[2J";
        let log = || {
            tracing::info_span!("reconcile", %value).in_scope(|| tracing::info!(%value, "{value}"))
        };
        for is_json in [false, true] {
            let text = capture_logs(is_json, log);
            assert_eq!(text.matches(char::is_control).collect::<Vec<_>>(), ["\n"], "{text}");
            assert_eq!(text.matches("forged").count(), 3, "{text}");
        }
        let line: serde_json::Value = serde_json::from_str(&capture_logs(true, log)).unwrap();
        assert_eq!(line["message"], value);
    }

    #[test]
    fn events_from_dependencies_are_dropped_at_every_level() {
        let text = capture_logs(false, || {
            tracing::error!(target: "kube_client::client", "a Secret's body");
            tracing::trace!(target: "my_part::reconcile", "from the binary");
            tracing::trace!(target: "armature_arm", "from a library");
        });
        assert!(text.lines().count() == 2 && !text.contains("Secret"), "{text}");
    }
}
