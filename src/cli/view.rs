use std::path::PathBuf;
use std::process::ExitCode;

use super::analysis::{Analysis, AnalysisArgs};
use crate::show::tui;

/// Browse a recording in the TUI, following it if it is still growing
#[derive(clap::Args)]
pub struct Args {
    /// A recording, HAR file, cassette or TF_LOG log [default: the newest recording in .tfwire/]
    file: Option<PathBuf>,

    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&args.analysis)?;
    let recording = analysis.open(args.file.as_deref())?;
    tui::view(recording, analysis.into_checker())?;
    Ok(ExitCode::SUCCESS)
}
