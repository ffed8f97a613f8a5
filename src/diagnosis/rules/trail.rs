//! Findings with their evidence: a value's trail through the four steps, or a failure's place.

use super::definition::Definition;
use std::rc::Rc;

use crate::diagnosis::calls::problem::ProblemSource;
use crate::diagnosis::calls::triage::{Consequence, Incident};
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Severity, Step, TrailEntry};
use crate::diagnosis::links::attribute::dotted;
use crate::diagnosis::links::history::Past;
use crate::diagnosis::links::symptom::difference;
use crate::diagnosis::links::{Link, Trace};
use crate::model::exchange::{Side, Timestamp};
use crate::model::resource::{Diagnostic, PastOutcome};
use crate::wire::body::pointer;
use crate::wire::value::{Comparison, document, fingerprint, quote};

impl Definition {
    pub fn about_value(
        &self,
        value: &ValueEvidence,
        severity: Severity,
        blame: Blame,
        message: String,
    ) -> Finding {
        let trail = if value.is_review() {
            trail_of_review(value)
        } else {
            trail_of_apply(value, self.step)
        };
        let marks = self.marks(value);
        let returned = value
            .trace
            .returned
            .filter(|_| self.step != Step::Sent || value.is_review());
        let pointer = match (
            value.trace.sent.or(returned),
            marks.first().map(|mark| &mark.place),
        ) {
            (Some(link), _) => link
                .field
                .is_in_body()
                .then(|| link.field.pointer.to_string()),
            (None, Some(Place::Body(_, at))) => Some(at.clone()),
            _ => None,
        };
        let inconsistency = || {
            format!(
                "Provider produced inconsistent result after apply: unexpected new value for {}",
                value.name()
            )
        };
        Finding {
            attribute: value
                .attribute()
                .or_else(|| value.likely_attribute())
                .map(|attribute| attribute.path()),
            exchanges: trail.iter().filter_map(|entry| entry.exchange).collect(),
            forces_replacement: forces_replacement(value),
            value: value
                .attribute()
                .and_then(|own| own.written.or(own.wanted)?.items().first())
                .map(|own| crate::wire::value::text(own).into()),
            terraform_error: value.is_inconsistent().then(inconsistency),
            notes: outlook(value).into_iter().map(str::to_owned).collect(),
            broken: Some(self.step),
            pointer,
            trail,
            marks,
            ..self.finding(severity, blame, message)
        }
    }

    pub fn about_incident(
        &self,
        evidence: &Evidence,
        incident: &Incident,
        blame: Blame,
        message: String,
    ) -> Finding {
        let (digest, problem) = (incident.digest, incident.problem);
        let severity = match incident.consequence {
            Consequence::Swallowed if !has_lost_something(evidence, incident) => Severity::Note,
            Consequence::Fatal | Consequence::Swallowed => evidence.severity_of_failure(),
            Consequence::Doubtful => Severity::Warning,
            Consequence::Recovered | Consequence::Expected => Severity::Note,
        };
        let origin = evidence
            .call
            .map_or(fingerprint((digest.route, digest.subject)), |call| {
                call.block()
            });
        Finding {
            exchanges: vec![digest.id],
            broken: Some(Step::Returned),
            pointer: problem.pointer.clone(),
            marks: vec![Mark {
                exchange: digest.id,
                place: Place::Body(Side::Response, problem.pointer.clone().unwrap_or_default()),
                label: "the API's reason".into(),
            }],
            cause: Some(fingerprint((origin, problem.source, &problem.code))),
            ..self.finding(severity, blame, message)
        }
        .with_note((!incident.matters()).then(|| "The provider got past it.".to_owned()))
    }

    /// About an error that came before any request, with what the configuration has at the pointer.
    pub fn about_diagnostic(
        &self,
        evidence: &Evidence,
        error: &Diagnostic,
        at: Option<&str>,
        blame: Blame,
        message: String,
    ) -> Finding {
        let attribute = at.map(dotted);
        let configured = evidence.call.map(|call| &call.change.configured);
        let value =
            at.zip(configured)
                .and_then(|(at, configured)| match configured.value.pointer(at) {
                    _ if configured.is_unknown(at) => Some("(not known yet)".to_owned()),
                    _ if configured.is_sensitive(at) => Some("(sensitive)".to_owned()),
                    value => value.map(quote),
                });
        let entry = attribute.as_ref().zip(value).map(|(name, value)| {
            TrailEntry::new(Step::Configured, None, format!("{name} = {value}"))
        });
        Finding {
            attribute,
            trail: entry.into_iter().collect(),
            terraform_error: Some(error.on_one_line()),
            ..self.finding(evidence.severity_of_failure(), blame, message)
        }
        .with_note("The API was never asked.".to_owned())
    }

    /// The main one first.
    fn marks(&self, value: &ValueEvidence) -> Vec<Mark> {
        let trace = value.trace;
        let sent = match trace.sent {
            Some(sent) => Some(mark(sent, self.name.replace('-', " "))),
            None if self.step == Step::Sent && !value.is_review() => mark_of_absence(value),
            None => None,
        };
        let returned = trace
            .returned
            .map(|link| mark(link, "as the API has it".into()));
        let marks = if self.step == Step::Sent {
            [sent, returned]
        } else {
            [returned, sent]
        };
        marks.into_iter().flatten().collect()
    }
}

