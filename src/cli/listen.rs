use std::process::ExitCode;

use super::analysis::Analysis;
use super::session::{Clients, Session, SessionArgs};
use crate::show::tui;

/// Run the proxy alone, for HTTPS_PROXY
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire listen
  tfwire listen --no-tui --port 9000 --record session.jsonl")]
pub struct Args {
    /// Print a line for each exchange instead of showing the TUI
    #[arg(long)]
    no_tui: bool,

    #[command(flatten)]
    session: SessionArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let analysis = Analysis::load(&args.session.analysis)?;
    let session = Session::start(&args.session, analysis, Clients::Anyone, None)?;
    let ended = session.serve(!args.no_tui && tui::is_available())?;
    ended.print();
    Ok(ended.exit_code(false))
}
