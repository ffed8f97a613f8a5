use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::analysis::{Analysis, AnalysisArgs};
use super::output::{self, Format};
use super::progress;
use crate::api::Catalog;
use crate::check::Report;
use crate::recording::Recording;
use crate::replay::runs::{self, Owners};
use crate::report::diff::Runs;
use crate::report::listing;
use crate::traffic::Traffic;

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
    let [old_report, new_report] = [&old, &new].map(resources);
    let old_owners = |id| old_report.resource_of(id).map(|resource| &*resource.label);
    let new_owners = |id| new_report.resource_of(id).map(|resource| &*resource.label);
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
        Format::Text => listing::page(&mut out, &runs.page(&differences))?,
        Format::Json => writeln!(out, "{:#}", runs.json(&differences))?,
    }
    out.flush()?;
    Ok(u8::from(!differences.is_empty()).into())
}

/// A report that serves only to tie exchanges to resources.
fn resources(recording: &Recording) -> Report {
    if recording.resources().is_empty() {
        return Report::default();
    }
    Analysis::of_catalog(Catalog::default()).report(recording)
}
