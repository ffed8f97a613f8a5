use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use super::analysis::{Analysis, AnalysisArgs};
use super::output::OutputArgs;
use super::say;
use super::selection::SelectionArgs;
use crate::check::{Report, ResourceReport};
use crate::document::{CheckedRun, text};
use crate::event::{Event, Notice};
use crate::interchange::{curl, har};
use crate::overview::Overview;
use crate::recording;
use crate::redact::{Leftover, Leftovers, Remedy};
use crate::report::{bug_report, html};
use crate::traffic::Traffic;

const MAX_LEFTOVERS: usize = 20;

/// Write a bug report, a web page, a HAR file, curl commands or a smaller recording
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire export --format markdown
  tfwire export --format html --output apply.html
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
    let providers = [recording.providers(), &analysis.providers].concat();
    let needs_report =
        matches!(args.format, Format::Markdown | Format::Html) || !args.selection.is_everything();
    let mut changes = if recording.resources().is_empty() {
        analysis.planned.clone()
    } else {
        recording.resources().to_vec()
    };
    let report = if needs_report {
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
    changes.retain(|change| args.selection.is_everything() || labels.contains(&change.label()));
    let mut bug_report = String::new();
    args.output.write(|mut out| match args.format {
        Format::Har => har::write(&mut out, exchanges()),
        Format::Curl => requests()
            .try_for_each(|e| writeln!(out, "# {}\n{}\n", e.id().0, curl::command(&e.request))),
        Format::Markdown | Format::Html => {
            let overview = Overview::new(&report, &recording, None);
            let run = CheckedRun {
                traffic: &recording,
                report: &report,
                overview: &overview,
            };
            let (findings, activities) = args.selection.narrow(run, &ids);
            if args.format == Format::Markdown {
                bug_report = bug_report::write(&findings, run, &providers);
                return write!(out, "{bug_report}");
            }
            let page = html::Page {
                run,
                providers: &providers,
                findings: &findings,
                activities: &activities,
                exchanges: &selected,
            };
            page.write(&mut out)
        }
        Format::Jsonl => {
            let in_flight = recording.calls_in_flight().iter();
            let in_flight = in_flight.filter(|_| args.selection.is_everything());
            let events = (providers.iter().cloned().map(Event::Provider))
                .chain(
                    changes
                        .iter()
                        .cloned()
                        .map(|change| Event::Resource(change.into())),
                )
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
    if !args.no_redact {
        let is_shown = |value: &str| args.format != Format::Markdown || bug_report.contains(value);
        let mut leftovers = Leftovers::new(&is_shown);
        for exchange in exchanges() {
            leftovers.add_request(&exchange.request);
            if let Some(response) = &exchange.response
                && args.format != Format::Curl
            {
                leftovers.add_response(response);
            }
        }
        if matches!(args.format, Format::Jsonl | Format::Markdown | Format::Html) {
            changes
                .iter()
                .for_each(|change| leftovers.add_resource(change));
        }
        list_leftovers(&leftovers.into_sorted());
    }
    Ok(ExitCode::SUCCESS)
}

/// Shows only the start of a value, since standard error may be a public log.
fn list_leftovers(places: &[Leftover]) {
    if places.is_empty() {
        return;
    }
    let count = text::count(places.len(), "place");
    let mut lines = vec![format!(
        "random-looking values are left in {count}. If one is a secret, export again with its flag:"
    )];
    for place in places.iter().take(MAX_LEFTOVERS) {
        let (flag, argument) = match &place.remedy {
            Remedy::Field(name) => ("--redact-field", name),
            Remedy::Pattern(pattern) => ("--redact-pattern", pattern),
        };
        let more = match place.count {
            1 => String::new(),
            count => format!(", and {} more", count - 1),
        };
        let Leftover {
            source,
            name,
            start,
            length,
            ..
        } = place;
        let (source, name) = (text::keep_end(source, 40), text::keep_end(name, 40));
        let what = format!("{source}, {name}: {start}… ({length} characters){more}");
        let argument = shlex::try_quote(argument).unwrap_or_default();
        lines.push(format!("  {}  {flag} {argument}", text::pad(what, 68)));
    }
    if let Some(more @ 1..) = places.len().checked_sub(MAX_LEFTOVERS) {
        lines.push(format!(
            "  and {more} more. See them with a narrower --filter or --resource."
        ));
    }
    say(lines.join("\n"));
}
