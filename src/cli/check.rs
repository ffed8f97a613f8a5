use std::path::PathBuf;
use std::process::ExitCode;

use super::analysis::{Analysis, AnalysisArgs};
use crate::finding::Severity;
use crate::report;

/// Print the findings in a recording
#[derive(clap::Args)]
pub struct Args {
    file: Option<PathBuf>,

    #[arg(long)]
    format: Option<String>,

    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&args.analysis)?;
    let recording = analysis.open(args.file.as_deref())?;
    let report = analysis.into_checker().report(&recording, true);
    report::json::write(&mut std::io::stdout().lock(), &report)?;
    Ok(u8::from(
        report
            .findings
            .iter()
            .any(|f| f.severity >= Severity::Warning),
    )
    .into())
}
