//! Findings as SARIF 2.1.0, for code scanning.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::rules;

pub(super) const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// A finding with no place in the configuration points at `recording`.
pub fn write(
    out: &mut impl Write,
    report: &Report,
    recording: &str,
    omissions: &[&str],
    notes: bool,
) -> io::Result<()> {
    let rules = rules::ALL.iter().map(|rule| {
        json!({
            "id": rule.name,
            "shortDescription": {"text": format!("Fires when {}.", rule.summary)},
            "fullDescription": {"text": rule.detail},
            "help": {"text": rule.next_step},
        })
    });
    let listed = report
        .findings
        .iter()
        .filter(|f| notes || f.severity > Severity::Note);
    let notifications =
        (omissions.iter()).map(|line| json!({"level": "warning", "message": message(line)}));
    let document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "tfwire", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": Vec::from_iter(notifications)}],
            "results": Vec::from_iter(listed.map(|finding| result(finding, recording))),
            "properties": {"exchanges": report.exchanges, "checked": report.coverage.checked},
        }],
    });
    writeln!(out, "{document:#}")
}

fn result(finding: &Finding, recording: &str) -> Value {
    let recording = finding.files.first().map_or(recording, String::as_str);
    let (file, line) = finding
        .set_at
        .as_ref()
        .or(finding.location.as_ref())
        .map_or((recording, 1), |location| match &location.in_repository {
            Some((file, line)) => (file, *line),
            None => (&location.file, location.line),
        });
    let uri = utf8_percent_encode(&file.replace('\\', "/"), ESCAPED_IN_PATH).to_string();
    let uri = if uri.starts_with('/') {
        format!("file://{uri}")
    } else {
        uri
    };
    let mut location = json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}});
    if let Some(resource) = finding.labels().next() {
        location["logicalLocations"] =
            json!([{"fullyQualifiedName": resource, "kind": "resource"}]);
    }
    let trail = finding
        .trail
        .iter()
        .map(|entry| format!("{} {}", entry.heading(), entry.text));
    let lines: Vec<_> = [finding.message.clone()]
        .into_iter()
        .chain(trail)
        .chain(finding.notes.clone())
        .collect();
    json!({
        "ruleId": finding.rule,
        "ruleIndex": rules::rank(finding.rule),
        "level": finding.severity,
        "message": message(&lines.join("\n")),
        "locations": [location],
        "properties": {"blame": finding.blame, "exchanges": finding.exchanges, "pointer": finding.pointer, "attribute": finding.attribute},
    })
}

/// In a message, `[text](target)` is a link and `{0}` a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace("](", "] (");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}
