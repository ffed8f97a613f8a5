use super::Explanation;
use crate::correlate::case::{self, attribute_name};
use crate::correlate::fact::Fact;
use crate::correlate::journey::Journey;
use crate::correlate::problem::{Kind, Source};
use crate::correlate::references::{Reference, spoken_of};
use crate::correlate::story::Story;
use crate::correlate::triage::Incident;
use crate::correlate::value;
use crate::exchange::Side;
use crate::finding::{Blame, Finding, Mark, Place, Rule, Severity};

pub const EXPLANATION: Explanation = Explanation {
    summary: "a call failed and it mattered, also inside a 200 or at the end of polling",
    detail: "\
The vendor's code and message are pulled out of the answer. For a refused call, the finding says \
whether the configured values were sent faithfully, which fields the message speaks of, and which \
earlier exchanges described the things that the call refers to.

It is an error if the provider did not get past it, and a warning if that cannot be told. Probes for \
things that may not exist, polling until something is gone, and calls that were retried with success are \
notes. So is a refusal that another finding explains. The blame is the API's for a server error, and \
otherwise unknown.",
    example: "\
POST /instances was refused: 400 MLS.10002: The MRS cluster version is not supported!
`mrsCluster.id` refers to what #1 described, with \"clusterVersion\": \"MRS 3.1.0\".",
    next_step: "Read the message beside the fields that it speaks of. `tfwire show ID` prints the whole exchange.",
};

/// `call` names the exchange, such as `POST /clusters`.
pub fn judge(incident: &Incident, call: &str) -> Finding {
    let problem = incident.problem;
    let message = match problem.source {
        Source::Outcome => format!("{call} reports a failure: {problem}"),
        Source::Body => format!("{call} failed inside a successful response: {problem}"),
        _ if !incident.matters() => format!("{call} got {problem}"),
        _ if problem.kind == Kind::Server => format!("{call} failed: {problem}"),
        _ => format!("{call} was refused: {problem}"),
    };
    let blame = if problem.kind == Kind::Server {
        Blame::Api
    } else {
        Blame::Unknown
    };
    incident.finding(Rule::ApiError, blame, message)
}

/// A refusal that another finding explains is only its symptom, and becomes a note.
pub fn fold_into(cause: &mut Finding, symptom: &mut Finding, failure: &Fact) {
    symptom.blame = cause.blame;
    if let Some(problem) = failure
        .problem
        .as_ref()
        .filter(|problem| matches!(problem.source, Source::Status(_)))
    {
        cause.notes.extend(
            cause
                .trail
                .is_empty()
                .then(|| format!("The API answered {problem}")),
        );
        symptom.severity = Severity::Note;
        symptom.notes = vec![format!("The {} finding explains it.", cause.rule)];
    }
}

/// Adds what the refused request, the configuration and earlier exchanges say.
pub fn explain(
    finding: &mut Finding,
    story: &Story,
    journeys: &[Journey],
    references: &[Reference],
) {
    let configured = || {
        journeys.iter().filter(|j| {
            j.attribute
                .is_some_and(|a| a.configured && a.wanted.is_some_and(|w| !w.is_blank()))
        })
    };
    let is_mentioned = |journey: &Journey| {
        let wanted = journey
            .attribute
            .and_then(|attribute| attribute.wanted?.only())
            .filter(|wanted| value::is_distinctive(wanted));
        wanted.is_some_and(|wanted| {
            story
                .writes
                .iter()
                .any(|write| write.mention(wanted).is_some())
        })
    };
    let unseen = configured().filter(|journey| {
        journey
            .sent
            .map_or_else(|| !is_mentioned(journey), |sent| !sent.agrees)
    });
    let unseen: Vec<_> = unseen
        .filter_map(|journey| Some(format!("`{}`", attribute_name(&journey.attribute?))))
        .take(6)
        .collect();
    let is_create = story
        .change()
        .is_some_and(|change| change.prior.is_absent());
    match (configured().count(), &unseen[..]) {
        _ if !story.whole || story.writes.is_empty() => {}
        (0, _) => {}
        (_, []) => finding
            .notes
            .push("Every configured value was sent as configured.".into()),
        (_, unseen) if is_create => finding.notes.push(format!(
            "Not seen in the request as configured: {}.",
            unseen.join(", ")
        )),
        _ => {}
    }
    if let Some((refused, problem)) = story.refusal() {
        let is_sensitive = |field| {
            journeys.iter().any(|j| {
                j.sent.is_some_and(|s| std::ptr::eq(s.field, field))
                    && j.attribute.is_some_and(|a| a.sensitive)
            })
        };
        let named = spoken_of(&refused.fields, problem).into_iter();
        let named: Vec<_> = named
            .map(|field| {
                format!(
                    "\"{}\": {}",
                    field.name.text,
                    case::show(field, is_sensitive(field))
                )
            })
            .collect();
        finding.notes.extend((!named.is_empty()).then(|| {
            format!(
                "The message may speak of the request's {}.",
                named.join(", ")
            )
        }));
    }
    for Reference {
        name,
        exchange,
        label,
        fields,
    } in references
    {
        let shown: Vec<_> = fields
            .iter()
            .map(|(_, name, value)| format!("\"{name}\": {value}"))
            .collect();
        let with = if shown.is_empty() {
            String::new()
        } else {
            format!(", with {}", shown.join(", "))
        };
        finding.notes.push(format!(
            "`{name}` refers to what {exchange} ({label}) described{with}."
        ));
        finding.exchanges.push(*exchange);
        finding
            .marks
            .extend(fields.iter().map(|(pointer, ..)| Mark {
                exchange: *exchange,
                place: Place::Body(Side::Response, pointer.clone()),
                label: "the error may speak of this".into(),
            }));
    }
}
