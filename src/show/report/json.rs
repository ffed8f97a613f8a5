//! Findings for scripts.

use std::io::{self, Write};

use serde_json::json;

use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;

pub fn write(out: &mut impl Write, report: &Report, omissions: &[&str]) -> io::Result<()> {
    let unchecked = report.coverage.unchecked.iter();
    let unchecked: Vec<_> = unchecked
        .map(|(reason, count)| json!({"reason": reason, "exchanges": count}))
        .collect();
    let mut document = json!({
        "version": 1,
        "summary": {
            "exchanges": report.exchanges,
            "checked": report.coverage.checked,
            "errors": report.count(Severity::Error),
            "warnings": report.count(Severity::Warning),
            "notes": report.count(Severity::Note),
        },
        "unchecked": unchecked,
        "remarks": report.coverage.remarks,
        "omissions": omissions,
        "removals": report.removals,
    "findings": report.findings,
    });
    if let Some(suite) = &report.suite {
        document["suite"] = json!(suite);
    }
    writeln!(out, "{document:#}")
}
