//! Whose fault a refusal is, and what to do about it. Without evidence, that is unknown.

use super::violations;
use crate::diagnosis::calls::problem::{Problem, ProblemKind, ProblemSource};
use crate::diagnosis::calls::triage::{Consequence, Incident};
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::failures::contract;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::Blame::{self, Api, Config, Provider, Unknown};
use crate::diagnosis::links::{Basis, Link};
use crate::diagnosis::vocabulary::{
    ASKS_FOR_TYPE, CREDENTIALS, EXISTS, EXPIRED, NEEDED, PROSE, UNDECODABLE, UNKNOWN_FIELD,
    WRONG_TYPE,
};
use crate::diagnosis::vocabulary::{EXPLICIT_DENY, QUOTA};
use crate::model::resource::Mode;
use crate::wire::value::id::is_id;
use crate::wire::value::name;
use crate::wire::value::name::Words;
use crate::wire::value::{contains_word, text};

/// With the next step, if there is a better one than the rule's own.
pub type Blamed = (Blame, Option<String>);

/// So many of a run's first calls show how its API is called.
const SAMPLED_CALLS: usize = 200;

pub fn is_about_caller(problem: &Problem) -> bool {
    problem.kind == ProblemKind::Denied || problem.permission.is_some() || problem.says(CREDENTIALS)
}

/// A limit on one value, such as a policy's size, is no quota of the account.
pub fn is_about_quota(problem: &Problem) -> bool {
    problem.says(QUOTA)
        && !problem.says(Words("size length characters quotaproject"))
        && problem.permission.is_none()
}

/// `subject` is the value that the refusal is about.
pub fn blame(evidence: &Evidence, incident: &Incident, subject: Option<ValueEvidence>) -> Blamed {
    let problem = incident.problem;
    if incident.consequence == Consequence::Swallowed {
        (
            Provider,
            Some("The provider told Terraform that all went well. Report that.".into()),
        )
    } else if let Some(blamed) = of_empty_segment(evidence, incident) {
        blamed
    } else if is_about_quota(problem) {
        (
            Config,
            Some("A quota is used up: free some of it, or ask the API's owner for more.".into()),
        )
    } else if is_about_caller(problem) {
        of_caller(problem)
    } else if let Some(violation) = contract::violation(evidence) {
        (Provider, Some(violations::help(violation)))
    } else {
        of_request(evidence, problem, subject)
    }
}

/// Two slashes within a path are a name or an id that was empty, unless the API takes such paths.
pub fn of_empty_segment(evidence: &Evidence, incident: &Incident) -> Option<Blamed> {
    let before_gap = |id| {
        let path = evidence.run.traffic.summary(id)?.url.path();
        Some(path.split_once("//")?.0).filter(|before| !before.is_empty() && !before.ends_with(':'))
    };
    let before = before_gap(incident.digest.id)
        .filter(|_| incident.problem.kind != ProblemKind::Throttled)?;
    if evidence
        .run
        .digests
        .iter()
        .take(SAMPLED_CALLS)
        .any(|other| other.succeeded() && before_gap(other.id) == Some(before))
    {
        return None;
    }
    let gap = format!(
        "The path has an empty segment after `{}`, where a name or an id belongs.",
        before.rsplit('/').next()?
    );
    let is_empty_id = |value: &ValueEvidence| {
        value
            .attribute()
            .and_then(|own| own.written)
            .is_some_and(|own| own.value == "" && is_id(&own.name().text))
    };
    Some(match evidence.values().find(is_empty_id) {
        Some(value) => (Config, Some(format!("{gap} `{}` is empty.", value.name()))),
        None => (
            Provider,
            Some(format!(
                "{gap} The provider has lost it, or lets an empty setting pass. Report it."
            )),
        ),
    })
}

fn of_caller(problem: &Problem) -> Blamed {
    let (blame, help) = match &problem.permission {
        _ if problem.is_page && problem.source != ProblemSource::Status(401) => (Unknown, "The answer is a web page, so a gateway or a firewall may have refused the call before the API saw it.".into()),
        _ if problem.says(EXPIRED) => (Config, "The credentials have expired: renew them.".into()),
        _ if problem.says(EXPLICIT_DENY) => (Config, "A policy denies this explicitly, so no added permission will help.".into()),
        Some(permission) => (Config, format!("The credentials lack `{permission}`.")),
        None if problem.source == ProblemSource::Status(403) && !problem.says(CREDENTIALS) => (Config, "The credentials may not do this: check their permissions.".into()),
        None => (Config, "Check the provider's credentials.".into()),
    };
    (blame, Some(help))
}

