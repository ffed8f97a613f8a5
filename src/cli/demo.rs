use std::process::ExitCode;

/// Play a scenario through the real proxy, offline
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`demo` is not built yet")
}
