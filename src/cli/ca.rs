use std::process::ExitCode;

/// Show where the CA certificate is, or how to trust it
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`ca` is not built yet")
}
