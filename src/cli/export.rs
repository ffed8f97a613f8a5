use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use super::analysis::{Analysis, AnalysisArgs};
use super::output::OutputArgs;
use super::say;
use super::selection::SelectionArgs;
use crate::check::{Report, ResourceReport};
use crate::document::text;
use crate::event::{Event, Notice};
use crate::finding::Finding;
use crate::interchange::{curl, har};
use crate::recording;
use crate::report::bug_report;
use crate::traffic::Traffic;

/// Write a bug report, a HAR file, curl commands or a smaller recording
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire export --format markdown
  tfwire export --format har --output apply.har
  tfwire export --format jsonl --resource vault_mount.kv --redact acme-corp --output attach.jsonl")]
pub struct Args {
    /// A recording, HAR file or TF_LOG log [default: the newest in .tfwire/]
    file: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// Also mask this text wherever it shows up
    #[arg(long, value_name = "TEXT")]
    redact: Vec<String>,
    /// Keep the secrets that the file holds
    #[arg(long, conflicts_with = "redact")]
    no_redact: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// HAR 1.2, for browsers and mitmproxy
    Har,
    /// A command for each request
    Curl,
    /// A bug report
    Markdown,
    /// A tfwire recording
    Jsonl,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.selection.parse_filter()?;
    ensure!(
        !args.no_redact || args.format != Format::Markdown,
        "a bug report is always masked. Leave out --no-redact"
    );
    let mut analysis = Analysis::load(&args.analysis)?;
    for text in &args.redact {
        analysis.redactor.add_literal(text)?;
    }
    let recording = match args.no_redact {
        true => analysis.open_as_it_is(args.file.as_deref())?,
        false => analysis.open_masked(args.file.as_deref())?,
    };
    let providers = [recording.providers(), &analysis.providers].concat();
    let needs_report = args.format == Format::Markdown || !args.selection.is_everything();
    let changes = if recording.resources().is_empty() {
        analysis.planned.clone()
    } else {
        recording.resources().to_vec()
    };
    let mut report = if needs_report {
        analysis.report(&recording)
    } else {
        Report::default()
    };
    let selected = args.selection.select(&recording, &report)?;
    let ids: HashSet<_> = selected.iter().map(|summary| summary.id).collect();
    let exchanges = || {
        selected
            .iter()
            .filter_map(|summary| recording.exchange(summary.id))
    };
    let requests = || exchanges().filter(|exchange| exchange.request.method != "CONNECT");
    // Beside only some of its exchanges, a resource would seem to have dropped its values.
    let is_whole = |resource: &&ResourceReport| {
        let is_named = args.selection.resource.as_ref() == Some(&resource.label);
        (is_named || !resource.exchanges.is_empty())
            && resource.exchanges.iter().all(|id| ids.contains(id))
    };
    let whole = report.resources.iter().filter(is_whole);
    let labels: HashSet<_> = whole.map(|resource| resource.label.clone()).collect();
    let total = recording.summaries().len();
    let cut = (ids.len() < total).then(|| Notice {
        time: recording.header().time,
        message: format!(
            "this recording was cut down to {} of {total} exchanges",
            ids.len()
        ),
    });
    args.output.write(|mut out| match args.format {
        Format::Har => har::write(&mut out, exchanges()),
        Format::Curl => requests()
            .try_for_each(|e| writeln!(out, "# {}\n{}\n", e.id().0, curl::command(&e.request))),
        Format::Markdown => {
            let is_selected = |finding: &Finding| match &args.selection.resource {
                Some(address) => finding.resource.as_ref() == Some(address),
                None => {
                    args.selection.is_everything()
                        || finding.exchanges.iter().any(|id| ids.contains(id))
                }
            };
            report.findings.retain(is_selected);
            write!(
                out,
                "{}",
                bug_report::write(&report, &recording, &providers)
            )
        }
        Format::Jsonl => {
            let kept = changes.into_iter().filter(|change| {
                args.selection.is_everything() || labels.contains(&change.label())
            });
            let in_flight = recording.calls_in_flight().iter();
            let in_flight = in_flight.filter(|_| args.selection.is_everything());
            let events = (providers.iter().cloned().map(Event::Provider))
                .chain(kept.map(|change| Event::Resource(change.into())))
                .chain(in_flight.map(|call| Event::Call(call.clone().into())))
                .chain(
                    recording
                        .notices()
                        .iter()
                        .cloned()
                        .chain(cut)
                        .map(Event::Notice),
                )
                .chain(exchanges().flat_map(Event::of));
            recording::write(&mut out, recording.header(), events)
        }
    })?;
    let is_unvouched = |e: &crate::exchange::Exchange| {
        e.request.body.unvouched || e.response.as_ref().is_some_and(|r| r.body.unvouched)
    };
    let unvouched: Vec<_> = exchanges()
        .filter(is_unvouched)
        .map(|exchange| exchange.id())
        .collect();
    if let Some(first) = unvouched
        .first()
        .filter(|_| args.format != Format::Markdown)
    {
        let count = text::count(unvouched.len(), "exchange");
        say(format_args!(
            "masking could not see the fields of a body in {count}, from {first}. Look before you share them"
        ));
    }
    Ok(ExitCode::SUCCESS)
}
