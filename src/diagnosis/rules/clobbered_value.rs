use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Finding, Severity, Step, TrailEntry};
use crate::diagnosis::links::Trace;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::trail;
use crate::diagnosis::vocabulary::{ASIDES, REASONS, SERVER_OWNED};
use crate::wire::value::name::{self, Name};
use crate::wire::value::{self, fingerprint, text_fingerprint};

pub const RULE: Definition = Definition {
    name: "clobbered-value",
    summary: "an update wiped a field that the provider does not manage",
    detail: "\
The object had a field that no attribute of the resource stands for. The update left it out, the API \
took that for \"remove it\", and a later read lacks it. Terraform will never show this. It is a warning, \
and the provider is to blame: it should send the field back, or name only what it changes. \
The same goes for an attribute that the configuration leaves to others. If another resource sets it, the \
finding names both. It is an error where resources that are applied at the same time each write one list back whole, \
and a later read lacks the item of one of them.",
    example: "\
returned #1  GET /queues/7   \"alert_email\": \"ops@shop.test\"
sent     #2  PUT /queues/7   (not in the request)
returned #3  GET /queues/7   (not in the response)",
    next_step: "\
Set the value again where it came from, and report it to the provider.",
    of_call: Some(detect),
    ..Definition::BLANK
};

/// The findings on the update and on the resource that lost its value have one cause.
pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, writer) = (value.name(), value.past().and_then(|past| past.by));
    let field = value
        .trace
        .returned
        .or(value.trace.earlier)
        .map(|link| link.field);
    let cause = fingerprint((
        writer.clone().or(value.of.call.map(ResourceCall::label)),
        field.map(|own| own.name().key()),
    ));
    let message = match writer {
        Some(writer) => format!("the write of {writer} wiped `{name}`, and the plan puts it back"),
        None => format!("the update wiped `{name}`, which the plan did not change"),
    };
    Finding {
        cause: Some(cause),
        ..finding
    }
    .saying(message)
    .with_note(
        value
            .other_setter()
            .map(|other| format!("{} sets it.", other.label())),
    )
}

pub fn describe_race(mut finding: Finding, value: &ValueEvidence) -> Finding {
    let (Some(race), run) = (&value.of.lost_race, value.of.run) else {
        return finding;
    };
    let lacking =
        |step, id| TrailEntry::new(step, Some(id), format!("{}   (without it)", run.label(id)));
    finding.trail.retain(|entry| entry.step <= Step::Sent);
    finding.notes.clear();
    finding.cause = Some(race.write.route);
    finding
        .saying(format!("{} wrote the same list at the same time, and so wiped `{} = {}`", race.winner.label(), value.name(), value.show_wanted()))
        .with_trail([lacking(Step::Sent, race.winning_write), lacking(Step::Returned, race.read)])
        .with_help("Apply with `-parallelism=1`, and report it: the provider needs a lock from its read to its write.")
}

/// The most fields that are named beside the first.
const NAMED: usize = 8;

fn detect(evidence: &Evidence) -> Option<Finding> {
    evidence
        .call
        .filter(|call| call.updates() && !evidence.ended_badly())?;
    let [before, write, after] = evidence
        .traffic
        .settings()
        .find_map(|write| around(evidence, write))?;
    let is_gone = |field: &Field| {
        let mut namesakes = after
            .fields
            .iter()
            .filter(|later| later.name().key() == field.name().key());
        namesakes.all(|later| later.path.id == field.path.id && later.is_zero())
    };
    let mut wiped = before.fields.iter().filter(|field| {
        field.origin == Origin::Tree
            && !field.is_zero()
            && is_gone(field)
            && is_unmanaged(evidence, field)
    });
    let field = wiped.next()?;
    let others = Vec::from_iter(
        wiped
            .take(NAMED)
            .map(|other| format!("`{}`", other.name().text)),
    );
    let name = &field.name().text;
    let message = format!("the update wiped `{name}`, which the resource does not manage");
    let trail = [
        trail::answer(before, &format!("\"{name}\": {}", field.show(false))),
        write.entry_without_field(),
        trail::answer(after, "(empty, or not in the response)"),
    ];
    let finding = RULE
        .finding(Severity::Warning, Blame::Provider, message)
        .with_trail(trail);
    let finding = finding.marking_answer(before.digest.id, &field.pointer, "gone after the update");
    Some(
        finding
            .with_note((!others.is_empty()).then(|| format!("Also gone: {}.", others.join(", ")))),
    )
}

/// The write, between the last reads of its URL before it and after it.
fn around<'a>(evidence: &Evidence<'a>, write: &'a Message<'a>) -> Option<[&'a Message<'a>; 3]> {
    let place = write.digest.place.filter(|_| write.whole)?;
    let is_there = |read: &&Message| {
        read.whole && read.digest.place == Some(place) && !read.is_in_transition()
    };
    Some([
        evidence.traffic.earlier.iter().rfind(is_there)?,
        write,
        evidence.traffic.reads.iter().rfind(is_there)?,
    ])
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
        || field.parents().any(is_aside)
        || field.name().text.starts_with("last");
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
