//! Findings as Markdown. Captured text stands only in code, where it cannot become markup.

use std::collections::HashSet;
use std::io::{self, Write};

use super::text;
use crate::diagnosis::finding::{Finding, Severity, Verdict};
use crate::show::document::{self, CheckedRun, Document, summary, table};

/// What GitHub shows of a code block without scrolling.
const WIDTH: usize = 100;
const MAX_TABLE_ROWS: usize = 20;
const MAX_SUMMARY_ROWS: usize = 30;

pub fn write(out: &mut impl Write, run: CheckedRun, notes: bool) -> io::Result<()> {
    let findings = run.report.findings.iter();
    let listed: Vec<_> = findings
        .filter(|f| notes || f.severity > Severity::Note)
        .collect();
    write!(out, "{}", opening(&listed, run))?;
    let mut tabled = HashSet::new();
    for (number, listed) in (1..).zip(listed) {
        writeln!(out, "{}", finding(number, listed, run, &mut tabled))?;
    }
    let checked = plain(|out| text::summary(out, run.report, run.traffic, notes));
    write!(out, "{}", folded("What was checked", &code(&checked)))
}

/// The title and the summary.
pub fn opening(findings: &[&Finding], run: CheckedRun) -> String {
    let headline = summary::headline(findings, run);
    let mut opening = format!("# tfwire: {headline}\n\n{}\n\n", summary::extent(run));
    let omissions = summary::omissions(run.report, run.traffic);
    if !omissions.is_empty() {
        let lines = Vec::from_iter(omissions.into_iter().map(document::text::printable));
        opening += &format!(
            "Not all of the run was seen:\n\n{}\n",
            code(&lines.join("\n"))
        );
    }
    if findings.len() > 1 {
        opening += "| | Finding | Resource | Blame |\n|---|---|---|---|\n";
        for (number, finding) in (1..).zip(findings.iter().take(MAX_SUMMARY_ROWS)) {
            let Verdict {
                severity,
                rule,
                blame,
            } = ***finding;
            let resource = finding.labels().next().map(|label| inline_code(&label));
            let resource = resource.unwrap_or_default().replace('|', "\\|");
            opening += &format!("| {number} | {severity} `{rule}` | {resource} | {blame} |\n");
        }
        if let Some(more @ 1..) = findings.len().checked_sub(MAX_SUMMARY_ROWS) {
            opening += &format!("| | and {more} more | | |\n");
        }
        opening += "\n";
    }
    opening
}

/// With its resource's table, unless `tabled` has that resource.
pub fn finding(
    number: usize,
    finding: &Finding,
    run: CheckedRun,
    tabled: &mut HashSet<String>,
) -> String {
    let label = finding.labels().next();

    let place = label
        .as_ref()
        .map(|label| format!(" in {}", inline_code(label)));
    let shown = document::finding(finding, &|id| run.traffic.exchange(id));
    let mut section = format!(
        "## {number}. `{}`{}\n\n{}",
        finding.rule,
        place.unwrap_or_default(),
        code(&unfolded_text(&shown))
    );
    let activity = label.filter(|label| tabled.insert(label.clone()));
    let activity = activity.and_then(|label| run.overview.resource(&label));
    let rows = activity.map_or_else(Vec::new, |activity| table::rows(activity, run.report));
    if !rows.is_empty() {
        let shown = &rows[..rows.len().min(MAX_TABLE_ROWS)];
        let mut text = unfolded_text(&table::document(shown, WIDTH));
        if rows.len() > shown.len() {
            text += &format!("and {} more\n", rows.len() - shown.len());
        }
        section += &format!("\n{}", code(&text));
    }
    section
}

fn unfolded_text(document: &Document) -> String {
    let lines = document.unfolded_lines();
    lines
        .map(|number| document.plain_line(number) + "\n")
        .collect()
}

/// `title` is not captured text.
pub fn folded(title: &str, content: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{content}\n</details>\n")
}

/// What a writer of styled text writes, without the styles.
pub fn plain(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut styled = Vec::new();
    let _ = write(&mut styled);
    anstream::adapter::strip_str(&String::from_utf8_lossy(&styled)).to_string()
}

/// A code block whose fence is longer than any in the text.
pub fn code(text: &str) -> String {
    let fence = "`".repeat(most_backticks(text).max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

pub fn inline_code(text: &str) -> String {
    let text = document::text::keep_start(text, 2 * WIDTH);
    match most_backticks(&text) {
        0 => format!("`{text}`"),
        most => format!("{0} {text} {0}", "`".repeat(most + 1)),
    }
}

fn most_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