fn mark_of_absence(value: &ValueEvidence) -> Option<Mark> {
    let write = value.of.traffic.likeliest_write(value.trace.returned)?;
    let field = value
        .trace
        .returned
        .map_or(value.attribute()?.field, |link| link.field);
    Some(Mark {
        exchange: write.digest.id,
        place: Place::Body(Side::Request, place_in(write, field, value)),
        label: format!("`{}` is not sent", value.name()),
    })
}

/// Providers try calls that they can do without. One matters if it had a configured value, or was to remove something.
fn has_lost_something(evidence: &Evidence, incident: &Incident) -> bool {
    let is_lost = |value: ValueEvidence| {
        let was_in_it = value.trace.sent.is_some_and(|sent| {
            sent.message.digest.id == incident.digest.id && sent.field.is_in_body()
        });
        let is_there_anyway = value
            .trace
            .returned
            .is_some_and(|seen| seen.comparison.is_same());
        was_in_it
            && !is_there_anyway
            && value
                .attribute()
                .is_some_and(|attribute| attribute.configured && attribute.changes())
    };
    !matches!(incident.problem.source, ProblemSource::Status(_))
        || incident.digest.removes
        || evidence.values().any(is_lost)
}

fn forces_replacement(value: &ValueEvidence) -> Option<bool> {
    let (call, attribute) = (
        value.of.call?,
        value.attribute().filter(|own| own.symptom.is_some())?,
    );
    let plan = if value.is_review() {
        call
    } else {
        &value.of.run.timeline.calls[call.next_plan?]
    };
    Some(plan.change.is_replaced_over(&attribute.field.pointer))
}

fn outlook(value: &ValueEvidence) -> Option<&'static str> {
    let symptom = value.symptom()?;
    if symptom.is_planned_again {
        return Some("The plan after the apply shows this change again.");
    }
    let will_show =
        value.is_applied() && !value.is_inconsistent() && (symptom.is_confirmed || value.is_lost());
    will_show.then_some("The next plan will show this change again.")
}

fn trail_of_apply(value: &ValueEvidence, broken: Step) -> Vec<TrailEntry> {
    let (trace, evidence) = (value.trace, value.of);
    let mut trail = Vec::from_iter(configured(value));
    let is_overwritten = |earlier: &Link| {
        !trace.is_configured()
            && trace.sent.is_some_and(|sent| sent.field.is_zero())
            && !earlier.field.is_zero()
    };
    trail.extend(
        trace
            .earlier
            .filter(is_overwritten)
            .map(|seen| value.trace.entry(Step::Returned, seen)),
    );
    trail.extend(match trace.sent {
        Some(sent) => Some(value.trace.entry(Step::Sent, sent)),
        None if broken == Step::Sent => evidence
            .traffic
            .likeliest_write(trace.returned)
            .map(Message::entry_without_field),
        None => None,
    });
    let refusal = evidence.refusal().filter(|(write, _)| {
        trace
            .sent
            .is_none_or(|sent| sent.message.digest.id == write.digest.id)
    });
    trail.extend(match (trace.omitted_by, trace.returned, refusal) {
        (.., Some((write, problem))) if trace.sent.is_some() || trace.returned.is_none() => Some(
            TrailEntry::new(Step::Returned, Some(write.digest.id), problem.to_string())
                .quoting_answer(problem.pointer.as_deref()),
        ),
        (Some(read), ..) => Some(answer(read, "(not in the response)")),
        (_, returned, _) => returned.map(|seen| value.trace.entry(Step::Returned, seen)),
    });
    if let Some(attribute) = value
        .attribute()
        .filter(|a| a.symptom.is_some() || (broken == Step::Stored && a.has_state))
    {
        trail.push(TrailEntry::new(
            Step::Stored,
            None,
            format!("{} = {}", value.name(), value.show(attribute.stored)),
        ));
    }
    trail
}

fn trail_of_review(value: &ValueEvidence) -> Vec<TrailEntry> {
    let Some(attribute) = value.attribute() else {
        return Vec::new();
    };
    let mut trail = Vec::from_iter(configured(value));
    trail.extend(value.past().and_then(entry_of_past));
    trail.extend(match value.trace.returned {
        Some(seen) => Some(value.trace.entry(Step::Returned, seen)),
        None => value
            .of
            .own_read()
            .map(|read| answer(read, "(no field of that name or value)")),
    });
    let before = match difference(attribute.prior, attribute.stored) {
        Comparison::Same => String::new(),
        _ => format!("   (before the refresh: {})", value.show(attribute.prior)),
    };
    trail.push(TrailEntry::new(
        Step::Stored,
        None,
        format!(
            "{} = {}{before}",
            value.name(),
            value.show(attribute.stored)
        ),
    ));
    trail
}

