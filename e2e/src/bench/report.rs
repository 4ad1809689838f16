//! Measurements and their output formats.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum OutputFormat {
    /// A Markdown table
    Table,
    /// One JSON line for each measurement, with details by process and by type of request
    Json,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    #[serde(rename = "measurement")]
    pub label: String,
    pub count: usize,
    pub seconds: f64,
    /// The controllers, or the command.
    pub processes: Vec<ProcessUsage>,
    pub arm_reads: usize,
    pub arm_writes: usize,
    pub kubernetes_reads: usize,
    pub kubernetes_writes: usize,
    pub events: usize,
    /// By component, verb, resource and HTTP status.
    pub kubernetes_calls: BTreeMap<String, usize>,
    pub api_server_cpu_seconds: f64,
    /// The simulator runs in the driver's process.
    pub driver_cpu_seconds: f64,
    pub note: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProcessUsage {
    pub name: String,
    pub cpu_seconds: f64,
    pub rss_mib: f64,
    pub anonymous_mib: f64,
    #[serde(rename = "passes")]
    pub reconcile_count: f64,
}

impl Measurement {
    pub fn sum_processes(&self, get_value: impl Fn(&ProcessUsage) -> f64) -> f64 {
        self.processes.iter().map(get_value).fold(0.0, |sum, value| sum + value)
    }

    /// Formats the memory of each process, for `note`.
    pub fn format_memory_usage(&self) -> String {
        let entries =
            self.processes.iter().map(|ProcessUsage { name, rss_mib, anonymous_mib, .. }| {
                format!("{name} {rss_mib:.0} ({anonymous_mib:.1})")
            });
        format!("MiB: {}", entries.collect::<Vec<_>>().join(", "))
    }

    fn format_cells(&self) -> [String; HEADERS.len()] {
        [
            self.count.to_string(),
            format!("{:.3}", self.seconds),
            format!("{:.2}", self.sum_processes(|process| process.cpu_seconds)),
            format!("{:.0}", self.sum_processes(|process| process.rss_mib)),
            format!("{:.1}", self.sum_processes(|process| process.anonymous_mib)),
            format!("{:.0}", self.sum_processes(|process| process.reconcile_count)),
            format!("{}/{}", self.arm_reads, self.arm_writes),
            format!("{}/{}/{}", self.kubernetes_reads, self.kubernetes_writes, self.events),
            format!("{:.1}", self.api_server_cpu_seconds),
            format!("{:.1}", self.driver_cpu_seconds),
        ]
    }
}

const HEADERS: [&str; 10] = [
    "Count",
    "Seconds",
    "CPU s",
    "RSS MiB",
    "Anon MiB",
    "Passes",
    "ARM read/write",
    "Kube read/write/event",
    "API CPU s",
    "Driver CPU s",
];
const NAME_WIDTH: usize = 56;

impl OutputFormat {
    pub fn print_header(self) {
        if let Self::Table = self {
            print_table_row("Measurement", HEADERS.map(str::to_owned), "Note");
            let separators = HEADERS.map(|header| format!("{}:", "-".repeat(header.len() - 1)));
            print_table_row(&"-".repeat(NAME_WIDTH), separators, "----");
        }
    }
}

#[derive(Clone, Copy)]
pub struct Reporter {
    pub scenario: &'static str,
    pub format: OutputFormat,
}

impl Reporter {
    pub fn print(self, measurement: &Measurement) {
        match self.format {
            OutputFormat::Table => {
                let name = format!("{}: {}", self.scenario, measurement.label);
                print_table_row(&name, measurement.format_cells(), &measurement.note);
            }
            OutputFormat::Json => {
                let mut line = serde_json::json!(measurement);
                line["scenario"] = self.scenario.into();
                println!("{line}");
            }
        }
    }
}

fn print_table_row(name: &str, cells: [String; HEADERS.len()], note: &str) {
    let padded =
        cells.iter().zip(HEADERS).map(|(cell, header)| format!("{cell:>0$}", header.len()));
    println!("| {name:NAME_WIDTH$} | {} | {note} |", padded.collect::<Vec<_>>().join(" | "));
}
