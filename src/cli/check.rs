use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::analysis::{Analysis, AnalysisArgs};
use super::verdict::{self, VerdictArgs};
use crate::cli::output::FindingsFormat;
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;
use crate::model::traffic::{NoTraffic, Traffic};
use crate::recording;
use crate::show::document::CheckedRun;
use crate::show::document::summary;
use crate::show::overview::Overview;
use crate::show::report;

/// Print the findings in a recording
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire check
  tfwire check apply.jsonl plan.jsonl
  tfwire check apply.har --schema openapi.yaml --plan plan.json --state state.json
  tfwire check testdata/cassettes --schema openapi.yaml
  tfwire check --format sarif > tfwire.sarif
  tfwire check --format ignore >> tfwire.toml

The exit status is 1 if a finding is at or above --fail-on.")]
pub struct Args {
    /// A recording, HAR file, cassette or TF_LOG log [default: the newest in .tfwire/]. Several are one timeline. A folder is a suite, whose files are each checked alone
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: FindingsFormat,

    #[command(flatten)]
    analysis: AnalysisArgs,

    #[command(flatten)]
    verdict: VerdictArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&args.analysis)?;
    let threshold = args
        .verdict
        .threshold(&analysis.settings, Some(Severity::Warning));
    if let Some(folder) = args.files.iter().find(|file| file.is_dir()) {
        let AnalysisArgs {
            plan,
            state,
            config,
            ..
        } = &args.analysis;
        anyhow::ensure!(
            [plan, state, config].iter().all(|own| own.is_none()),
            "--plan, --state and --config are about one run, and {} is a folder. Name that run's file",
            folder.display()
        );
        let report = super::suite::check(&args.files, &mut analysis)?;
        return write(
            &args,
            &report,
            &NoTraffic,
            &folder.display().to_string(),
            threshold,
        );
    }
    let mut open = |file: Option<&Path>| match args.format {
        FindingsFormat::Text | FindingsFormat::Json => analysis.open_for_findings(file),
        _ => analysis.open_masked(file),
    };
    let recording = if args.files.is_empty() {
        open(None)?
    } else {
        let parts = args.files.iter().map(|file| open(Some(file)));
        recording::join(parts.collect::<Result<_, _>>()?)?
    };
    write(
        &args,
        &analysis.report(&recording),
        &recording,
        recording.name(),
        threshold,
    )
}

fn write(
    args: &Args,
    report: &Report,
    traffic: &dyn Traffic,
    name: &str,
    threshold: Option<Severity>,
) -> anyhow::Result<ExitCode> {
    let (mut out, notes) = (super::output::stdout(), args.verdict.notes);
    let omissions = summary::omissions(report, traffic);
    match args.format {
        FindingsFormat::Text => report::text::write(&mut out, report, traffic, notes)?,
        FindingsFormat::Markdown => {
            let overview = &Overview::new(report, traffic, None);
            report::markdown::write(
                &mut out,
                CheckedRun {
                    traffic,
                    report,
                    overview,
                },
                notes,
            )?
        }
        FindingsFormat::Sarif => report::sarif::write(&mut out, report, name, &omissions, notes)?,
        FindingsFormat::Junit => report::junit::write(&mut out, report, traffic, threshold, notes)?,
        FindingsFormat::Ignore => report::ignore::write(&mut out, report)?,
        FindingsFormat::Json => report::json::write(&mut out, report, &omissions)?,
    }
    out.flush()?;
    let fails = verdict::fails(report, threshold) && !matches!(args.format, FindingsFormat::Ignore);
    let is_incomplete = report
        .suite
        .as_ref()
        .is_some_and(|own| !own.unreadable.is_empty());
    Ok(if is_incomplete && !fails {
        super::USAGE
    } else {
        fails.into()
    }
    .into())
}
