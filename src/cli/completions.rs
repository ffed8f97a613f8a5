use std::io::Write;
use std::process::ExitCode;

/// Print a shell's completions for tfwire
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(tfwire completions bash)")]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut definition: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition, "tfwire", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
