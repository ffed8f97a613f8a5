//! The reports on many files as one. What it holds grows with the causes, and by a number for each file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::Serialize;

use super::{Acceptance, Report};
use crate::diagnosis::conformance::{Coverage, Usage, UsageReport, without_indexes};
use crate::diagnosis::finding::{Blame, Finding, Place, Severity, Step, TrailEntry, Verdict};
use crate::diagnosis::rules::{self, breach::Breach};
use crate::diagnosis::rules::{missing_field, misspelled_field};
use crate::model::exchange::Side;
use crate::model::traffic::Traffic;
use crate::wire::value::{Fingerprint, fingerprint};

/// Further reasons for not checking an exchange are counted together.
const NAMED_REASONS: usize = 3;
/// A breach that the API takes from so many files, and from most that send its field, is how it is really used.
const USUAL_FILES: usize = 3;

#[derive(Default)]
pub struct Suite {
    causes: HashMap<(Verdict, Fingerprint), Cause>,
    exchanges: usize,
    checked: usize,
    unchecked: BTreeMap<String, usize>,
    acceptable: BTreeSet<Acceptance>,
    usage: Usage,
    read: usize,
    /// The files that say of themselves that they lack something.
    partial: BTreeSet<usize>,
    unreadable: BTreeMap<usize, String>,
}

struct Cause {
    /// As the first file has it.
    finding: Finding,
    files: BTreeSet<usize>,
}

/// The serialised fields are a contract with scripts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SuiteReport {
    /// How many were checked.
    pub files: usize,
    /// Why each of the others could not be.
    pub unreadable: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<UsageReport>,
}

impl Suite {
    /// `file` is its number among the names that `report` is given.
    pub fn add(&mut self, file: usize, report: Report, usage: Usage, traffic: &dyn Traffic) {
        self.read += 1;
        self.exchanges += report.exchanges;
        self.checked += report.coverage.checked;
        self.acceptable.extend(report.acceptable);
        self.usage.merge(usage);
        self.partial.extend(
            (report.has_unseen_provider || traffic.notices().iter().any(|own| own.gap.is_some()))
                .then_some(file),
        );
        for (reason, count) in report.coverage.unchecked {
            // What follows is a path with the ids of one test.
            let reason = reason
                .split_once(" lacks ")
                .map_or(reason.clone(), |(start, _)| {
                    format!("{start} lacks their operations")
                });
            *self.unchecked.entry(reason).or_default() += count;
        }
        for finding in report.findings {
            let finding = self_contained(finding, traffic);
            let cause = self
                .causes
                .entry((finding.verdict, cause(&finding)))
                .or_insert_with(|| Cause {
                    finding: finding.clone(),
                    files: BTreeSet::new(),
                });
            if cause.files.first().is_some_and(|first| file < *first) {
                cause.finding = finding;
            }
            cause.files.insert(file);
        }
    }

    pub fn add_unreadable(&mut self, file: usize, why: String) {
        self.unreadable.insert(file, why);
    }

    pub fn report(self, names: &[String]) -> Report {
        let usage = self.usage.report();
        let mut findings = Vec::from_iter(
            self.causes
                .into_values()
                .map(|cause| cause.judged(&self.usage, names)),
        );
        findings.sort_by_cached_key(|(finding, likelihood)| {
            let is_sent_wrongly = finding.breach.is_some()
                && finding.blame != Blame::Api
                && finding.severity > Severity::Note;
            (
                !is_sent_wrongly,
                Reverse(*likelihood * usize::from(is_sent_wrongly)),
                Reverse(finding.severity),
                finding.files.len(),
                rules::rank(finding.rule),
                finding.files.first().cloned(),
                finding.message.clone(),
            )
        });
        let mut unchecked = Vec::from_iter(self.unchecked);
        unchecked.sort_by_key(|(_, count)| Reverse(*count));
        if unchecked.len() > NAMED_REASONS + 1 {
            let rest = unchecked
                .drain(NAMED_REASONS..)
                .map(|(_, count)| count)
                .sum();
            unchecked.push(("for other reasons".into(), rest));
        }
        let partial = self.partial.first().map(|first| {
            format!(
                "files that hold only a part of their run: {} (the first is {})",
                self.partial.len(),
                names[*first]
            )
        });
        Report {
            exchanges: self.exchanges,
            has_unseen_provider: partial.is_some() || !self.unreadable.is_empty(),
            coverage: Coverage {
                checked: self.checked,
                unchecked,
                remarks: Vec::from_iter(partial),
            },
            findings: findings.into_iter().map(|(finding, _)| finding).collect(),
            acceptable: self.acceptable,
            suite: Some(SuiteReport {
                files: self.read,
                unreadable: self.unreadable.into_values().collect(),
                coverage: (usage.called > 0).then_some(usage),
            }),
            ..Report::default()
        }
    }
}

impl Cause {
    /// With how likely it is a slip: for each request that has a breach of shape, the files that send its field rightly.
    fn judged(self, usage: &Usage, names: &[String]) -> (Finding, usize) {
        let (mut finding, count) = (self.finding, self.files.len());
        finding.files = self
            .files
            .into_iter()
            .map(|file| names[file].clone())
            .collect();
        let Some(breach) = finding.breach.clone().filter(|own| !own.is_departure) else {
            return (finding, 0);
        };
        let senders = usage.senders(&breach.operation, &breach.field);
        let is_absent =
            [missing_field::RULE.rule(), misspelled_field::RULE.rule()].contains(&finding.rule);
        let right = if is_absent {
            senders
        } else {
            senders.saturating_sub(count)
        };
        let is_usual = count >= USUAL_FILES
            && count > right
            && finding.severity == Severity::Warning
            && finding.resource.is_none();
        if is_usual {
            finding.verdict.severity = Severity::Note;
            finding.notes.push("The API takes it, and it is the rule in this suite, so the description is most likely behind.".into());
        } else if breach.is_of_shape && right > 0 {
            finding.notes.push(format!(
                "Other files send this field to {} as described: {right}.",
                breach.operation
            ));
        }
        let requests = count * finding.exchanges.len().max(1);
        (
            finding,
            usize::from(breach.is_of_shape) * (1 + 1000 * right / requests),
        )
    }
}

/// With a line for the exchange that it marks, since the file will not be at hand.
fn self_contained(mut finding: Finding, traffic: &dyn Traffic) -> Finding {
    if let (true, Some(mark)) = (finding.trail.is_empty(), finding.marks.first())
        && let Some(summary) = traffic.summary(mark.exchange)
    {
        let step = if matches!(mark.place, Place::Body(Side::Response, _)) {
            Step::Returned
        } else {
            Step::Sent
        };
        let status = summary
            .status
            .map(|status| format!("   {status}"))
            .unwrap_or_default();
        finding.trail.push(TrailEntry::new(
            step,
            Some(summary.id),
            summary.label() + &status,
        ));
    }
    finding
}

/// Each test has its own ids and names.
fn cause(finding: &Finding) -> Fingerprint {
    if let Some(breach) = &finding.breach {
        return breach.place;
    }
    let field = finding
        .attribute
        .clone()
        .or(finding.pointer.as_deref().map(Breach::dotted));
    let unquoted = finding.message.split('"').step_by(2);
    let words = unquoted
        .flat_map(|part| part.split([' ', '/']))
        .filter(|word| !word.contains(char::is_numeric) || word.len() <= 4);
    fingerprint((field.as_deref().map(without_indexes), Vec::from_iter(words)))
}
