use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use serde_json::Value;

use super::analysis::{Analysis, AnalysisArgs, final_report};
use super::output::{self, ReportFormat};
use super::say;
use super::selection::SelectionArgs;
use crate::diagnosis::check::Report;
use crate::model::exchange::{ExchangeId, Side};
use crate::model::traffic::Traffic;
use crate::show::document::{self, CheckedRun};
use crate::show::overview::Overview;
use crate::show::report::listing;
use crate::show::report::totals;

/// The width of a resource's table when the output is not a terminal.
const PIPE_WIDTH: usize = 160;

/// List a recording's exchanges, or print one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire show
  tfwire show 7
  tfwire show apply.har --filter 'status:4xx -method:GET'
  tfwire show --sort duration --filter 'time:>1s'
  tfwire show --totals
  tfwire show --resource vault_mount.kv")]
pub struct Args {
    /// A recording, HAR file, cassette or TF_LOG log [default: the newest in .tfwire/]
    file: Option<PathBuf>,
    /// The exchange to print
    #[arg(value_parser = parse_id)]
    id: Option<ExchangeId>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ReportFormat,
    /// Print bodies as they were sent, instead of decoded
    #[arg(long)]
    raw: bool,
    /// With --resource: say why each exchange went to it, and each field to an attribute
    #[arg(long, requires = "resource")]
    why: bool,
    /// Count calls, repeats, refusals and time by operation and by resource type
    #[arg(long, conflicts_with_all = ["id", "resource", "filter", "raw"])]
    totals: bool,
    /// The order of the list
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    sort: Order,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Order {
    /// As the requests arrived
    #[default]
    Start,
    /// Slowest first, after those that never ended
    #[value(alias = "time")]
    Duration,
}

fn parse_id(text: &str) -> Result<ExchangeId, std::num::ParseIntError> {
    text.trim_start_matches('#').parse().map(ExchangeId)
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let lone_id = args
        .file
        .as_ref()
        .filter(|file| args.id.is_none() && !file.exists());
    if let Some(id) = lone_id.and_then(|file| parse_id(file.to_str()?).ok()) {
        (args.file, args.id) = (None, Some(id));
    }
    let filter = args.selection.parse_filter()?;
    let mut analysis = Analysis::load(&args.analysis)?;
    let recording = analysis.open(args.file.as_deref())?;
    let knows_resources = !analysis.planned.is_empty() || !recording.resources().is_empty();
    let report = if knows_resources || args.totals || args.id.is_some() || filter.needs_report() {
        let mut checker = analysis.into_checker();
        (checker.with_reasons, checker.with_totals) = (args.why, args.totals);
        final_report(&mut checker, &recording)
    } else {
        Report::default()
    };
    let owner = |id| {
        report
            .resource_of(id)
            .map(|resource| resource.label.as_str())
    };
    let mut out = output::stdout();
    if args.totals {
        match args.format {
            ReportFormat::Json => writeln!(out, "{:#}", totals::json(&report.totals))?,
            ReportFormat::Text => totals::write(&mut out, &report.totals)?,
        }
    } else if let Some(id) = args.id {
        let missing = || {
            format!(
                "{} has no exchange {id}. `tfwire show` lists them",
                recording.name()
            )
        };
        let (exchange, summary) = recording
            .exchange(id)
            .zip(recording.summary(id))
            .with_context(missing)?;
        if args.format == ReportFormat::Json {
            writeln!(
                out,
                "{:#}",
                listing::exchange_json(&exchange, summary, owner(id))
            )?;
        } else {
            let annotations = document::annotations(report.findings.iter(), id);
            for side in [Side::Request, Side::Response] {
                listing::page(
                    &mut out,
                    &document::message(&exchange, side, &annotations, args.raw),
                )?;
                writeln!(out)?;
            }
            listing::line(&mut out, summary, owner(id))?;
        }
    } else if let Some(resource) = args
        .selection
        .find_resource(&report)?
        .filter(|_| args.selection.filter.is_none() && args.sort == Order::Start)
    {
        let on_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
        let width = crossterm::terminal::size()
            .ok()
            .filter(|_| on_terminal)
            .map_or(PIPE_WIDTH, |(columns, _)| columns.into());
        match args.format {
            ReportFormat::Json => writeln!(out, "{:#}", listing::resource_json(resource))?,
            ReportFormat::Text => {
                let overview = Overview::new(&report, &recording, None);
                let run = CheckedRun {
                    traffic: &recording,
                    report: &report,
                    overview: &overview,
                };
                if let Some(activity) = overview.resource(&resource.label) {
                    listing::page(&mut out, &document::resource(activity, run, width))?;
                }
            }
        }
    } else {
        let mut selected = args.selection.select(&recording, &report)?;
        if args.sort == Order::Duration {
            selected.sort_by_key(|summary| Reverse(summary.duration().unwrap_or(Duration::MAX)));
        }
        match args.format {
            ReportFormat::Json => writeln!(
                out,
                "{:#}",
                Value::from_iter(
                    selected
                        .iter()
                        .map(|s| listing::summary_json(s, owner(s.id)))
                )
            )?,
            ReportFormat::Text if selected.is_empty() => say(format_args!(
                "none of the {} exchanges to show",
                recording.summaries().len()
            )),
            ReportFormat::Text => selected
                .iter()
                .try_for_each(|summary| listing::line(&mut out, summary, owner(summary.id)))?,
        }
    }
    out.flush()?;
    // They say what is missing from the file, or was skipped in reading it.
    for notice in recording.notices() {
        say(&notice.message);
    }
    Ok(ExitCode::SUCCESS)
}
