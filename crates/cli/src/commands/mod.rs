//! One module for each subcommand.

mod catalog;
mod completion;
mod crds;
mod history;
mod import;
mod install_crds;
mod migrate;
mod plan;
mod render;
mod tree;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;

/// Manages Azure from Kubernetes, with Azure Service Operator's manifests.
#[derive(clap::Parser)]
#[command(name = "armature", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Catalog(catalog::Args),
    Completion(completion::Args),
    Crds(crds::Args),
    History(history::HistoryArgs),
    Import(import::Args),
    InstallCrds(install_crds::Args),
    Migrate(migrate::Args),
    Plan(plan::Args),
    Render(render::Args),
    Rollback(history::RollbackArgs),
    Tree(tree::Args),
    Validate(validate::Args),
}

impl Cli {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Catalog(args) => catalog::run(&args, out),
            Command::Completion(args) => completion::run(&args, Self::command(), out),
            Command::Crds(args) => crds::run(&args, out),
            Command::History(args) => history::run_history(&args, out),
            Command::Import(args) => import::run(&args, out),
            Command::InstallCrds(args) => install_crds::run(&args, out),
            Command::Migrate(args) => migrate::run(&args, out),
            Command::Plan(args) => plan::run(&args, out),
            Command::Render(args) => render::run(&args, out),
            Command::Rollback(args) => history::run_rollback(&args, out),
            Command::Tree(args) => tree::run(&args, out),
            Command::Validate(args) => validate::run(&args, out),
        }
    }
}