fn entry_of_past(past: Past) -> Option<TrailEntry> {
    let what = match past.outcome {
        _ if past.request.is_some() => return past.request,
        PastOutcome::NotSent | PastOutcome::NotCleared | PastOutcome::FilledIn => {
            "(not in the request)"
        }
        PastOutcome::Contradicted => "(sent, and not returned so)",
        PastOutcome::Held => "(the API then had it as it is wanted)",
        _ => return None,
    };
    Some(TrailEntry::new(
        Step::Sent,
        None,
        format!(
            "in the apply of {}   {what}",
            Timestamp(past.time.0 / 1_000_000 * 1_000_000)
        ),
    ))
}

fn configured(value: &ValueEvidence) -> Option<TrailEntry> {
    let attribute = value.attribute()?;
    // A refresh alone does not know the configuration.
    if value.of.call?.change.configured.is_absent() && !value.is_applied() {
        return None;
    }
    let was = attribute
        .prior
        .filter(|prior| value.is_applied() && !prior.is_zero());
    let text = match (attribute.configured, attribute.wanted, was) {
        (true, _, _) if let Some(written) = attribute.written => {
            format!("= {}", value.show(written))
        }
        (true, Some(wanted), _) => format!("= {}", value.show(wanted)),
        (true, None, _) => "= (known after apply)".to_owned(),
        (false, Some(wanted), _) if value.is_inherited() => {
            format!("= {}   (from the provider block)", value.show(wanted))
        }
        (false, _, Some(prior)) => format!("is not set; it was {}", value.show(prior)),
        (false, Some(wanted), _) if !wanted.is_blank() => {
            format!("is not set; the plan has {}", value.show(wanted))
        }
        (false, ..) => "is not set".to_owned(),
    };
    Some(TrailEntry::new(
        Step::Configured,
        None,
        format!("{} {text}", value.name()),
    ))
}

/// A line for an exchange that reports a failure.
pub fn refusal(evidence: &Evidence, incident: &Incident) -> TrailEntry {
    let text = format!(
        "{}   {}",
        evidence.run.label(incident.digest.id),
        incident.problem
    );
    TrailEntry::new(Step::Returned, Some(incident.digest.id), text)
        .quoting_answer(incident.problem.pointer.as_deref())
}

/// Where the wanted and the stored value part, if they are YAML or too long to be shown whole.
pub fn differing_key(value: &ValueEvidence) -> Option<String> {
    let attribute = value.attribute()?;
    let [wanted, stored] = [attribute.wanted, attribute.stored].map(|field| field?.value.as_str());
    let (wanted, stored) = (wanted?, stored?);
    let show =
        |value: Option<&serde_json::Value>| value.map_or_else(|| "nothing".to_owned(), quote);
    if let (Some(a), Some(b)) = (document::parse(wanted), document::parse(stored)) {
        let difference = document::first_difference(&a, &b)?;
        let values = format!(
            ": {} is wanted, and {} is stored",
            show(difference.earlier),
            show(difference.later)
        );
        return Some(format!(
            "They first differ at `{}`{}.",
            difference.keys.join("."),
            if attribute.sensitive { "" } else { &values }
        ));
    }
    let mut lines = (1..).zip(wanted.lines().zip(stored.lines()));
    let (number, (a, b)) = lines
        .find(|(_, (a, b))| a != b)
        .filter(|_| !attribute.sensitive && wanted.contains('\n'))?;
    Some(format!(
        "They first differ in line {number}: {} is wanted, and {} is stored.",
        quote(&a.trim().into()),
        quote(&b.trim().into())
    ))
}

/// A line for an answer as a whole.
pub fn answer(message: &Message, remark: &str) -> TrailEntry {
    let text = format!("{}   {remark}", message.label);
    TrailEntry::new(
        Step::Returned,
        Some(message.digest.id),
        text.trim_end().to_owned(),
    )
}

/// Where in a request a field that is missing would have stood: beside the others of its block.
fn place_in(write: &Message, field: &Field, value: &ValueEvidence) -> String {
    let block_of = |trace: &Trace| {
        trace
            .attribute
            .map(|own| (own.field.home(), own.field.row.as_ref().map(Rc::as_ptr)))
    };
    let of_block =
        value.of.traces.iter().filter(|other| {
            field.parent_key().is_some() && block_of(other) == block_of(value.trace)
        });
    let in_write = of_block
        .filter_map(|other| other.sent)
        .filter(|link| link.message.digest.id == write.digest.id);
    let mut siblings = in_write.map(|link| link.field).chain(write.fields.iter());
    let sibling =
        siblings.find(|other| other.is_in_body() && other.parent_key() == field.parent_key());
    let empty_parent = write
        .fields
        .iter()
        .find(|other| Some(other.name().key()) == field.parent_key());
    let home = sibling.and_then(|own| Some(pointer::split_last(&own.pointer)?.0));
    pointer::child(
        home.or(empty_parent.map(|own| &*own.pointer))
            .unwrap_or_default(),
        &field.name().text,
    )
}

fn mark(link: Link, label: String) -> Mark {
    Mark {
        exchange: link.message.digest.id,
        place: link.place(),
        label,
    }
}
