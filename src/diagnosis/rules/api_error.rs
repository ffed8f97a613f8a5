use crate::diagnosis::calls::problem::{Kind, Source};
use crate::diagnosis::calls::triage::{Incident, Verdict};
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::Origin;
use crate::diagnosis::finding::{Blame, Correction, Finding, Mark, Place, Severity};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::vocabulary::{
    CREDENTIALS, EXISTS, MESSAGE_KEYS, NEEDED, UNKNOWN_FIELD, WRONG_TYPE,
};
use crate::model::exchange::Side;
use crate::model::resource::{Mode, Phase};
use crate::wire::value::{fingerprint, name};

pub const RULE: Definition = Definition {
    name: "api-error",
    summary: "a call failed and it mattered, also inside a 200 or at the end of polling",
    detail: "\
The vendor's code and message are pulled out of the answer, and the finding points at the attribute that \
they speak of. The configuration is to blame for a value that was sent as configured, for a name that is \
taken, and for credentials or permissions; the scope or action is named if the API names it. The \
provider is to blame for a field that it added, and for a refusal that it swallowed. The API is to blame \
for a server error or a job that failed. It is an error if the provider did not get past it, and a \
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
    let problem = incident.problem;
    let call = evidence.run.label(incident.digest.id);
    if !incident.matters() {
        let is_flaky = incident.verdict == Verdict::Recovered && problem.kind == Kind::Server;
        let finding = is_flaky.then(|| {
            RULE.about_incident(
                evidence,
                incident,
                Blame::Api,
                format!("{call} got {problem}"),
            )
        })?;
        return Some(Finding {
            cause: Some(fingerprint((incident.digest.host, problem.source))),
            ..finding
        });
    }
    let is_swallowed = incident.verdict == Verdict::Swallowed;
    let message = match problem.source {
        Source::Outcome => format!("{call} reports a failure: {problem}"),
        Source::Body => format!("{call} failed inside a successful response: {problem}"),
        _ if problem.kind == Kind::Server => format!("{call} failed: {problem}"),
        _ => format!("{call} was refused: {problem}"),
    };
    let is_about_caller =
        problem.kind == Kind::Denied || problem.permission.is_some() || problem.says(CREDENTIALS);
    let subject = evidence.subject_of(incident).filter(|_| !is_about_caller);
    let (blame, help) = match () {
        () if is_swallowed => (
            Blame::Provider,
            "The provider told Terraform that all went well. Report that.".to_owned(),
        ),
        () if is_about_caller => (
            Blame::Config,
            match &problem.permission {
                Some(permission) => format!("The credentials lack `{permission}`."),
                None if problem.source == Source::Status(403) => {
                    "The credentials may not do this: check their permissions.".to_owned()
                }
                None => "Check the provider's credentials.".to_owned(),
            },
        ),
        () => blame(evidence, incident, subject),
    };
    let help = Some(help).filter(|help| !help.is_empty());
    let mut finding = Finding {
        help,
        ..RULE.about_incident(evidence, incident, blame, message.clone())
    };
    if let Some(subject) = subject {
        let about_value = RULE.about_value(&subject, finding.severity, blame, message);
        finding = Finding {
            exchanges: [finding.exchanges, about_value.exchanges.clone()].concat(),
            marks: [about_value.marks.clone(), finding.marks].concat(),
            cause: Some(fingerprint((finding.cause, subject.name()))),
            terraform_error: None,
            help: finding.help,
            correction: (blame == Blame::Provider
                && !is_swallowed
                && !subject.trace.is_configured())
            .then_some(Correction::Remove),
            ..about_value
        };
        // The message has the API's answer already.
        finding
            .trail
            .retain(|entry| entry.text != problem.to_string());
        finding = with_reference(finding, &subject, incident);
    } else if problem.source == Source::Status(401) {
        finding.cause = Some(fingerprint(incident.digest.host));
    }
    let is_repeated = evidence
        .error()
        .is_some_and(|error| problem.is_quoted_in(&error));
    if is_repeated && subject.is_none() {
        finding.marks.clear();
    }
    Some(finding.with_note(super::rejected_success::orphan_note(evidence)))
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
    let (said, at) = messages.find_map(|leaf| {
        let said = leaf
            .value
            .as_str()
            .filter(|said| said.contains(' ') && error.contains(said))?;
        Some((said, leaf.pointer.to_string()))
    })?;
    let message = format!("{} reports a failure: {said}", answer.label);
    let finding = Finding {
        exchanges: vec![answer.digest.id],
        pointer: Some(at.clone()),
        marks: vec![Mark {
            exchange: answer.digest.id,
            place: Place::Body(Side::Response, at),
            label: "the API's reason".into(),
        }],
        ..RULE.finding(Severity::Error, Blame::Unknown, message)
    };
    Some(finding.with_note(super::rejected_success::orphan_note(evidence)))
}

