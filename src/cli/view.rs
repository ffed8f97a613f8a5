use std::process::ExitCode;

/// Browse a recording in the TUI
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`view` is not built yet")
}
