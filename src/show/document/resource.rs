//! One resource: how it ended and why, its attributes across the four steps, and its exchanges.

use std::time::Duration;

use super::{CheckedRun, Document, Tone, finding, outcome, state_tone, summary, table, text};
use crate::diagnosis::check::Report;
use crate::model::exchange::Timestamp;
use crate::show::overview::{Activity, ResourceGroup, Series};

/// A shorter time between two requests is not worth a line.
const LEAST_WAIT: Duration = Duration::from_millis(200);

pub fn resource(activity: &Activity, run: CheckedRun, width: usize) -> Document {
    let mut document = Document::default();
    add_heading(&mut document, activity);
    for found in activity.findings.iter().map(|at| &run.report.findings[*at]) {
        finding::add(&mut document, found, &|id| run.traffic.exchange(id));
        document.gap();
    }
    if let Some(error) = unexplained_error(activity, run.report) {
        document.paragraph(Tone::Bad, &error).gap();
    }
    let rows = table::rows(activity, run.report);
    if !rows.is_empty() {
        table::add(&mut document, &rows, width);
        document.gap();
    }
    add_exchanges(&mut document, activity, run);
    let reasons = activity
        .resource
        .map(|at| &run.report.resources[at].reasons);
    if let Some(reasons) = reasons.filter(|reasons| !reasons.is_empty()) {
        document.gap().line(0).add(Tone::Faint, "why");
        for reason in reasons {
            document.line(2).add(Tone::Plain, reason);
        }
    }
    document
}

/// What Terraform said of a failure, unless a finding already quotes that.
pub fn unexplained_error(activity: &Activity, report: &Report) -> Option<String> {
    let mut findings = activity.findings.iter().map(|at| &report.findings[*at]);
    let is_quoted = findings.any(|found| found.only_repeats_terraform());
    let error = activity.error.as_ref().filter(|_| !is_quoted)?;
    Some(format!("Terraform's error: {error}"))
}

fn add_heading(document: &mut Document, activity: &Activity) {
    document.line(0).add(Tone::Accent, &activity.label);
    if !activity.is_host {
        let state = activity.state;
        document.add(state_tone(state), format!("  {}", state.name()));
    }
    if let Some(wait) = &activity.wait {
        let took = text::duration(activity.took);
        document.paragraph(Tone::Caution, &format!("After {took}: {wait}"));
    }
}

/// Why a resource needs attention, in one line.
pub fn reason<'a>(activity: &'a Activity, report: &'a Report) -> Option<&'a str> {
    let found = activity
        .findings
        .first()
        .map(|at| &report.findings[*at].message);
    let reason = activity.wait.as_ref().or(found).or(activity.error.as_ref());
    reason.map(String::as_str)
}

/// A unit or a module, with a line for each of its resources.
pub fn group(group: &ResourceGroup, run: CheckedRun) -> Document {
    let mut document = Document::default();
    document.paragraph(Tone::Accent, group.prefix.trim_end_matches([':', '.']));
    document.paragraph(Tone::Plain, &summary::states(run.overview.members(group)));
    for member in run.overview.members(group) {
        document
            .line(2)
            .add(Tone::Plain, &member.label[group.prefix.len()..])
            .add(
                state_tone(member.state),
                format!("  {}", member.state.name()),
            );
        if let Some(severity) = member.severity {
            document.mark(severity);
        }
        if let Some(reason) = reason(member, run.report) {
            document.line(4).add(Tone::Faint, reason);
        }
    }
    document
}

fn add_exchanges(document: &mut Document, activity: &Activity, run: CheckedRun) {
    let count = text::count(activity.exchanges.len(), "exchange");
    let heading = document.line(0).add(Tone::Faint, count).last_line();
    for series in run.overview.fold(activity.summaries(run.traffic)) {
        add_series(document, &series, run);
    }
    document.nest_under(heading);
}

fn add_series(document: &mut Document, series: &Series, run: CheckedRun) {
    let Some(summary) = run.traffic.summary(series.last()) else {
        return;
    };
    let (tone, status) = outcome(summary);
    let start = text::offset(run.overview.axis.offset(series.span.start));
    document
        .line(2)
        .link(summary.id, None)
        .add(
            Tone::Faint,
            format!("{:<5} {start:>7} ", series.first().to_string()),
        )
        .add(tone, format!("{status:4} "))
        .add(Tone::Plain, format!("{:>6}  ", text::duration(series.took)))
        .hang()
        .add(Tone::Plain, summary.label())
        .add(Tone::Strong, text::repeats(series.members.len()));
}

/// Where a resource's time went, request by request.
pub fn resource_time(activity: &Activity, run: CheckedRun) -> Document {
    let mut document = Document::default();
    add_heading(&mut document, activity);
    document.paragraph(Tone::Strong, &time_split(activity));
    let calls = &activity.calls;
    let mut reached = activity.start().unwrap_or_default();
    let mut add_wait = |document: &mut Document, until: Timestamp, next| {
        // Between two calls, it is Terraform that takes the time.
        let call = calls.iter().rfind(|call| call.start <= until);
        let wait = until.since(call.map_or(reached, |call| reached.max(call.start)));
        if wait >= LEAST_WAIT && !activity.is_host {
            let took = format!("{:>25}  ", text::duration(wait));
            document.line(2).add(Tone::Caution, took + "no request");
        }
        reached = reached.max(next);
    };
    for summary in activity.summaries(run.traffic) {
        let single = Series::single(summary, run.overview.now);
        add_wait(&mut document, single.span.start, single.span.end);
        add_series(&mut document, &single, run);
    }
    if let Some(end) = activity.end() {
        add_wait(&mut document, end, end);
    }
    document
}

/// One sentence on where the time went.
pub fn time_split(activity: &Activity) -> String {
    let (took, api) = (activity.took, activity.api_time());
    let [all, waiting, rest] = [took, api, took.saturating_sub(api)].map(text::duration);
    if activity.is_host {
        format!("{all} waiting for answers that belong to no known resource.")
    } else if activity.calls.is_empty() {
        format!("{all}: {waiting} waiting for the API, {rest} between requests.")
    } else {
        format!("{all}: {waiting} waiting for the API, {rest} in the provider.")
    }
}
