//! The benchmark: `docs/performance.md` describes its method.

mod batch;
mod environment;
mod manifests;
mod report;
mod scenarios;

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use environment::BenchEnvironment;
use report::{OutputFormat, Reporter};
use scenarios::Scenario;

#[derive(clap::Args)]
#[command(after_help = scenarios::format_help())]
pub struct Args {
    /// The scenarios to run, each with an optional size [default: all]
    #[arg(value_name = "NAME[:SIZE]", value_parser = parse_selection)]
    selections: Vec<Selection>,
    /// Multiplies the default sizes
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The corpus, to time commands on its `samples` and `bicep-types`
    #[arg(long, value_name = "DIRECTORY")]
    corpus: Option<PathBuf>,
    #[arg(long, short, value_enum, default_value_t = OutputFormat::Table)]
    output: OutputFormat,
}

#[derive(Clone)]
struct Selection {
    scenario: Scenario,
    size: Option<NonZeroUsize>,
}

fn parse_selection(argument: &str) -> Result<Selection, String> {
    let (name, size) =
        argument.split_once(':').map_or((argument, None), |(name, size)| (name, Some(size)));
    let scenario = scenarios::list_scenarios().into_iter().find(|scenario| scenario.name == name);
    Ok(Selection {
        scenario: scenario
            .ok_or_else(|| format!("unknown scenario {name:?}\n\n{}", scenarios::format_help()))?,
        size: size.map(str::parse).transpose().map_err(|_| "the size must be 1 or more")?,
    })
}

/// Runs the selected scenarios. A failure is reported, and the remaining scenarios still run.
pub fn run_benchmark(mut args: Args) -> ExitCode {
    if cfg!(debug_assertions) {
        eprintln!("These are debug binaries: only the counts are meaningful.");
    }
    if args.selections.is_empty() {
        args.selections
            .extend(scenarios::list_scenarios().map(|scenario| Selection { scenario, size: None }));
    }
    args.output.print_header();
    let mut exit_code = ExitCode::SUCCESS;
    for Selection { scenario, size } in args.selections {
        let scaled_size = (scenario.default_size as f64 * args.scale).ceil().max(1.0) as usize;
        let (size, start_time) = (size.map_or(scaled_size, usize::from), Instant::now());
        let reporter = Reporter { scenario: scenario.name, format: args.output };
        let run_scenario =
            || (scenario.run)(&BenchEnvironment::new(reporter, args.corpus.clone()), size);
        let outcome = match catch_unwind(AssertUnwindSafe(run_scenario)) {
            Ok(()) => "took",
            Err(_panic) => {
                exit_code = ExitCode::FAILURE;
                "FAILED after"
            }
        };
        eprintln!("({}:{size} {outcome} {:.0?})", scenario.name, start_time.elapsed());
    }
    exit_code
}
