//! Findings as Markdown. Captured text stands only in code blocks, where it cannot become markup.

use std::io::{self, Write};

use super::text;
use crate::check::Report;
use crate::finding::{Finding, Severity};
use crate::traffic::Traffic;

pub fn write(
    out: &mut impl Write,
    report: &Report,
    traffic: &dyn Traffic,
    notes: bool,
) -> io::Result<()> {
    writeln!(out, "## tfwire findings\n")?;
    for listed in report
        .findings
        .iter()
        .filter(|f| notes || f.severity > Severity::Note)
    {
        writeln!(out, "{}", finding(listed, traffic))?;
    }
    write!(
        out,
        "{}",
        code(&plain(|out| text::summary(out, report, traffic, notes)))
    )
}

pub fn finding(finding: &Finding, traffic: &dyn Traffic) -> String {
    let shown = code(&plain(|out| {
        text::finding(out, finding, &|id| traffic.exchange(id))
    }));
    format!(
        "### {}: `{}` (blame: {})\n\n{shown}",
        finding.severity, finding.rule, finding.blame
    )
}

/// What a writer of styled text writes, without the styles.
pub fn plain(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut styled = Vec::new();
    let _ = write(&mut styled);
    anstream::adapter::strip_str(&String::from_utf8_lossy(&styled)).to_string()
}

/// A code block whose fence is longer than any in the text.
pub fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}