/// With the next step, if there is a better one than the rule's own.
fn blame(
    evidence: &Evidence,
    incident: &Incident,
    subject: Option<ValueEvidence>,
) -> (Blame, String) {
    let problem = incident.problem;
    let is_import = evidence.call.is_some_and(|call| call.is_import);
    let is_refresh = evidence.call.is_some_and(|call| {
        call.change.phase == Phase::Read
            && call.change.mode == Mode::Managed
            && call.errors().next().is_some()
    });
    let is_configuration_known = evidence
        .call
        .is_some_and(|call| !call.change.configured.is_absent());
    let (blame, help) = match (problem.kind, subject) {
        (Kind::Server, _) => (
            Blame::Api,
            "Try again, and tell the API's owner if it lasts.",
        ),
        (Kind::NotFound | Kind::Invalid, _) if is_import => (
            Blame::Config,
            "Check the id to import: the provider's documentation gives its form.",
        ),
        (Kind::NotFound, _) if is_refresh => (
            Blame::Provider,
            "The object is gone, and the provider should drop it from the state. Until it does, use `terraform state rm`.",
        ),
        (Kind::Conflict, _)
            if problem.says(EXISTS) && evidence.call.is_some_and(|call| call.creates()) =>
        {
            (
                Blame::Config,
                "It exists already: choose another name, or import it.",
            )
        }
        (_, Some(subject)) if is_configuration_known => return blame_for_value(&subject, incident),
        (Kind::NotFound, _)
            if evidence
                .call
                .is_some_and(|call| call.change.mode == Mode::Data) =>
        {
            (Blame::Config, "Check what the data source asks for.")
        }
        _ if problem.source == Source::Outcome => (
            Blame::Api,
            "The API accepted the request and could not carry it out. Ask its owner.",
        ),
        _ => (Blame::Unknown, ""),
    };
    (blame, help.to_owned())
}

fn blame_for_value(subject: &ValueEvidence, incident: &Incident) -> (Blame, String) {
    let (trace, problem, name) = (subject.trace, incident.problem, subject.name());
    let wanted = subject.attribute().and_then(|attribute| attribute.wanted);
    let is_retyped = wanted.zip(trace.sent).is_some_and(|(wanted, sent)| {
        let is_text = |field: &crate::diagnosis::fields::Field| {
            field.items().iter().all(serde_json::Value::is_string)
        };
        sent.message.typed
            && sent.field.origin == Origin::Tree
            && is_text(wanted) != is_text(sent.field)
            && problem.says(WRONG_TYPE)
    });
    match (trace.is_configured(), trace.sent) {
        (true, _) if is_retyped => (
            Blame::Provider,
            format!("The provider changed the type of `{name}`. Report it."),
        ),
        (true, Some(sent)) if sent.is_sure() && sent.comparison.is_different() => (
            Blame::Provider,
            format!("The provider did not send `{name}` as configured. Report it."),
        ),
        (true, _) if problem.kind == Kind::NotFound => {
            (Blame::Config, format!("Check what `{name}` refers to."))
        }
        (true, _) if problem.says(UNKNOWN_FIELD) => (
            Blame::Config,
            format!("This server does not take `{name}` here: leave it out."),
        ),
        (true, _) => (
            Blame::Config,
            format!("The API objects to `{name}`, which was sent as configured."),
        ),
        (false, Some(sent))
            if sent.field.is_zero() && problem.says(NEEDED) && trace.attribute.is_some() =>
        {
            (Blame::Config, format!("Set `{name}`."))
        }
        (false, _) if problem.says(UNKNOWN_FIELD) => (
            Blame::Provider,
            format!(
                "The provider adds `{name}`, which this server does not know. Use a newer server or an older provider, and report it."
            ),
        ),
        (false, _) if trace.attribute.is_some() => (
            Blame::Provider,
            format!("The provider chose `{name}`. Set it yourself, and report it."),
        ),
        (false, _) => (
            Blame::Provider,
            format!("The provider adds `{name}`, which no attribute sets. Report it."),
        ),
    }
}

/// Adds the earlier exchange that described the thing whose id the value is.
fn with_reference(mut finding: Finding, subject: &ValueEvidence, incident: &Incident) -> Finding {
    let run = subject.of.run;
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
    let shown = reference
        .fields
        .iter()
        .map(|field| format!(", with \"{}\": {}", field.name().text, field.show(false)));
    finding.exchanges.push(reference.exchange);
    finding.marks.extend(reference.fields.iter().map(|field| {
        let place = Place::Body(Side::Response, field.pointer.to_string());
        Mark {
            exchange: reference.exchange,
            place,
            label: "the error may speak of this".into(),
        }
    }));
    let note = format!(
        "`{}` refers to what {} ({}) described{}.",
        subject.name(),
        reference.exchange,
        reference.label,
        shown.collect::<String>()
    );
    if finding.blame == Blame::Config && !reference.fields.is_empty() {
        finding.help = Some(format!(
            "The API objects to the thing that `{}` refers to.",
            subject.name()
        ));
    }
    finding.with_note(note)
}
