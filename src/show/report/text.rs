//! Findings as a compiler would print them. Styles are written always; `anstream` removes them.

use std::io::{self, Write};

use anstyle::Style;

use super::listing;
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::exchange::{Exchange, ExchangeId};
use crate::model::resource::Phase;
use crate::model::traffic::Traffic;
use crate::show::document::text::{count, keep_start, printable};
use crate::show::document::{self, Tone};
use crate::wire::listing::some_of;

/// Further findings get one line each.
const SHOWN_WHOLE: usize = 12;
/// A suite's report stays within about two screens.
const WHOLE_IN_SUITE: usize = 6;
const BRIEF_IN_SUITE: usize = 30;
/// Of the resources that go for one reason.
const NAMED: usize = 4;

/// The findings, the run's notices and the summary. Notes are only counted unless `notes`.
pub fn write(
    out: &mut impl Write,
    report: &Report,
    traffic: &dyn Traffic,
    notes: bool,
) -> io::Result<()> {
    let mut listed = report
        .findings
        .iter()
        .filter(|f| notes || f.severity > Severity::Note);
    let (shown_whole, shown_briefly) = match report.suite {
        Some(_) if notes => (WHOLE_IN_SUITE, usize::MAX),
        Some(_) => (WHOLE_IN_SUITE, BRIEF_IN_SUITE),
        None => (SHOWN_WHOLE, usize::MAX),
    };
    for whole in listed.by_ref().take(shown_whole) {
        finding(out, whole, &|id| traffic.exchange(id))?;
    }
    let rest = Vec::from_iter(listed);
    rest.iter()
        .take(shown_briefly)
        .try_for_each(|brief| one_line(out, brief))?;
    if let Some(more @ 1..) = rest.len().checked_sub(shown_briefly) {
        writeln!(out, "and {more} more, which --notes lists.")?;
    }
    if !rest.is_empty() {
        let ways = if report.suite.is_some() {
            "tfwire check FILE"
        } else {
            "tfwire show --resource ADDRESS, or tfwire view"
        };
        writeln!(out, "For the evidence on those: {ways}.\n")?;
    }
    summary(out, report, traffic, notes)
}

pub fn finding(
    out: &mut impl Write,
    finding: &Finding,
    load: &dyn Fn(ExchangeId) -> Option<Exchange>,
) -> io::Result<()> {
    listing::page(out, &document::finding(finding, load))?;
    writeln!(out)
}

fn one_line(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    let (style, severity, rule) = (
        severity_style(finding.severity),
        finding.severity,
        finding.rule,
    );
    let others = match finding.resources.len() {
        0 | 1 => String::new(),
        all => format!(" and {} more", all - 1),
    };
    let origin = finding.origin().map(|origin| format!("{origin}{others}: "));
    let files = finding
        .files_in_short()
        .map(|files| format!(", in {files}"));
    let said = origin.unwrap_or_default()
        + &keep_start(&finding.message, 160)
        + &files.unwrap_or_default();
    writeln!(
        out,
        "{style}{severity}[{rule}]{style:#}: {} (blame: {})",
        printable(&said),
        finding.blame
    )
}

fn removals(out: &mut impl Write, report: &Report, traffic: &dyn Traffic) -> io::Result<()> {
    let all: usize = report.removals.iter().map(|own| own.resources.len()).sum();
    if all == 0 {
        return Ok(());
    }
    let is_applied = traffic
        .resources()
        .iter()
        .any(|own| own.phase == Phase::Apply && own.source.is_tap());
    let tense = if is_applied { "had to" } else { "will" };
    writeln!(
        out,
        "tfwire: {} {tense} be destroyed or replaced:",
        count(all, "resource")
    )?;
    for removal in &report.removals {
        writeln!(
            out,
            "  {}  {}",
            printable(&abridged(&removal.resources)),
            printable(&removal.reason)
        )?;
    }
    for [from, to] in report
        .removals
        .iter()
        .filter_map(|own| own.moved.as_ref())
        .filter(|_| !is_applied)
    {
        writeln!(
            out,
            "  moved {{\n    from = {}\n    to   = {}\n  }}",
            printable(from),
            printable(to)
        )?;
    }
    Ok(())
}

/// Such as `aws_subnet.a[1], [2]`.
fn abridged(labels: &[String]) -> String {
    let named = labels.iter().enumerate().map(|(index, label)| {
        let before = labels[..index]
            .last()
            .and_then(|before| before.rsplit_once('['));
        let key = before.and_then(|(block, _)| label.strip_prefix(block));
        key.filter(|key| key.starts_with('[')).unwrap_or(label)
    });
    some_of(named, NAMED)
}

/// The run's notices, what was checked, and the count of findings.
pub fn summary(
    out: &mut impl Write,
    report: &Report,
    traffic: &dyn Traffic,
    notes: bool,
) -> io::Result<()> {
    let notices = traffic.notices().iter().map(|notice| &notice.message);
    for remark in notices.chain(&report.coverage.remarks) {
        writeln!(out, "tfwire: {}", printable(remark))?;
    }
    removals(out, report, traffic)?;
    for (reason, exchanges) in &report.coverage.unchecked {
        writeln!(
            out,
            "tfwire: {exchanges} not checked against a schema: {}",
            printable(reason)
        )?;
    }
    let mut parts = Vec::new();
    if let Some(suite) = &report.suite {
        super::suite::write(out, suite, notes)?;
        parts.push(count(suite.files, "file"));
    }
    parts.push(count(report.exchanges, "exchange"));
    parts.push(format!(
        "{} checked against a schema",
        report.coverage.checked
    ));
    for &severity in Severity::ALL.iter().rev().filter(|&&s| report.count(s) > 0) {
        let style = severity_style(severity);
        let hint = if severity == Severity::Note && !notes {
            " (see --notes)"
        } else {
            ""
        };
        parts.push(format!(
            "{style}{}{style:#}{hint}",
            count(report.count(severity), severity.name())
        ));
    }
    if report.findings.is_empty() {
        let has_gap = traffic.notices().iter().any(|notice| notice.gap.is_some());
        parts.push(match has_gap || report.has_unseen_provider {
            true => "nothing found in the part of the run that was seen".into(),
            false => "no findings".into(),
        });
    }
    writeln!(out, "tfwire: {}.", parts.join(", "))
}

fn severity_style(severity: Severity) -> Style {
    listing::style(Tone::Finding(severity))
}
