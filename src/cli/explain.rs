use std::process::ExitCode;

/// Explain a rule
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`explain` is not built yet")
}