fn of_request(evidence: &Evidence, problem: &Problem, subject: Option<ValueEvidence>) -> Blamed {
    let call = evidence.call;
    let is_configuration_known = call.is_some_and(|call| !call.change.configured.is_absent());
    let (blame, help) = match (problem.kind, subject) {
        (ProblemKind::Server, None) => (Api, "Try again, and tell the API's owner if it lasts."),
        (ProblemKind::Server, Some(_)) => (
            Unknown,
            "The API speaks of this value, so this may be a refusal with the wrong status. Read its message.",
        ),
        (ProblemKind::NotFound | ProblemKind::Invalid, _)
            if call.is_some_and(|call| call.is_import()) =>
        {
            (
                Config,
                "Check the id to import: the provider's documentation gives its form.",
            )
        }
        (ProblemKind::Conflict, _)
            if problem.says(EXISTS) && call.is_some_and(|call| call.creates()) =>
        {
            (
                Config,
                "It exists already: choose another name, or import it.",
            )
        }
        (ProblemKind::NotFound, _)
            if call.is_some_and(|call| call.left_no_state() && call.errors().next().is_none()) =>
        {
            (
                Provider,
                "The provider takes this answer to mean that its new object is gone, and reports no error. Look for the object, and report it.",
            )
        }
        (_, Some(subject)) if is_configuration_known => return of_value(&subject, problem),
        (ProblemKind::Invalid, None)
            if is_configuration_known && is_misshapen(evidence, problem) =>
        {
            (
                Provider,
                "The request is valid JSON, so the API cannot decode the shape or the types that the provider gave it. Report it.",
            )
        }
        (ProblemKind::NotFound, _) if call.is_some_and(|call| call.change.mode == Mode::Data) => {
            (Config, "Check what the data source asks for.")
        }
        _ if problem.source == ProblemSource::Outcome => (
            Api,
            "The API accepted the request and could not carry it out. Ask its owner.",
        ),
        _ if problem.is_page => (
            Unknown,
            "The answer is a web page (HTML), so the call may not have reached the API. Check the provider's URL.",
        ),
        _ => return (Unknown, None),
    };
    (blame, Some(help.to_owned()))
}

/// The API's decoder fails on a body in which no JSON of the user's own has its shape, or a slip.
fn is_misshapen(evidence: &Evidence, problem: &Problem) -> bool {
    let is_users_json = |value: ValueEvidence| {
        let Some(written) = value.attribute().and_then(|own| own.written) else {
            return false;
        };
        let is_broken = !written.is_document
            && text(&written.value).starts_with(['{', '['])
            && written.value.is_string();
        is_broken
            || (written.origin == Origin::Embedded
                && value
                    .sent()
                    .is_some_and(|own| own.field.origin == Origin::Tree))
    };
    let is_json = evidence
        .refusal()
        .is_some_and(|(write, _)| write.typed && write.whole);
    problem.says(UNDECODABLE) && is_json && !evidence.values().any(is_users_json)
}

fn of_value(value: &ValueEvidence, problem: &Problem) -> Blamed {
    let (trace, name) = (value.trace, value.name());
    let (blame, help) = match (trace.is_configured(), trace.sent) {
        (true, Some(_)) if is_mistyped(value, problem) => (
            Provider,
            format!("The provider sends `{name}` in a type that the API does not take. Report it."),
        ),
        (true, Some(sent)) if sent.is_sure() && sent.comparison.is_different() => (
            Provider,
            format!("The provider did not send `{name}` as configured. Report it."),
        ),
        (true, Some(sent)) if is_in_other_field(value, sent) => (
            Provider,
            format!(
                "The provider sends `{name}` in the field `{}`, which is for something else. Report it.",
                value.sent_name()
            ),
        ),
        (true, _) if problem.kind == ProblemKind::NotFound => {
            (Config, format!("Check what `{name}` refers to."))
        }
        (true, Some(_))
            if problem.says(UNKNOWN_FIELD)
                && !value.is_named_by_user()
                && !quotes_as_choice(problem) =>
        {
            (
                Provider,
                format!(
                    "The provider offers `{name}`, which this server does not take. Leave it out, and report it."
                ),
            )
        }
        (true, Some(_)) => (
            Config,
            format!("The API objects to `{name}`, which was sent as configured."),
        ),
        (true, None) => (
            Unknown,
            format!("The API speaks of `{name}`, which is not in the request under that name."),
        ),
        (false, _) => return of_unconfigured(value, problem),
    };
    (blame, Some(help))
}

