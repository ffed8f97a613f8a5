use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::analysis::{Analysis, AnalysisArgs};
use super::verdict::{self, VerdictArgs};
use crate::finding::Severity;
use crate::report;

/// Print the findings in a recording
#[derive(clap::Args)]
pub struct Args {
    /// A recording, HAR file or TF_LOG log [default: the newest in .tfwire/]
    file: Option<PathBuf>,

    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,

    #[command(flatten)]
    analysis: AnalysisArgs,

    #[command(flatten)]
    verdict: VerdictArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&args.analysis)?;
    let threshold = args
        .verdict
        .threshold(&analysis.settings, Some(Severity::Warning));
    let recording = analysis.open(args.file.as_deref())?;
    let report = analysis.into_checker().report(&recording, true);
    let mut out = BufWriter::new(anstream::stdout().lock());
    match args.format {
        Format::Text => report::text::write(&mut out, &report, &recording, args.verdict.notes)?,
        Format::Json => report::json::write(&mut out, &report)?,
    }
    out.flush()?;
    Ok(u8::from(verdict::fails(&report, threshold)).into())
}
