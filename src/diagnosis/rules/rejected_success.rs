use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::failures::named;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step, TrailEntry};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::trail;
use crate::wire::value;

pub const RULE: Definition = Definition {
    name: "rejected-success",
    summary: "the API made the object, and the provider failed or kept no state",
    detail: "\
A create went through, and the state lacks the resource. The object is now an orphan: it exists, \
Terraform does not know it, and the next apply will make a second one or fail over its name. The usual \
causes are a status that the provider did not expect and an answer that it could not decode. It is an \
error, and the provider is to blame.",
    example: "\
POST /queues was answered with 201 and made que-7, but the state lacks it",
    next_step: "\
Import the object or delete it before you apply again, and report it to the provider.",
    of_call: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence) -> Option<Finding> {
    let create = evidence.orphan().filter(|_| evidence.failure.is_none())?;
    let status = evidence.run.traffic.summary(create.digest.id)?.status?;
    let object = id(evidence, create).unwrap_or_else(|| "the object".into());
    let message = format!(
        "{} was answered with {status} and made {object}, but the state lacks it",
        create.label
    );
    let last_read = evidence
        .traffic
        .reads
        .last()
        .map(|read| trail::answer(read, "(the last answer)"));
    let finding = Finding {
        attribute: named::attribute(evidence),
        ..RULE.finding(Severity::Error, Blame::Provider, message)
    };
    let sent = TrailEntry::new(Step::Sent, Some(create.digest.id), create.label.clone());
    Some(
        finding
            .with_trail([sent].into_iter().chain(last_read))
            .with_note(orphan_note(evidence)),
    )
}

/// For any finding about a create that left an object behind.
pub(super) fn orphan_note(evidence: &Evidence) -> Option<String> {
    Some(match import_command(evidence, evidence.orphan()?) {
        Some(command) => format!("The object exists outside the state. Try: {command}"),
        None => "The object exists outside the state: import it or delete it.".into(),
    })
}

/// Only for an object that goes by its `id` alone. One within another, or with a `uid`, is imported by some other text.
fn import_command(evidence: &Evidence, create: &Message) -> Option<String> {
    let id = create.digest.new_id.as_deref()?;
    let echo = evidence
        .traffic
        .echoes
        .iter()
        .find(|echo| echo.digest.id == create.digest.id)?;
    let is_plain_id = echo.fields.iter().any(|field| {
        field.name().text.eq_ignore_ascii_case("id") && value::text(&field.value) == id
    });
    let mut written = evidence
        .traces
        .iter()
        .filter_map(|trace| trace.attribute?.written);
    let is_within_another = written.any(|own| {
        evidence
            .run
            .has_in_path(create.digest, &value::text(&own.value))
    });
    let is_job = evidence.run.traffic.summary(create.digest.id)?.status == Some(202);
    let address = evidence
        .call?
        .change
        .address
        .as_deref()
        .filter(|_| is_plain_id && !is_within_another && !is_job)?;
    shlex::try_join(["terraform", "import", address, id]).ok()
}

/// The id that the API gave out, or else the name in the configuration.
fn id(evidence: &Evidence, create: &Message) -> Option<String> {
    let attributes = evidence.traces.iter().filter_map(|trace| trace.attribute);
    let mut names = attributes.filter(|attribute| {
        attribute.configured && !attribute.sensitive && evidence.is_own_name(attribute.field)
    });
    let name =
        || names.find_map(|attribute| Some(value::text(&attribute.wanted?.value).into_owned()));
    create
        .digest
        .new_id
        .as_deref()
        .map(str::to_owned)
        .or_else(name)
}
