use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::failures::polling;
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Severity};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::trail;
use crate::diagnosis::vocabulary::{FAILED_STATES, REASONS, SETTLED_STATES};
use crate::model::exchange::Side;
use crate::model::resource::Action;
use crate::wire::value::{fingerprint, name};

pub const RULE: Definition = Definition {
    name: "stuck-polling",
    summary: "a wait ended in a timeout or an interrupt",
    detail: "\
The provider asked for the same object again and again, and gave up or was stopped. The finding has the \
status that it kept getting, and the reason if the answer gives one. It is an error. The provider is to \
blame if the status was a final one, such as `ACTIVE`, since it waited for something that would never \
come. Otherwise the API did not finish in time.",
    example: "\
polled GET /namespaces/shop 40 times in 20 s; `phase` stayed \"Terminating\"",
    next_step: "\
See what holds the object up. If it only needs more time, raise the resource's `timeouts`.",
    of_call: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence) -> Option<Finding> {
    let (call, wait) = (evidence.call?, polling::unfinished(evidence)?);
    let status = wait.answer.and_then(Message::status);
    let stayed =
        status.map(|(field, status)| format!("; `{}` stayed \"{status}\"", field.name().text));
    let message = format!(
        "polled {} {} times in {:.0} s{}{}",
        evidence.run.label(wait.last.id),
        wait.polls,
        wait.lasted.as_secs_f64(),
        if wait.was_interrupted {
            ", until it was interrupted"
        } else {
            ""
        },
        stayed.unwrap_or_default()
    );
    let is_final = |word: &String| match call.change.action {
        // An object that is still there is not done being deleted, whatever else it is.
        Action::Delete => word == "deleted" || FAILED_STATES.has(word),
        _ => SETTLED_STATES.has(word) || FAILED_STATES.has(word),
    };
    let is_final = status.is_some_and(|(_, status)| name::words(status).iter().any(is_final))
        && !wait.answer.is_some_and(Message::is_in_transition);
    let is_progress = |field: &Field| {
        status.is_none() && field.parents().next().unwrap_or(field.name()).text == "status"
    };
    let is_reason = |field: &&Field| {
        (name::ends_with(&field.name().text, REASONS) && !field.is_blank()) || is_progress(field)
    };
    let reasons = wait
        .answer
        .iter()
        .flat_map(|answer| &answer.fields)
        .filter(is_reason)
        .take(3);
    let reasons: Vec<_> = reasons
        .map(|field| format!("\"{}\": {}", field.name().text, field.show(false)))
        .collect();
    let at = status.map(|(field, _)| field.pointer.to_string());
    let finding = Finding {
        exchanges: vec![wait.first.id, wait.last.id],
        trail: wait
            .answer
            .filter(|_| !reasons.is_empty() || at.is_none())
            .map(|answer| trail::answer(answer, &reasons.join(", ")))
            .into_iter()
            .collect(),
        marks: at
            .iter()
            .map(|at| Mark {
                exchange: wait.last.id,
                place: Place::Body(Side::Response, at.clone()),
                label: "the last answer".into(),
            })
            .collect(),
        pointer: at,
        cause: Some(fingerprint((
            call.block(),
            status.map(|(_, status)| status),
        ))),
        ..RULE.finding(
            Severity::Error,
            if is_final {
                Blame::Provider
            } else {
                Blame::Api
            },
            message,
        )
    };
    let finding = finding.with_note(super::rejected_success::orphan_note(evidence));
    Some(match is_final {
        true => finding
            .with_help("That status is final, so the provider waits for the wrong one. Report it."),
        false => finding,
    })
}
