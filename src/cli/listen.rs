use std::process::ExitCode;

/// Run the proxy alone, for HTTPS_PROXY
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`listen` is not built yet")
}
