//! Findings in full, and what the checks covered.

use super::{Document, Tone, text};
use crate::check::Report;
use crate::event::Notice;
use crate::finding::Finding;

const NAME_WIDTH: usize = 14;

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Document {
    let mut document = Document::default();
    findings
        .into_iter()
        .for_each(|finding| add(&mut document, finding));
    if document.lines.is_empty() {
        document.paragraph(Tone::Faint, "No finding cites this exchange.");
    }
    document
}

pub(super) fn add(document: &mut Document, finding: &Finding) {
    let (severity, rule) = (finding.severity, finding.rule);
    document
        .gap()
        .line(0)
        .mark(severity)
        .add(Tone::Finding(severity), format!("{severity}[{rule}]"));
    document.add(Tone::Strong, format!(": {}", finding.message));
    if let Some(origin) = finding.origin() {
        document
            .entry("resource", NAME_WIDTH)
            .add(Tone::Accent, origin);
    }
    for entry in &finding.trail {
        document
            .entry(&entry.heading(), NAME_WIDTH)
            .add(Tone::Plain, &entry.text);
    }
    if finding.trail.is_empty() && !finding.exchanges.is_empty() {
        let ids: Vec<_> = finding.exchanges.iter().map(ToString::to_string).collect();
        document
            .entry("seen in", NAME_WIDTH)
            .add(Tone::Plain, ids.join(" "));
    }
    for note in &finding.notes {
        document.entry("note", NAME_WIDTH).add(Tone::Plain, note);
    }
    document
        .entry("blame", NAME_WIDTH)
        .add(Tone::Strong, finding.blame.name());
    document
        .entry("next", NAME_WIDTH)
        .add(Tone::Plain, finding.help.as_deref().unwrap_or_default());
}

pub fn coverage(report: &Report, notices: &[Notice]) -> Document {
    let mut document = Document::default();
    let exchanges = text::count(report.exchanges, "exchange");
    document.line(0).add(
        Tone::Strong,
        format!(
            "{exchanges}, {} checked against a schema",
            report.coverage.checked
        ),
    );
    for (reason, count) in &report.coverage.unchecked {
        document
            .line(2)
            .add(Tone::Plain, format!("{count} not checked: "))
            .hang()
            .add(Tone::Plain, reason);
    }
    document.gap().paragraph(Tone::Plain, &report.basis());
    for remark in notices
        .iter()
        .map(|notice| &notice.message)
        .chain(&report.coverage.remarks)
    {
        document.gap().paragraph(Tone::Caution, remark);
    }
    document
}
