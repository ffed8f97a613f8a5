use super::definition::Definition;
use super::refusals;
use super::rejected_success::orphan_note;
use crate::diagnosis::calls::problem::{ProblemKind, ProblemSource};
use crate::diagnosis::calls::triage::{Consequence, Incident};
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::failures::contract::{self, ContractViolation};
use crate::diagnosis::failures::likeness;
use crate::diagnosis::finding::{Blame, Correction, Finding, Severity};
use crate::diagnosis::links::attribute::dotted;
use crate::diagnosis::vocabulary::MESSAGE_KEYS;
use crate::diagnosis::vocabulary::{CREDENTIALS, EXPLICIT_DENY};
use crate::model::exchange::ExchangeId;
use crate::wire::value::Fingerprint;
use crate::wire::value::{fingerprint, name};

pub const RULE: Definition = Definition {
    name: "api-error",
    summary: "a call failed and it mattered, also inside a 200 or at the end of polling",
    detail: "\
The vendor's code and message are pulled out of the answer, and the finding points at the attribute that \
they speak of. The configuration is to blame for a value that was sent as the resource or the provider block has it, for a name that is \
taken, and for credentials, permissions and quotas; the scope or action is named if the API names it. The \
provider is to blame for a field that it added, or offers though the server lacks it, for a body whose shape the API cannot decode, for a refusal that \
it swallowed, and where it breaks Terraform's contract: a refresh or a delete fails because the object is \
gone, an update needs a replacement, or an import's id is never used. The API is to blame for a job that \
failed, and for a server error whose message speaks of nothing in the request. It is an error if the provider did not get past it, and a \
warning if that cannot be told. Probes for things that may not exist, and polling until something is \
gone, are not reported. A server error that a retry got past is a note. An answer that looks successful \
counts too, if Terraform's error repeats its message.",
    example: "\
POST /instances was refused: 400 MLS.10002: The MRS cluster version is not supported!
`mrsCluster.id` refers to what #1 described, with \"clusterVersion\": \"MRS 3.1.0\".",
    next_step: "Read the message beside the fields that it speaks of. `tfwire show ID` prints the whole exchange.",
    of_incident: Some(detect),
    of_call: Some(detect_quoted),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence, incident: &Incident) -> Option<Finding> {
    let (problem, call) = (incident.problem, evidence.run.label(incident.digest.id));
    if !incident.matters() {
        return flaky(evidence, incident);
    }
    let message = match problem.source {
        ProblemSource::Outcome => format!("{call} reports a failure: {problem}"),
        ProblemSource::Body => format!("{call} failed inside a successful response: {problem}"),
        _ if problem.kind == ProblemKind::Server => format!("{call} failed: {problem}"),
        _ => format!("{call} was refused: {problem}"),
    };
    let is_about_account = refusals::is_about_caller(problem) || refusals::is_about_quota(problem);
    let subject = match contract::violation(evidence) {
        _ if is_about_account => None,
        Some(ContractViolation::ImpossibleUpdate(value)) => value,
        Some(ContractViolation::Unescaped(value)) => Some(value),
        Some(_) => None,
        // A server that fails may well speak of something that nobody asked for.
        None => evidence
            .subject_of(incident)
            .filter(|own| problem.kind != ProblemKind::Server || own.trace.is_configured()),
    };
    let extra_field = (subject.is_none() && problem.kind != ProblemKind::Conflict)
        .then(|| likeness::only_extra_field(evidence.run, incident.digest))
        .flatten();
    let (blame, help) = match refusals::blame(evidence, incident, subject) {
        // Nothing says who added the field that the API minds.
        (Blame::Config | Blame::Api, help) if extra_field.is_some() => (Blame::Unknown, help),
        blamed => blamed,
    };
    let mut finding = Finding {
        help,
        ..RULE.about_incident(evidence, incident, blame, message)
    };
    if let Some(subject) = subject {
        finding = with_reference(
            with_subject(finding, &subject, incident),
            &subject,
            incident,
        );
    } else if evidence
        .error()
        .is_some_and(|error| problem.is_quoted_in(&error))
    {
        finding.marks.clear();
    }
    if let Some((accepted, extra)) = extra_field {
        finding = with_extra_field(finding, accepted, extra);
    } else if is_about_account {
        finding.cause = Some(cause_of_denial(evidence, incident));
    }
    Some(finding.with_note(orphan_note(evidence)))
}

fn with_extra_field(mut finding: Finding, accepted: ExchangeId, extra: String) -> Finding {
    finding.exchanges.push(accepted);
    let note = format!(
        "The API took the same request in {accepted}, without `{}`.",
        dotted(&extra)
    );
    Finding {
        pointer: Some(extra),
        help: Some("If you did not change that value, the provider should leave it out.".into()),
        ..finding.with_note(note)
    }
}

