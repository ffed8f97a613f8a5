use std::ffi::OsString;
use std::process::ExitCode;

use super::analysis::Analysis;
use super::ended::Ended;
use super::session::{Clients, Session, SessionArgs};
use super::surroundings::Unavailable;
use super::{command, say};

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
    #[cfg(unix)]
    if let Some(standby) = crate::capture::process::supervisor::worker::Standby::attach() {
        return super::standby::serve(&args.session.proxy, &standby);
    }
    let analysis = Analysis::load(&args.session.analysis)?;
    Session::ensure_runnable(&args.command, args.tui)?;
    let threshold = args.session.verdict.threshold(&analysis.settings, None);
    let ended = match Session::start(&args.session, analysis, Clients::Command, None) {
        Ok(session) => session.run_command(args.command, args.tui)?,
        // Alone, the command would send what the experiment was to change.
        Err(why) if why.is::<Unavailable>() && args.session.experiment.is_none() => {
            say(format_args!("WARNING: running the command alone: {why:#}"));
            let status = command::run(args.command, Vec::new()).unwrap_or(Ok(1))?;
            Ended {
                status,
                checked: Err(anyhow::anyhow!("nothing was recorded")),
                loss: None,
                named: false,
                threshold,
                notes: false,
            }
        }
        Err(error) => return Err(error),
    };
    ended.print();
    Ok(ended.exit_code(false))
}
