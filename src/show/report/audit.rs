//! An audit's findings, questions and coverage.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{markdown, text};
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;
use crate::rerun::audit::{AuditOutcome, Conclusion, TypeCoverage};
use crate::show::document::text::{count, printable};

/// For the formats that `check` has too. The questions and the gaps are its remarks.
pub fn as_report(outcome: &AuditOutcome) -> Report {
    let mut report = Report::default();
    for conclusion in &outcome.findings {
        report.findings.push(conclusion.finding.clone());
        let accepted = conclusion.observations.iter().map(|own| {
            (
                own.rule().name(),
                Some(conclusion.type_name.clone()),
                own.attribute.clone(),
            )
        });
        report.acceptable.extend(accepted);
    }
    let questions = outcome
        .questions
        .iter()
        .map(|own| format!("question: {}: {}", subject(own), question(own)));
    report.coverage.remarks = questions.chain(gaps(outcome)).collect();
    report
}

pub fn text(out: &mut impl Write, outcome: &AuditOutcome, with_reasons: bool) -> io::Result<()> {
    for conclusion in &outcome.findings {
        text::finding(out, &conclusion.finding, &|_| None)?;
    }
    questions(out, outcome)?;
    coverage(out, outcome, with_reasons)
}

pub fn markdown(
    out: &mut impl Write,
    outcome: &AuditOutcome,
    with_reasons: bool,
) -> io::Result<()> {
    let code =
        |write: &dyn Fn(&mut Vec<u8>) -> io::Result<()>| markdown::code(&markdown::plain(write));
    writeln!(out, "# tfwire audit: {}\n", tally(outcome))?;
    for (
        number,
        Conclusion {
            finding, type_name, ..
        },
    ) in (1..).zip(&outcome.findings)
    {
        let shown = code(&|out| text::finding(out, finding, &|_| None));
        writeln!(
            out,
            "## {number}. `{}` in {}\n\n{shown}",
            finding.rule,
            markdown::inline_code(type_name)
        )?;
    }
    if !outcome.questions.is_empty() {
        writeln!(
            out,
            "## Questions\n\n{}",
            code(&|out| questions(out, outcome))
        )?;
    }
    write!(
        out,
        "{}",
        markdown::folded(
            "Coverage",
            &code(&|out| coverage(out, outcome, with_reasons))
        )
    )
}

pub fn json(out: &mut impl Write, outcome: &AuditOutcome) -> io::Result<()> {
    let described = |conclusion: &Conclusion, mut object: Value| {
        let probes = conclusion.observations.iter().map(|own| {
            let configurations = Vec::from_iter(own.steps.iter().map(|step| &step.configured));
            json!({"attribute": own.attribute, "configurations": configurations, "interference": own.interference})
        });
        object["type"] = json!(conclusion.type_name);
        object["attributes"] = json!(conclusion.attributes);
        object["probes"] = probes.collect();
        object
    };
    let of_severity = |severity| {
        outcome
            .findings
            .iter()
            .filter(|own| own.finding.severity == severity)
            .count()
    };
    let document = json!({
        "version": 1,
        "summary": {
            "types": outcome.coverage.len(),
            "calls": outcome.calls,
            "errors": of_severity(Severity::Error),
            "warnings": of_severity(Severity::Warning),
            "questions": outcome.questions.len(),
            "interrupted": outcome.is_interrupted,
        },
        "findings": Value::from_iter(outcome.findings.iter().map(|own| described(own, json!(own.finding)))),
        "questions": Value::from_iter(outcome.questions.iter().map(|own| described(own, json!({"text": own.question})))),
        "omissions": Vec::from_iter(gaps(outcome)),
        "coverage": outcome.coverage,
    });
    writeln!(out, "{document:#}")
}

fn question(conclusion: &Conclusion) -> &str {
    conclusion.question.as_deref().unwrap_or_default()
}

fn subject(conclusion: &Conclusion) -> String {
    match &conclusion.attributes[..] {
        [] => conclusion.type_name.clone(),
        attributes => format!("{} ({})", conclusion.type_name, attributes.join(", ")),
    }
}

fn questions(out: &mut impl Write, outcome: &AuditOutcome) -> io::Result<()> {
    for own in &outcome.questions {
        writeln!(
            out,
            "question: {}\n  --> {}\n",
            printable(question(own)),
            printable(&subject(own))
        )?;
    }
    Ok(())
}

fn recorded(outcome: &AuditOutcome) -> impl Iterator<Item = &TypeCoverage> {
    outcome.coverage.iter().filter(|own| own.objects > 0)
}

/// What was asked for and not done.
fn gaps(outcome: &AuditOutcome) -> impl Iterator<Item = String> {
    let skipped = recorded(outcome).filter_map(|own| {
        Some(format!(
            "{} was not audited: {}",
            own.type_name,
            own.skipped.as_ref()?
        ))
    });
    skipped.chain(outcome.failures.clone()).chain(
        outcome
            .is_interrupted
            .then(|| "the audit was interrupted.".to_owned()),
    )
}

fn coverage(out: &mut impl Write, outcome: &AuditOutcome, with_reasons: bool) -> io::Result<()> {
    let audited = Vec::from_iter(recorded(outcome).filter(|own| own.skipped.is_none()));
    let width = audited
        .iter()
        .map(|own| own.type_name.len())
        .max()
        .unwrap_or_default();
    if !audited.is_empty() {
        writeln!(out, "{:width$}  attributes  recorded  followed", "type")?;
    }
    for own in &audited {
        let (recorded, followed) = (own.recorded.len(), own.followed.len());
        let all = followed + own.unfollowed.len();
        writeln!(
            out,
            "{:width$}  {all:10}  {recorded:8}  {followed:8}",
            printable(&own.type_name)
        )?;
        if with_reasons {
            writeln!(out, "  recorded: {}", printable(&own.recorded.join(", ")))?;
            for lost in &own.unfollowed {
                writeln!(
                    out,
                    "  {}: {}",
                    printable(&lost.attribute),
                    printable(&lost.reason)
                )?;
            }
        }
    }
    for gap in gaps(outcome) {
        writeln!(out, "tfwire: {}", printable(&gap))?;
    }
    let validated = count(outcome.coverage.len(), "type");
    writeln!(
        out,
        "tfwire: {validated} validated, {} audited from recordings, {}.",
        audited.len(),
        tally(outcome)
    )
}

fn tally(outcome: &AuditOutcome) -> String {
    let findings = match outcome.findings.len() {
        0 if gaps(outcome).next().is_some() => {
            "nothing found in the part that was audited".to_owned()
        }
        0 => "no findings".to_owned(),
        number => count(number, "finding"),
    };
    match outcome.questions.len() {
        0 => findings,
        number => format!("{findings}, {}", count(number, "question")),
    }
}
