use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Severity, Step, TrailEntry};
use crate::diagnosis::links::Trace;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::trail;
use crate::diagnosis::vocabulary::{ASIDES, REASONS, SERVER_OWNED};
use crate::model::exchange::Side;
use crate::model::resource::Action;
use crate::wire::value::name::{self, Name};
use crate::wire::value::{self, text_fingerprint};

pub const RULE: Definition = Definition {
    name: "clobbered-value",
    summary: "an update wiped a field that the provider does not manage",
    detail: "\
The object had a field that no attribute of the resource stands for. The update left it out, the API \
took that for \"remove it\", and a later read lacks it. Terraform will never show this. It is a warning, \
and the provider is to blame: it should send the field back, or name only what it changes.",
    example: "\
returned #1  GET /queues/7   \"alert_email\": \"ops@shop.test\"
sent     #2  PUT /queues/7   (not in the request)
returned #3  GET /queues/7   (not in the response)",
    next_step: "\
Set the value again where it came from, and report it to the provider.",
    of_call: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence) -> Option<Finding> {
    evidence.call.filter(|call| {
        call.is_applied() && call.change.action == Action::Update && !evidence.ended_badly()
    })?;
    let traffic = evidence.traffic;
    let (before, write, after) = traffic
        .writes
        .iter()
        .filter(|write| write.whole && !write.digest.removes)
        .find_map(|write| {
            let is_there = |read: &&Message| {
                read.whole
                    && write.digest.place.is_some()
                    && read.digest.place == write.digest.place
                    && !read.is_in_transition()
            };
            Some((
                traffic.earlier.iter().rfind(is_there)?,
                write,
                traffic.reads.iter().rfind(is_there)?,
            ))
        })?;
    let is_gone = |field: &Field| {
        after.fields.iter().all(|later| {
            later.name().key() != field.name().key()
                || (later.path.id == field.path.id && later.is_zero())
        })
    };
    let mut wiped = before.fields.iter().filter(|field| {
        field.origin == Origin::Tree
            && !field.is_zero()
            && is_gone(field)
            && is_unmanaged(evidence, field)
    });
    let field = wiped.next()?;
    let others: Vec<_> = wiped
        .take(8)
        .map(|other| format!("`{}`", other.name().text))
        .collect();
    let at = field.pointer.to_string();
    let message = format!(
        "the update wiped `{}`, which the resource does not manage",
        field.name().text
    );
    let finding = Finding {
        exchanges: vec![before.digest.id, write.digest.id, after.digest.id],
        trail: vec![
            trail::answer(
                before,
                &format!("\"{}\": {}", field.name().text, field.show(false)),
            ),
            TrailEntry::new(
                Step::Sent,
                Some(write.digest.id),
                format!("{}   (not in the request)", write.label),
            ),
            trail::answer(after, "(empty, or not in the response)"),
        ],
        marks: vec![Mark {
            exchange: before.digest.id,
            place: Place::Body(Side::Response, at.clone()),
            label: "gone after the update".into(),
        }],
        pointer: Some(at),
        ..RULE.finding(Severity::Warning, Blame::Provider, message)
    };
    Some(
        finding
            .with_note((!others.is_empty()).then(|| format!("Also gone: {}.", others.join(", ")))),
    )
}

/// No attribute or request has it, it is not the server's own, and no planned change takes it along.
fn is_unmanaged(evidence: &Evidence, field: &Field) -> bool {
    let is_aside = |part: &Name| {
        name::words(&part.text)
            .iter()
            .any(|word| ASIDES.has(word) || word == "status")
    };
    let is_servers = name::ends_with(&field.name().text, SERVER_OWNED)
        || name::ends_with(&field.name().text, REASONS)
        || field.path.ancestry().any(|path| is_aside(&path.name));
    let mut sent = evidence
        .traffic
        .writes
        .iter()
        .flat_map(|write| &write.fields);
    !is_servers
        && !sent.any(|sent| sent.name().key() == field.name().key())
        && !evidence.traces.iter().any(|trace| is_related(trace, field))
        && !is_of_another_resource(evidence, field)
}

fn is_related(trace: &Trace, field: &Field) -> bool {
    let Some(attribute) = trace.attribute else {
        return false;
    };
    let own = attribute.field;
    let shares_word = || {
        field.path.ancestry().any(|path| {
            path.name
                .core
                .iter()
                .any(|word| own.name().core.contains(word))
        })
    };
    let is_in_its_block = || {
        field
            .parents()
            .any(|parent| Some(parent.key()) == own.parent_key())
    };
    own.name().key() == field.name().key()
        || trace
            .earlier
            .is_some_and(|link| link.field.path.id == field.path.id)
        || attribute
            .prior
            .is_some_and(|prior| field.is_distinctive() && field.may_survive_in(prior))
        || (attribute.changes()
            && (shares_word() || (attribute.wanted.is_none() && is_in_its_block())))
}

/// Such as the groups that a user is in, which the groups' own resources change.
fn is_of_another_resource(evidence: &Evidence, field: &Field) -> bool {
    let ids = Vec::from_iter(
        field
            .items()
            .iter()
            .map(|id| text_fingerprint(&value::text(id))),
    );
    let mut applied = evidence
        .run
        .timeline
        .calls
        .iter()
        .filter(|other| other.is_applied());
    applied.any(|other| {
        ids.iter()
            .any(|id| evidence.run.profiles[other.index].keys.contains(id))
    })
}
