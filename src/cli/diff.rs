use std::process::ExitCode;

/// Show what changed on the wire between two recordings
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`diff` is not built yet")
}
