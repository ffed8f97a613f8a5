use std::process::ExitCode;

/// Run a command behind the proxy, record its traffic and print the findings
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`run` is not built yet")
}
