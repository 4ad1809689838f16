//! The `armature` command.
//!
//! Each subcommand in `commands` parses its flags, reads its input through `files`, `cluster` or
//! `azure`, and prints through `terminal` and `table`. `validate`, `render` and `plan` leave their
//! decisions to `armature-dry-run`.

mod azure;

mod cluster;
mod commands;
mod files;
mod leases;
mod table;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;

/// kubectl accepts these flags before the subcommand too. Here they belong to the subcommand, so
/// they are moved after it.
fn reorder_arguments() -> Vec<OsString> {
    const FLAGS: [&str; 4] = ["-n", "--namespace", "--context", "--kubeconfig"];
    let mut arguments = Vec::from_iter(std::env::args_os());
    let mut command_index = 1;
    while let Some(argument) = arguments.get(command_index).and_then(|argument| argument.to_str()) {
        match argument.split_once('=') {
            Some((flag, _)) if FLAGS.contains(&flag) => command_index += 1,
            None if FLAGS.contains(&argument) => command_index += 2,
            _ => break,
        }
    }
    if let Some(leading) = arguments.get_mut(1..=command_index) {
        leading.rotate_right(1);
    }
    arguments
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse_from(reorder_arguments()) {
        Ok(cli) => cli,
        // clap would exit 2, which for `plan` means changes.
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    let mut out = BufWriter::new(io::stdout().lock());
    let result = cli.run(&mut out).and_then(|code| {
        out.flush()?;
        Ok(code)
    });
    result.unwrap_or_else(|error| {
        // The reader has closed the pipe on purpose, as `head` does.
        let is_broken_pipe =
            error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe);
        if !is_broken_pipe {
            terminal::print_diagnostic("error", format_args!("{error:#}"));
        }
        ExitCode::FAILURE
    })
}