fn of_unconfigured(value: &ValueEvidence, problem: &Problem) -> Blamed {
    let (trace, name) = (value.trace, value.name());
    let (blame, help) = match trace.sent {
        _ if value.is_inherited() => (
            Config,
            format!("The API objects to `{name}`, which comes from the provider block."),
        ),
        Some(sent) if let Some(text) = text_with(value, sent.field) => (
            Config,
            format!("The API objects to `{name}`, which was sent as `{text}` has it."),
        ),
        Some(sent) if sent.field.is_zero() && problem.says(NEEDED) && trace.attribute.is_some() => {
            (Config, format!("Set `{name}`."))
        }
        _ if problem.says(UNKNOWN_FIELD) => (
            Provider,
            format!(
                "The provider adds `{name}`, which this server does not know. Use a newer server or an older provider, and report it."
            ),
        ),
        _ if trace.attribute.is_some() => (
            Provider,
            format!("The provider chose `{name}`. Set it yourself, and report it."),
        ),
        _ => (
            Provider,
            format!("The provider adds `{name}`, which no attribute sets. Report it."),
        ),
    };
    (blame, Some(help))
}

/// The attribute with a text in some language, such as HCL or YAML, that has the field's name and value on one line.
fn text_with(value: &ValueEvidence, sent: &Field) -> Option<String> {
    let (key, held) = (name::letters(&sent.name().text), text(&sent.value));
    let has_it = |line: &str| name::letters(line).contains(&key) && contains_word(line, &held);
    let mut attributes = value.of.traces.iter().filter_map(|trace| trace.attribute);
    let holder = attributes.find(|own| {
        own.written
            .and_then(|own| own.value.as_str())
            .is_some_and(|own| own.lines().any(has_it))
    });
    holder.map(|own| own.path())
}

/// Many attributes go by another name on the wire. This one does not: it is free text and the field is
/// not, or the API has a field of the attribute's own name.
fn is_in_other_field(value: &ValueEvidence, sent: Link) -> bool {
    let Some(own) = value
        .attribute()
        .map(|own| own.field.name())
        .filter(|_| sent.basis == Basis::Value)
    else {
        return false;
    };
    let is_prose = |text: &str| name::ends_with(text, PROSE);
    let is_name = name::ends_with(&own.text, Words("name title"));
    let mut answered = value
        .of
        .traffic
        .answers()
        .filter(|answer| answer.is_identified)
        .flat_map(|answer| answer.fields.iter());
    (is_prose(&own.text)
        && !is_name
        && !is_prose(value.sent_name())
        && !own.text.starts_with(value.sent_name()))
        || answered
            .any(|field| field.name().key() == own.key() && field.home() == sent.field.home())
}

/// "Not allowed" is also said of one value, or of a field beside another.
fn quotes_as_choice(problem: &Problem) -> bool {
    problem.says(Words("notallowed notpermitted notaccepted unexpected"))
        && !problem.says(Words("extrainput additionalpropert unknown"))
}

/// The provider changed the type, or its schema leaves the user no other.
fn is_mistyped(value: &ValueEvidence, problem: &Problem) -> bool {
    let is_text = |field: &Field| field.items().iter().all(serde_json::Value::is_string);
    let wanted = value.attribute().and_then(|attribute| attribute.wanted);
    wanted.zip(value.trace.sent).is_some_and(|(wanted, sent)| {
        let is_retyped = is_text(wanted) != is_text(sent.field) && problem.says(WRONG_TYPE);
        let is_fixed =
            problem.says(ASKS_FOR_TYPE) && (wanted.is_document || !value.is_named_by_user());
        sent.message.typed && sent.field.origin == Origin::Tree && (is_retyped || is_fixed)
    })
}