/// Bad credentials and a blocked host are one cause for all calls, and a permission or a quota for all that need it.
fn cause_of_denial(evidence: &Evidence, incident: &Incident) -> Fingerprint {
    let (digest, problem) = (incident.digest, incident.problem);
    match &problem.permission {
        Some(permission) => fingerprint((permission, problem.says(EXPLICIT_DENY))),
        None if problem.says(CREDENTIALS) => fingerprint(evidence.call.map(|call| call.instance())),
        None if problem.source == ProblemSource::Status(401) || problem.is_page => {
            fingerprint(digest.host)
        }
        None => fingerprint((
            evidence
                .call
                .map_or(Err(digest.route), |call| Ok(&call.change.type_name)),
            &problem.code,
        )),
    }
}

/// A server error that a retry got past, or a refused write after which a test or a provider went on.
fn flaky(evidence: &Evidence, incident: &Incident) -> Option<Finding> {
    let (digest, problem) = (incident.digest, incident.problem);
    let (blame, cause) = match problem.kind {
        _ if incident.consequence != Consequence::Recovered => return None,
        ProblemKind::Server => (Blame::Api, digest.host),
        ProblemKind::Invalid | ProblemKind::Denied
            if (digest.is_tolerated || digest.is_of_test) && !digest.is_read() =>
        {
            (Blame::Unknown, digest.route)
        }
        _ => return None,
    };
    let message = format!("{} got {problem}", evidence.run.label(digest.id));
    Some(Finding {
        cause: Some(fingerprint((cause, problem.source))),
        ..RULE.about_incident(evidence, incident, blame, message)
    })
}

fn with_subject(refusal: Finding, subject: &ValueEvidence, incident: &Incident) -> Finding {
    let mut finding = RULE.about_value(
        subject,
        refusal.severity,
        refusal.blame,
        refusal.message.clone(),
    );
    let is_added = refusal.blame == Blame::Provider
        && incident.consequence != Consequence::Swallowed
        && !subject.trace.is_configured();
    // The message has the API's answer already.
    finding
        .trail
        .retain(|entry| entry.text != incident.problem.to_string());
    finding.exchanges.extend(refusal.exchanges);
    finding.marks.extend(refusal.marks);
    Finding {
        cause: Some(match subject.is_inherited() {
            true => fingerprint((subject.name(), subject.show_wanted())),
            false => fingerprint((refusal.cause, subject.name())),
        }),
        terraform_error: None,
        broken: refusal.broken,
        help: refusal.help,
        correction: is_added.then_some(Correction::Remove),
        ..finding
    }
}

/// No status or error field shows a failure, but Terraform's error repeats a message of the last answer.
fn detect_quoted(evidence: &Evidence) -> Option<Finding> {
    let error = evidence.error().filter(|_| evidence.failure.is_none())?;
    let answer = evidence
        .traffic
        .answers()
        .max_by_key(|answer| answer.digest.id)?;
    let mut messages = answer
        .fields
        .iter()
        .filter(|field| name::ends_with(&field.name().text, MESSAGE_KEYS[0]));
    let (said, field) = messages.find_map(|field| {
        Some((
            field
                .value
                .as_str()
                .filter(|said| said.contains(' ') && error.contains(said))?,
            field,
        ))
    })?;
    let finding = RULE.finding(
        Severity::Error,
        Blame::Unknown,
        format!("{} reports a failure: {said}", answer.label),
    );
    Some(
        finding
            .marking_answer(answer.digest.id, &field.pointer, "the API's reason")
            .with_note(orphan_note(evidence)),
    )
}

/// Adds the earlier exchange that described the thing whose id the value is.
fn with_reference(mut finding: Finding, subject: &ValueEvidence, incident: &Incident) -> Finding {
    let (run, name) = (subject.of.run, subject.name());
    let sent = subject
        .trace
        .sent
        .filter(|sent| !subject.of.is_own_name(sent.field) && sent.field.is_in_body());
    let Some(reference) = sent.and_then(|sent| {
        run.directory()
            .reference(sent.field, incident.digest, incident.problem, run.traffic)
    }) else {
        return finding;
    };
    let host = |id| run.traffic.summary(id).map(|own| own.url.host());
    if let Some((there, here)) = host(reference.exchange).zip(host(incident.digest.id))
        && incident.problem.kind == ProblemKind::NotFound
        && there != here
        && there.split('.').next() == here.split('.').next()
    {
        finding.exchanges.push(reference.exchange);
        return finding
.with_note(format!("{} found it at {there}, and this call went to {here}.", reference.exchange))
.with_help("Give this resource the provider configuration or the region of the one that it refers to.");
    }
    let mut note = format!(
        "`{name}` refers to what {} ({}) described",
        reference.exchange, reference.label
    );
    finding.exchanges.push(reference.exchange);
    for field in &reference.fields {
        note += &format!(", with \"{}\": {}", field.name().text, field.show(false));
        finding = finding.marking_answer(
            reference.exchange,
            &field.pointer,
            "the error may speak of this",
        );
    }
    if finding.blame == Blame::Config && !reference.fields.is_empty() {
        finding.help = Some(format!(
            "The API objects to the thing that `{name}` refers to."
        ));
    }
    finding.with_note(note + ".")
}
