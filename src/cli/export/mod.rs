mod leftovers;
mod repro;
mod trial;

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::analysis::{Analysis, AnalysisArgs};
use super::output::OutputArgs;
use super::say;
use super::selection::SelectionArgs;
use crate::diagnosis::check::{Report, ResourceReport};
use crate::mask::Leftovers;
use crate::model::event::{Event, Notice};
use crate::model::exchange::{Exchange, ExchangeId};
use crate::model::resource::{Provider, ResourceChange};
use crate::model::traffic::Traffic;
use crate::recording::formats::{curl, har};
use crate::recording::{self, Recording};
use crate::rerun::repro::RecordingExcerpt;
use crate::show::document::{CheckedRun, summary, text};
use crate::show::overview::Overview;
use crate::show::report::{bug_report, experiment, html};

/// Write a bug report, a web page, a reproduction, an experiment, HAR, curl commands or a smaller recording
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire export --format markdown
  tfwire export --format html --output apply.html
  tfwire export --format repro --output bug
  tfwire export --format har --output apply.har
  tfwire export --format jsonl --resource vault_mount.kv --redact acme-corp --output attach.jsonl")]
pub struct Args {
    /// A recording, HAR file, cassette or TF_LOG log [default: the newest in .tfwire/]
    file: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// Also mask this text wherever it shows up
    #[arg(long, value_name = "TEXT")]
    redact: Vec<String>,
    /// Also mask the headers, parameters and fields of this name
    #[arg(long, value_name = "NAME")]
    redact_field: Vec<String>,
    /// Also mask what this regular expression, or its first group, matches
    #[arg(long, value_name = "REGEX")]
    redact_pattern: Vec<regex::bytes::Regex>,
    /// Keep the secrets that the file holds
    #[arg(long, conflicts_with_all = ["redact", "redact_field", "redact_pattern"])]
    no_redact: bool,
    /// Write a reproduction without replaying it first
    #[arg(long)]
    no_try: bool,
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
    /// One web page that needs no network
    Html,
    /// A tfwire recording
    Jsonl,
    /// A folder from which anyone can replay the findings
    Repro,
    /// The edits that would put the findings to the test
    Experiment,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.selection.parse_filter()?;
    ensure!(
        !args.no_redact || !matches!(args.format, Format::Markdown | Format::Repro),
        "a bug report and a reproduction are always masked. Leave out --no-redact"
    );
    ensure!(
        args.format != Format::Repro || args.output.output.is_some(),
        "a reproduction is a folder. Name it with --output"
    );
    if args.format == Format::Repro {
        args.output.ensure_free_folder(&repro::FILES)?;
    }
    let mut analysis = Analysis::load(&args.analysis)?;
    for text in &args.redact {
        analysis.redactor.add_literal(text)?;
    }
    for name in &args.redact_field {
        analysis.redactor.add_name(name);
    }
    for pattern in &args.redact_pattern {
        analysis.redactor.add_pattern(pattern.clone());
    }
    let recording = match args.no_redact {
        true => analysis.open_as_it_is(args.file.as_deref())?,
        false => analysis.open_masked(args.file.as_deref())?,
    };
    let roots = analysis.roots(&recording);
    let mut providers = [recording.providers(), &analysis.providers].concat();
    providers
        .iter_mut()
        .for_each(|provider| provider.folder = None);
    let all_changes = match recording.resources() {
        [] => analysis.planned.clone(),
        recorded => recorded.to_vec(),
    };
    let is_plain = matches!(args.format, Format::Har | Format::Curl | Format::Jsonl);
    let report = if is_plain && args.selection.is_everything() && !has_silent_provider(&all_changes)
    {
        Report::default()
    } else {
        analysis.report(&recording)
    };
    let overview = Overview::new(&report, &recording, None);
    let run = CheckedRun {
        traffic: &recording,
        report: &report,
        overview: &overview,
    };
    let selected = args.selection.select(&recording, &report)?;
    let ids: HashSet<_> = selected.iter().map(|summary| summary.id).collect();
    let (findings, activities) = args.selection.narrow(run, &ids);
    let mut excerpt;
    let mut shared = Shared {
        recording: &recording,
        changes: whole_resources(&args.selection, &all_changes, &report, &ids),
        exchanges: ids.into_iter().collect(),
        text: None,
    };
    let omissions = summary::omissions(&report, &recording);
    match args.format {
        Format::Har => args
            .output
            .write(|mut out| har::write(&mut out, shared.exchanges(), &omissions.join("\n")))?,
        Format::Curl => args.output.write(|out| {
            (omissions.iter())
                .try_for_each(|line| writeln!(out, "# {}\n", text::printable(line)))?;
            let mut requests = shared.exchanges().filter(|e| e.request.method != "CONNECT");
            requests
                .try_for_each(|e| writeln!(out, "# {}\n{}\n", e.id().0, curl::command(&e.request)))
        })?,
        Format::Markdown => shared.text = Some(bug_report::write(&findings, run, &providers)),
        Format::Experiment => {
            let written = experiment::write(&findings, &recording);
            shared.text = Some(written.context("no finding implies an edit that tfwire can make. docs/experiments.md shows how to write one")?);
        }
        Format::Html => {
            let page = html::HtmlPage {
                run,
                providers: &providers,
                findings: &findings,
                activities: &activities,
                exchanges: &selected,
            };
            args.output.write(|mut out| page.write(&mut out))?;
        }
        Format::Jsonl => {
            if args.selection.resource.is_some() && args.selection.filter.is_none() {
                excerpt = RecordingExcerpt::new(&shared.changes, &all_changes, &recording, &report);
                excerpt.withhold_unshown_settings(&[], &recording);
                shared.exchanges.extend(excerpt.exchanges());
                shared.changes = excerpt.calls.iter().collect();
            }
            args.output
                .write(|out| shared.write_recording(out, &providers))?;
        }
        Format::Repro => {
            let source = repro::ReproSource {
                recording: &recording,
                report: &report,
                analysis: &args.analysis,
                changes: &all_changes,
                providers: &providers,
                roots: &roots,
            };
            let resource = args.selection.label(&report);
            let folder = repro::folder(&source, resource, &findings, !args.no_try)?;
            args.output.write_folder(&folder.files)?;
            let excerpt = &folder.reproduction.excerpt;
            let shared = Shared {
                exchanges: excerpt.exchanges().collect(),
                changes: excerpt.calls.iter().collect(),
                ..shared
            };
            shared.review(&args);
            let (whole, lines) = &folder.verdict;
            let lines = String::from_iter(lines.iter().map(|line| format!("\n  {line}")));
            say(format_args!("the folder {whole}{lines}"));
            return Ok(ExitCode::SUCCESS);
        }
    }
    if let Some(text) = &shared.text {
        args.output.write(|out| out.write_all(text.as_bytes()))?;
    }
    shared.review(&args);
    Ok(ExitCode::SUCCESS)
}

