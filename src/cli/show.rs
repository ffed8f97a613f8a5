use std::process::ExitCode;

/// List a recording's exchanges, or print one
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`show` is not built yet")
}
