use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::analysis::{Analysis, AnalysisArgs};
use super::output::{self, ReportFormat};
use super::progress;
use crate::diagnosis;
use crate::rerun::replay::runs::{self, Owners};
use crate::show::report::diff::Runs;
use crate::show::report::listing;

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
    format: ReportFormat,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&AnalysisArgs::default())?;
    let old = analysis.open(Some(&args.old))?;
    let new = analysis.open(Some(&args.new))?;
    // Two imports were numbered by the same redactor just now; two recordings each have their own numbers.
    let comparable_secrets = old.is_imported() && new.is_imported();
    let generated = &analysis.settings.generated;
    let [in_old, in_new] = [&old, &new].map(|recording| diagnosis::owners(recording));
    let old_owners = |id| in_old.get(&id).map(String::as_str);
    let new_owners = |id| in_new.get(&id).map(String::as_str);
    let owners: [Owners; 2] = [&old_owners, &new_owners];
    let differences = progress::during("comparing", || {
        runs::compare(&old, &new, owners, generated, comparable_secrets)
    })?;
    let runs = Runs {
        old: &old,
        new: &new,
        owners,
    };
    let mut out = output::stdout();
    match args.format {
        ReportFormat::Text => listing::page(&mut out, &runs.page(&differences))?,
        ReportFormat::Json => writeln!(out, "{:#}", runs.json(&differences))?,
    }
    out.flush()?;
    Ok(u8::from(!differences.is_empty()).into())
}