/// Only the checks can tell whether such a provider had any traffic to miss.
fn has_silent_provider(changes: &[ResourceChange]) -> bool {
    let calls = || {
        changes
            .iter()
            .filter_map(|own| Some((&own.provider, own.call()?)))
    };
    let heard = calls().filter(|(_, call)| call.used_proxy);
    let heard: HashSet<_> = heard.map(|(provider, _)| provider).collect();
    calls().any(|(provider, _)| !heard.contains(provider))
}

/// Beside only some of its exchanges, a resource would seem to have dropped its values.
fn whole_resources<'a>(
    selection: &SelectionArgs,
    changes: &'a [ResourceChange],
    report: &Report,
    selected: &HashSet<ExchangeId>,
) -> Vec<&'a ResourceChange> {
    let named = selection.label(report);
    let is_whole = |resource: &&ResourceReport| {
        let is_named = named == Some(&resource.label);
        (is_named || !resource.exchanges.is_empty())
            && resource.exchanges.iter().all(|id| selected.contains(id))
    };
    let whole = report.resources.iter().filter(is_whole);
    let labels: HashSet<_> = whole.map(|resource| &resource.label).collect();
    let is_kept = |change: &&ResourceChange| {
        selection.is_everything() || labels.contains(&report.label(change))
    };
    changes.iter().filter(is_kept).collect()
}

/// The part of a recording that leaves this machine.
struct Shared<'a> {
    recording: &'a Recording,
    exchanges: BTreeSet<ExchangeId>,
    changes: Vec<&'a ResourceChange>,
    /// The whole output, where that only quotes from the rest.
    text: Option<String>,
}

impl Shared<'_> {
    fn exchanges(&self) -> impl Iterator<Item = Exchange> {
        self.exchanges
            .iter()
            .filter_map(|id| self.recording.exchange(*id))
    }

    fn write_recording(&self, mut out: &mut dyn Write, providers: &[Provider]) -> io::Result<()> {
        let recording = self.recording;
        let (kept, total) = (self.exchanges.len(), recording.summaries().len());
        let cut = (kept < total).then(|| {
            let message = format!("{} {kept} of {total} exchanges", Notice::CUT_DOWN);
            Notice::at(recording.header().time, message)
        });
        let removals = recording.removals().iter().filter(|_| kept == total);
        let in_flight = recording.calls_in_flight().iter().filter(|_| kept == total);
        let events = (providers.iter().cloned().map(Event::Provider))
            .chain(
                self.changes
                    .iter()
                    .map(|&change| Event::Resource(change.clone().into())),
            )
            .chain(removals.cloned().map(Event::Removal))
            .chain(in_flight.map(|call| Event::Call(call.clone().into())))
            .chain(
                recording
                    .notices()
                    .iter()
                    .cloned()
                    .chain(cut)
                    .map(Event::Notice),
            )
            .chain(self.exchanges().flat_map(Event::of));
        recording::write(&mut out, recording.header(), events)
    }

    /// Says what masking could not vouch for.
    fn review(&self, args: &Args) {
        let is_shown = |value: &str| self.text.as_ref().is_none_or(|text| text.contains(value));
        let (mut unvouched, mut leftovers) = (Vec::new(), Leftovers::new(&is_shown));
        for Exchange {
            request, response, ..
        } in self.exchanges()
        {
            let is_unvouched =
                request.body.unvouched || response.iter().any(|own| own.body.unvouched);
            unvouched.extend((is_unvouched && self.text.is_none()).then_some(request.id));
            leftovers.add_request(&request);
            if let Some(response) = response.filter(|_| args.format != Format::Curl) {
                leftovers.add_response(&response);
            }
        }
        if !matches!(args.format, Format::Har | Format::Curl) {
            self.changes
                .iter()
                .for_each(|change| leftovers.add_resource(change));
        }
        if let Some(first) = unvouched.first() {
            let count = text::count(unvouched.len(), "exchange");
            say(format_args!(
                "masking could not see the fields of a body in {count}, from {first}. Look before you share them"
            ));
        }
        if !args.no_redact {
            leftovers::list(&leftovers.into_sorted());
        }
    }
}
