//! Turns failed calls into findings, one for each cause.

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::check::rules::{api_error, connection_failed, read_after_write, throttled};
use crate::correlate::problem::{Kind, Source};
use crate::correlate::triage::Incident;
use crate::correlate::{Token, token};
use crate::exchange::ExchangeId;
use crate::finding::{Blame, Finding, Rule};
use crate::traffic::Traffic;

const MAX_EXCHANGES: usize = 50;
const MAX_RESOURCES: usize = 8;

#[derive(Default)]
pub struct Incidents(IndexMap<Token, Cause>);

struct Cause {
    finding: Finding,
    times: usize,
    /// Further resources that it struck.
    others: Vec<String>,
}

impl Incidents {
    /// `explained` has, for some exchanges, the notes, marks and blame that their story adds.
    pub fn add(
        &mut self,
        incidents: &[Incident],
        resource: Option<&String>,
        explained: &mut HashMap<ExchangeId, Finding>,
        traffic: &dyn Traffic,
    ) {
        // The last attempt is the one that the story is about.
        for incident in incidents.iter().rev() {
            let cause = self.0.entry(identity(incident)).or_insert_with(|| {
                let mut finding = judge(incident, traffic);
                finding.resource = resource.cloned();
                if let Some(context) = explained
                    .remove(&incident.fact.id)
                    .filter(|_| finding.rule == Rule::ApiError)
                {
                    finding.severity = finding.severity.min(context.severity);
                    finding.notes.extend(context.notes);
                    finding.marks.extend(context.marks);
                    finding.exchanges.extend(context.exchanges);
                    if context.blame != Blame::Unknown {
                        finding.blame = context.blame;
                    }
                }
                Cause {
                    finding,
                    times: 0,
                    others: Vec::new(),
                }
            });
            cause.times += 1;
            cause
                .finding
                .exchanges
                .extend((cause.times <= MAX_EXCHANGES).then_some(incident.fact.id));
            let is_new = |label: &&String| {
                cause.finding.resource.as_ref() != Some(label) && !cause.others.contains(label)
            };
            let other = resource
                .filter(is_new)
                .filter(|_| cause.others.len() < MAX_RESOURCES)
                .cloned();
            cause.others.extend(other);
        }
    }

    pub fn finish(self) -> impl Iterator<Item = Finding> {
        self.0.into_values().map(
            |Cause {
                 mut finding,
                 times,
                 others,
             }| {
                let also = if others.is_empty() {
                    String::new()
                } else {
                    format!(", also for {}", others.join(", "))
                };
                finding
                    .notes
                    .extend((times > 1).then(|| format!("It happened {times} times{also}.")));
                finding
            },
        )
    }
}

/// The same for failures with one cause.
fn identity(incident: &Incident) -> Token {
    let (fact, problem) = (incident.fact, incident.problem);
    let is_hosts =
        problem.kind == Kind::Throttled || matches!(problem.source, Source::Connection(_));
    let call = (incident.matters() && !is_hosts).then_some((fact.route, fact.subject));
    // Sizes and times aside, the message tells a reset from a stall.
    let symptom = matches!(problem.source, Source::Connection(_)).then(|| {
        let words = problem.message.split(' ');
        Vec::from_iter(words.filter(|word| !word.contains(char::is_numeric)))
    });
    token((
        symptom,
        fact.host,
        problem.source,
        &problem.code,
        incident.verdict,
        incident.created_by.is_some(),
        call,
    ))
}

fn judge(incident: &Incident, traffic: &dyn Traffic) -> Finding {
    let name = |id| {
        traffic
            .summary(id)
            .map(|summary| summary.label())
            .unwrap_or_default()
    };
    let call = name(incident.fact.id);
    match (incident.problem.source, incident.created_by) {
        (Source::Connection(_), _) => {
            let host = traffic
                .summary(incident.fact.id)
                .map_or("", |summary| summary.url.authority());
            connection_failed::judge(incident, &call, host)
        }
        (_, Some(create)) => read_after_write::judge(incident, &name(create.id), &call),
        _ if incident.problem.kind == Kind::Throttled => throttled::judge(incident, &call),
        _ => api_error::judge(incident, &call),
    }
}
