use std::process::ExitCode;

/// Answer a command's requests from a recording, offline
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`replay` is not built yet")
}
