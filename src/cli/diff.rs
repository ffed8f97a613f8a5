use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::analysis::{Analysis, AnalysisArgs};
use super::output::{self, Format};
use super::progress;
use crate::replay::runs;
use crate::report::diff::Runs;
use crate::report::listing;

/// Show what changed on the wire between two recordings
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  tfwire diff before-upgrade.jsonl after-upgrade.jsonl

The exit status is 1 if they differ.")]
pub struct Args {
    /// A recording, HAR file, cassette or TF_LOG log
    old: PathBuf,
    /// Another one
    new: PathBuf,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&AnalysisArgs::default())?;
    let old = analysis.open(Some(&args.old))?;
    let new = analysis.open(Some(&args.new))?;
    // Two imports were numbered by the same redactor just now; two recordings each have their own numbers.
    let comparable_secrets = old.is_imported() && new.is_imported();
    let generated = &analysis.settings.generated;
    let differences = progress::during("comparing", || {
        runs::compare(&old, &new, generated, comparable_secrets)
    })?;
    let (runs, mut out) = (
        Runs {
            old: &old,
            new: &new,
        },
        output::stdout(),
    );
    match args.format {
        Format::Text => listing::page(&mut out, &runs.page(&differences))?,
        Format::Json => writeln!(out, "{:#}", runs.json(&differences))?,
    }
    out.flush()?;
    Ok(u8::from(!differences.is_empty()).into())
}
