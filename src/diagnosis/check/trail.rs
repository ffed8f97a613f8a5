//! Findings with their evidence: a value's trail through the four steps, or a failure's place.

use super::definition::Definition;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::failures::triage::{Incident, Verdict};
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Severity, Step, TrailEntry};
use crate::diagnosis::links::Sighting;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::symptom::difference;
use crate::model::exchange::Side;
use crate::model::resource::Diagnostic;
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
        let seen = value.trace.sent.or(value
            .trace
            .returned
            .filter(|_| self.step != Step::Sent || value.is_review()));
        let pointer = match (seen, marks.first().map(|mark| &mark.place)) {
            (Some(seen), _) => seen
                .field
                .pointer()
                .filter(|_| seen.field.is_in_body())
                .map(str::to_owned),
            (None, Some(Place::Body(_, at))) => Some(at.clone()),
            _ => None,
        };
        let (attribute, symptom) = (value.attribute(), value.symptom());
        let call = value.of.call;
        let plan = call
            .filter(|_| value.is_review())
            .or_else(|| value.of.run.timeline.calls.get(call?.next_plan?));
        let forces =
            |attribute: Attribute| Some(plan?.change.is_replaced_over(attribute.field.pointer()?));
        let is_inconsistent =
            value.is_applied() && symptom.is_some() && call.is_some_and(|call| call.change.strict);
        let outlook = match symptom {
            Some(symptom) if symptom.is_planned_again => {
                Some("The plan after the apply shows this change again.")
            }
            Some(symptom)
                if value.is_applied()
                    && !is_inconsistent
                    && (symptom.is_confirmed || value.kept() == Some(false)) =>
            {
                Some("The next plan will show this change again.")
            }
            _ => None,
        };
        Finding {
            attribute: attribute.map(|attribute| attribute.path(None)),
            exchanges: trail.iter().filter_map(|entry| entry.exchange).collect(),
            forces_replacement: attribute.filter(|_| symptom.is_some()).and_then(forces),
            terraform_error: is_inconsistent.then(|| format!("Provider produced inconsistent result after apply: unexpected new value for {}", value.name())),
            notes: outlook.into_iter().map(str::to_owned).collect(),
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
        let severity = match incident.verdict {
            Verdict::Fatal | Verdict::Swallowed => Severity::Error,
            Verdict::Doubtful => Severity::Warning,
            Verdict::Recovered | Verdict::Expected => Severity::Note,
        };
        let origin = evidence
            .call
            .map_or(fingerprint((digest.route, digest.subject)), |call| {
                call.block()
            });
        Finding {
            exchanges: vec![digest.id],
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
            ..self.finding(Severity::Error, blame, message)
        }
        .with_note("The API was never asked.".to_owned())
    }

    /// The main one first.
    fn marks(&self, value: &ValueEvidence) -> Vec<Mark> {
        let trace = value.trace;
        let sent = match trace.sent {
            Some(sent) => mark(sent, self.name.replace('-', " ")),
            None if self.step != Step::Sent || value.is_review() => None,
            None => trace
                .likeliest_write(value.of.traffic, value.of.traces)
                .zip(value.attribute())
                .map(|(write, attribute)| Mark {
                    exchange: write.digest.id,
                    place: Place::Body(
                        Side::Request,
                        place_in(
                            write,
                            trace.returned.map_or(attribute.field, |seen| seen.field),
                        ),
                    ),
                    label: format!("`{}` is not sent", value.name()),
                }),
        };
        let returned = trace
            .returned
            .and_then(|seen| mark(seen, "as the API has it".into()));
        let marks = if self.step == Step::Sent {
            [sent, returned]
        } else {
            [returned, sent]
        };
        marks.into_iter().flatten().collect()
    }
}

/// `/rule/0/port` as `rule.0.port`.
pub fn dotted(at: &str) -> String {
    pointer::segments(at).collect::<Vec<_>>().join(".")
}

fn trail_of_apply(value: &ValueEvidence, broken: Step) -> Vec<TrailEntry> {
    let (trace, evidence) = (value.trace, value.of);
    let sensitive = trace.is_sensitive();
    let mut trail = Vec::from_iter(configured(value));
    let is_overwritten = |earlier: &Sighting| {
        !trace.is_configured()
            && trace.sent.is_some_and(|sent| sent.field.is_zero())
            && !earlier.field.is_zero()
    };
    trail.extend(
        trace
            .earlier
            .filter(is_overwritten)
            .map(|seen| seen.entry(Step::Returned, sensitive)),
    );
    if trace.sent.is_some() || broken == Step::Sent {
        trail.extend(trace.sent_entry(evidence.traffic, evidence.traces));
    }
    let refusal = evidence.refusal().filter(|(write, _)| {
        trace
            .sent
            .is_none_or(|sent| sent.message.digest.id == write.digest.id)
    });
    trail.extend(match (trace.omitted_by, trace.returned, refusal) {
        (.., Some((write, problem))) if trace.sent.is_some() || trace.returned.is_none() => Some(
            TrailEntry::new(Step::Returned, Some(write.digest.id), problem.to_string()),
        ),
        (Some(read), ..) => Some(answer(read, "(not in the response)")),
        (_, returned, _) => returned.map(|seen| seen.entry(Step::Returned, sensitive)),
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
    trail.extend(value.applied_before().and_then(|applied| applied.request));
    let own_read = || {
        value
            .of
            .traffic
            .reads
            .iter()
            .rfind(|read| read.is_identified && read.whole)
    };
    trail.extend(match value.trace.returned {
        Some(seen) => Some(seen.entry(Step::Returned, attribute.sensitive)),
        None => own_read().map(|read| answer(read, "(no field of that name or value)")),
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
        (true, Some(wanted), _) => format!("= {}", value.show(wanted)),
        (true, None, _) => "= (known after apply)".to_owned(),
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
}

/// Where the wanted and the stored value part, if they are YAML or too long to be shown whole.
pub fn differing_key(value: &ValueEvidence) -> Option<String> {
    let attribute = value.attribute()?;
    let [wanted, stored] =
        [attribute.wanted, attribute.stored].map(|field| field?.only()?.as_str());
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

/// Where in a request a field that is missing would have stood.
fn place_in(write: &Message, field: &Field) -> String {
    let parent_of = |field: &Field| field.parents.last().map(|parent| parent.key);
    let sibling = write
        .fields
        .iter()
        .find(|other| other.is_in_body() && parent_of(other) == parent_of(field));
    let beside_sibling = sibling
        .and_then(Field::pointer)
        .and_then(|at| Some(pointer::split_last(at)?.0));
    let empty_parent = write
        .fields
        .iter()
        .find(|other| Some(other.name.key) == parent_of(field));
    let home = beside_sibling.or(empty_parent.and_then(Field::pointer));
    pointer::child(home.unwrap_or_default(), &field.name.text)
}

fn mark(seen: Sighting, label: String) -> Option<Mark> {
    let place = match seen.field.is_in_body() {
        true => Place::Body(seen.message.side, seen.field.pointer()?.to_owned()),
        false => Place::Parameter(seen.field.name.text.clone()),
    };
    Some(Mark {
        exchange: seen.message.digest.id,
        place,
        label,
    })
}
