//! `armature completion`.

use std::io::Write;
use std::process::ExitCode;

/// Print the script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(armature completion bash)
  armature completion fish > ~/.config/fish/completions/armature.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(
    args: &Args,
    mut command: clap::Command,
    out: &mut impl Write,
) -> anyhow::Result<ExitCode> {
    // The generator panics if a write fails, as it does into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "armature", &mut script);
    out.write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
