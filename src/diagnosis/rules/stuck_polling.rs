use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::failures::polling;
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Severity, TrailEntry};
use crate::diagnosis::links::{Certainty, Link};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::trail;
use crate::diagnosis::vocabulary::{FAILED_STATES, REASONS, SETTLED_STATES};
use crate::model::resource::Action;
use crate::wire::value::{fingerprint, name};

pub const RULE: Definition = Definition {
    name: "stuck-polling",
    summary: "a wait ended in a timeout or an interrupt",
    detail: "\
The provider asked for the same object again and again, and gave up or was stopped. The finding has the \
status that it kept getting, and the reason if the answer gives one. It is an error. The provider is to \
blame if the status was a final one, such as `ACTIVE`, since it waited for something that would never \
come, or if it leaves the new object out of the state. Otherwise the API did not finish in time.",
    example: "\
polled GET /namespaces/shop 40 times in 20 s; `phase` stayed \"Terminating\"",
    next_step: "\
See what holds the object up. If it only needs more time, raise the resource's `timeouts`.",
    of_call: Some(detect),
    ..Definition::BLANK
};

/// The most fields that are quoted for why the object is as it is.
const QUOTED: usize = 3;

fn detect(evidence: &Evidence) -> Option<Finding> {
    let (call, wait) = (evidence.call?, polling::unfinished(evidence)?);
    let status = wait.answer.and_then(Message::status);
    let mut message = format!(
        "polled {} {} times in {:.0} s",
        evidence.run.label(wait.last.id),
        wait.polls,
        wait.lasted.as_secs_f64()
    );
    message.extend(wait.was_interrupted.then_some(", until it was interrupted"));
    message.extend(
        status.map(|(field, status)| format!("; `{}` stayed \"{status}\"", field.name().text)),
    );
    let is_settled = wait.answer.is_some_and(|answer| !answer.is_in_transition());
    let awaited = evidence
        .values()
        .find_map(polling::awaited_value)
        .filter(|_| is_settled && status.is_none());
    message.extend(awaited.as_deref());
    let (blame, help) = if awaited.is_some() {
        (
            Blame::Provider,
            Some(
                "The provider may be waiting for that value. Write it as the API has it, and report it.",
            ),
        )
    } else if wait.answer.is_some_and(|answer| is_final(evidence, answer)) {
        (
            Blame::Provider,
            Some("That status is final, so the provider waits for the wrong one. Report it."),
        )
    } else if evidence.orphan().is_some() && call.change.source.is_tap() && !wait.was_interrupted {
        (
            Blame::Provider,
            Some(
                "However long the API takes, the provider must keep what it has created in the state. Report it.",
            ),
        )
    } else {
        (Blame::Api, None)
    };
    let finding = Finding {
        exchanges: vec![wait.first.id, wait.last.id],
        cause: Some(fingerprint((
            call.block(),
            status.map(|(_, status)| status),
        ))),
        help: help.map(str::to_owned),
        ..RULE.finding(Severity::Error, blame, message)
    };
    let finding = finding
        .with_trail(wait.answer.and_then(reasons))
        .with_note(super::rejected_success::orphan_note(evidence));
    Some(match status {
        Some((field, _)) => finding.marking_answer(wait.last.id, &field.pointer, "the last answer"),
        None => finding,
    })
}

fn is_final(evidence: &Evidence, answer: &Message) -> bool {
    let is_deleting = evidence
        .call
        .is_some_and(|call| call.change.action == Action::Delete);
    let is_in_answer = |link: Link| {
        link.message.digest.id == answer.digest.id && link.certainty == Certainty::Seen
    };
    let is_own_object = || {
        evidence
            .traces
            .iter()
            .any(|trace| trace.is_configured() && trace.returned.is_some_and(is_in_answer))
    };
    let is_settled = |word: &String| match &**word {
        // An object that is still there is not done being deleted, whatever else it is.
        _ if is_deleting => word == "deleted",
        // That is the end for a machine, and not for a job.
        "running" => is_own_object(),
        _ => SETTLED_STATES.has(word),
    };
    let words = answer
        .status()
        .map(|(_, status)| name::words(status))
        .unwrap_or_default();
    words
        .iter()
        .any(|word| FAILED_STATES.has(word) || is_settled(word))
        && !answer.is_in_transition()
}

/// What the answer says of why the object is as it is. `None` if its status is all that there is.
fn reasons(answer: &Message) -> Option<TrailEntry> {
    let has_status = answer.status().is_some();
    let is_progress = |field: &Field| {
        !has_status && field.parents().next().unwrap_or(field.name()).text == "status"
    };
    let is_reason = |field: &&Field| {
        (name::ends_with(&field.name().text, REASONS) && !field.is_blank()) || is_progress(field)
    };
    let first = answer
        .fields
        .iter()
        .find(is_reason)
        .map(|field| &*field.pointer);
    let reasons = answer.fields.iter().filter(is_reason).take(QUOTED);
    let reasons = Vec::from_iter(
        reasons.map(|field| format!("\"{}\": {}", field.name().text, field.show(false))),
    );
    (!reasons.is_empty() || !has_status)
        .then(|| trail::answer(answer, &reasons.join(", ")).quoting_answer(first))
}
