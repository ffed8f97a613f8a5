use std::process::ExitCode;

/// Learn an OpenAPI document from known-good traffic
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`infer` is not built yet")
}
