use std::process::ExitCode;

/// Write a recording as a bug report, a HAR file or curl commands
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`export` is not built yet")
}
