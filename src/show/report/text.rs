//! Findings as a compiler would print them. Styles are written always; `anstream` removes them.

use std::io::{self, Write};

use anstyle::Style;

use super::listing;
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::exchange::{Exchange, ExchangeId};
use crate::model::traffic::Traffic;
use crate::show::document::text::{count, printable};
use crate::show::document::{self, Tone};

/// The findings, the run's notices and the summary. Notes are only counted unless `notes`.
pub fn write(
    out: &mut impl Write,
    report: &Report,
    traffic: &dyn Traffic,
    notes: bool,
) -> io::Result<()> {
    for listed in report
        .findings
        .iter()
        .filter(|f| notes || f.severity > Severity::Note)
    {
        finding(out, listed, &|id| traffic.exchange(id))?;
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
    for (reason, exchanges) in &report.coverage.unchecked {
        writeln!(
            out,
            "tfwire: {exchanges} not checked against a schema: {}",
            printable(reason)
        )?;
    }
    let mut parts = vec![count(report.exchanges, "exchange")];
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
