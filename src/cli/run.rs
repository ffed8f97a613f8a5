use std::ffi::OsString;
use std::process::ExitCode;

use super::analysis::Analysis;
use super::session::{Clients, Session, SessionArgs};

/// Run a command behind the proxy, record its traffic and print the findings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire run -- terraform apply
  tfwire run --tui -- tofu apply
  tfwire run --schema openapi.yaml --fail-on warning -- terraform apply -auto-approve

The exit status is the command's own, or 3 if that was 0 and --fail-on is met.")]
pub struct Args {
    /// Show the traffic live, with the command in a pane beside it
    #[arg(long)]
    tui: bool,

    /// The command and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    session: SessionArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let analysis = Analysis::load(&args.session.analysis)?;
    Session::ensure_runnable(&args.command, args.tui)?;
    let session = Session::start(&args.session, analysis, Clients::Command, None)?;
    let ended = session.run_command(args.command, args.tui)?;
    ended.print();
    Ok(ended.exit_code(false))
}
