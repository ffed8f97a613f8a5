use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::failures::crash::Panic;
use crate::diagnosis::failures::polling;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::trail;
use crate::model::resource::Diagnostic;
use crate::wire::value::{fingerprint, shorten};

pub const RULE: Definition = Definition {
    name: "provider-crash",
    summary: "the provider panicked or died",
    detail: "\
The provider's process ended in the middle of a call. The finding has the panic's message, the first \
frame of the provider's own code, and the last answer that it had received, with what is null in it. \
Resources that only died with it are listed under the same finding. It is an error, and the provider is \
to blame whatever the API sent.",
    example: "\
the provider crashed in the create: runtime error: invalid memory address or nil pointer dereference
returned #4  GET /servers/7   has null in `public_ip`
It crashed in main.readServer, at server.go:88.",
    next_step: "\
Report it to the provider: `tfwire export --format markdown` writes a report with the whole trace.",
    of_call: Some(detect),
    ..Definition::BLANK
};

/// The most fields of an answer that are named.
const NAMED: usize = 8;

fn detect(evidence: &Evidence) -> Option<Finding> {
    let call = evidence.call.filter(|call| call.has_died())?;
    let crash = call
        .errors()
        .find(|error| error.summary == Diagnostic::CRASHED);
    let panic = Panic::read(crash.map_or("", |crash| &crash.detail));
    // Terraform kills a provider that does not stop when it is asked to.
    if panic.message.is_none()
        && (call.has(Diagnostic::INTERRUPTED) || polling::unfinished(evidence).is_some())
    {
        return None;
    }
    let message = match panic.message {
        Some(message) => format!(
            "the provider crashed in {}: {}",
            call.step(),
            shorten(message)
        ),
        None => format!(
            "the provider's process ended in the middle of {}",
            call.step()
        ),
    };
    let finding = Finding {
        cause: Some(fingerprint(call.instance())),
        ..RULE.finding(Severity::Error, Blame::Provider, message)
    };
    Some(match panic.culprit(evidence.run, call) == call.index {
        true => with_scene(finding, evidence, &panic),
        false => finding,
    })
}

/// Adds where the provider crashed, and the last answer that it had got.
fn with_scene(finding: Finding, evidence: &Evidence, panic: &Panic) -> Finding {
    let last = evidence
        .traffic
        .answers()
        .max_by_key(|answer| answer.digest.id);
    let refused = evidence
        .incidents
        .last()
        .filter(|incident| last.is_none_or(|answer| answer.digest.id < incident.digest.id));
    let entry = match refused {
        Some(incident) => Some(trail::refusal(evidence, incident)),
        None => last.map(|answer| {
            trail::answer(answer, &gaps(evidence, answer, panic).unwrap_or_default())
        }),
    };
    let place = match (panic.own_frame(), panic.message) {
        (Some(frame), _) => Some(format!(
            "It crashed in {}, at {}.",
            frame.function, frame.place
        )),
        (None, None) => {
            Some("It left no trace of a panic, so something else may have ended it.".into())
        }
        (None, Some(_)) => None,
    };
    finding
        .with_trail(entry)
        .with_note(place)
        .with_note(super::rejected_success::orphan_note(evidence))
}

/// What is missing from the answer, if the panic is about something that is not there.
fn gaps(evidence: &Evidence, answer: &Message, panic: &Panic) -> Option<String> {
    panic
        .message
        .filter(|message| message.contains("nil") || message.contains("out of range"))?;
    let is_a_list = answer.fields.iter().any(|field| field.row.is_some());
    if !answer.is_identified && is_a_list && evidence.call?.change.id().is_some() {
        return Some("does not have the resource's object".to_owned());
    }
    let nulls = answer.fields.iter().filter(|field| field.value.is_null());
    let nulls = Vec::from_iter(
        nulls
            .take(NAMED)
            .map(|field| format!("`{}`", field.name().text)),
    );
    (!nulls.is_empty()).then(|| format!("has null in {}", nulls.join(", ")))
}
