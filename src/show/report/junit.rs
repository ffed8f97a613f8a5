//! Findings as JUnit XML: a failed test for each finding that fails the check.

use std::io::{self, Write};

use super::markdown::plain;
use super::text;
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;
use crate::model::traffic::Traffic;
use crate::show::document::text::printable;

pub fn write(
    out: &mut impl Write,
    report: &Report,
    traffic: &dyn Traffic,
    threshold: Option<Severity>,
    notes: bool,
) -> io::Result<()> {
    let listed: Vec<_> = report
        .findings
        .iter()
        .filter(|f| notes || f.severity > Severity::Note)
        .collect();
    let fails = |severity| threshold.is_some_and(|least| severity >= least);
    let failures = listed
        .iter()
        .filter(|finding| fails(finding.severity))
        .count();
    let counts = format!(
        r#"name="tfwire" tests="{}" failures="{failures}" errors="0""#,
        listed.len() + 1
    );
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n<testsuite {counts} skipped=\"0\" time=\"0\">"
    )?;
    for finding in listed {
        let message = escape(&printable(&finding.message));
        let resource = finding.labels().next();
        let class = escape(&printable(resource.as_deref().unwrap_or("traffic")));
        let detail = escape(&plain(|out| {
            text::finding(out, finding, &|id| traffic.exchange(id))
        }));
        let body = match fails(finding.severity) {
            true => format!(
                r#"<failure type="{}" message="{message}">{detail}</failure>"#,
                finding.rule
            ),
            false => format!("<system-out>{detail}</system-out>"),
        };
        writeln!(
            out,
            r#"<testcase classname="{class}" name="{}: {message}" time="0">{body}</testcase>"#,
            finding.rule
        )?;
    }
    let summary = escape(&plain(|out| text::summary(out, report, traffic, notes)));
    writeln!(
        out,
        r#"<testcase classname="traffic" name="what was checked" time="0"><system-out>{summary}</system-out></testcase>"#
    )?;
    writeln!(out, "</testsuite>\n</testsuites>")
}

/// XML has no way to write U+FFFE and U+FFFF.
fn escape(text: &str) -> String {
    quick_xml::escape::escape(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
