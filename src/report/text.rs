//! Findings as a compiler would print them. Styles are written always; `anstream` removes them.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::excerpt;
use crate::check::Report;
use crate::document::text::{count, printable};
use crate::exchange::Side;
use crate::exchange::{Exchange, ExchangeId};
use crate::finding::{Finding, Mark, Place, Severity};
use crate::traffic::Traffic;

const BOLD: Style = Style::new().bold();
const FRAME: Style = AnsiColor::Blue.on_default().bold();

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

/// Loads an exchange that a finding marks.
type Load<'a> = &'a dyn Fn(ExchangeId) -> Option<Exchange>;

pub fn finding(out: &mut impl Write, finding: &Finding, load: Load) -> io::Result<()> {
    let style = severity_style(finding.severity);
    let (severity, rule, message) = (finding.severity, finding.rule, printable(&finding.message));
    writeln!(
        out,
        "{style}{severity}[{rule}]{style:#}{BOLD}: {message}{BOLD:#}"
    )?;
    if let Some(origin) = finding.origin() {
        writeln!(out, "  {FRAME}-->{FRAME:#} {}", printable(&origin))?;
    }
    for entry in &finding.trail {
        writeln!(out, "   {:<13} {}", entry.heading(), printable(&entry.text))?;
    }
    if let (true, Some(mark)) = (finding.trail.is_empty(), finding.marks.first()) {
        marked(out, mark, load, style)?;
    }
    for note in &finding.notes {
        writeln!(out, "   {FRAME}={FRAME:#} {}", printable(note))?;
    }
    let help = finding
        .help
        .as_deref()
        .map(|help| format!(" {}", printable(help)));
    writeln!(
        out,
        "   {FRAME}={FRAME:#} {BOLD}blame: {}{BOLD:#}.{}\n",
        finding.blame,
        help.unwrap_or_default()
    )
}

fn marked(out: &mut impl Write, mark: &Mark, load: Load, style: Style) -> io::Result<()> {
    let Some(exchange) = load(mark.exchange) else {
        return Ok(());
    };
    let request = &exchange.request;
    let side = if matches!(mark.place, Place::Body(Side::Response, _)) {
        "response"
    } else {
        "request"
    };
    let call = format!(
        "{} {}{}",
        request.method,
        request.url.host(),
        request.url.path()
    );
    writeln!(
        out,
        "  {FRAME}-->{FRAME:#} {} {} ({side})",
        mark.exchange,
        printable(&call)
    )?;
    let Some(excerpt) = excerpt::of(&exchange, &mark.place) else {
        return Ok(());
    };
    for (index, line) in excerpt.lines.iter().enumerate() {
        writeln!(out, "   {FRAME}|{FRAME:#} {line}")?;
        if index == excerpt.marked {
            let text = line.trim_start();
            let (indent, carets) = (
                " ".repeat(line.len() - text.len()),
                "^".repeat(text.width().clamp(1, 40)),
            );
            writeln!(
                out,
                "   {FRAME}|{FRAME:#} {indent}{style}{carets} {}{style:#}",
                printable(&mark.label)
            )?;
        }
    }
    Ok(())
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
        parts.push("no findings".into());
    }
    writeln!(out, "tfwire: {}.", parts.join(", "))
}

fn severity_style(severity: Severity) -> Style {
    super::listing::style(crate::document::Tone::Finding(severity))
}
