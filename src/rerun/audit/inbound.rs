//! The way back: the object is changed, emptied or deleted outside Terraform, and a refresh must notice.
//!
//! The diagnosis cannot call an unread field a mistake, since it may be a namesake. Here it is known to
//! hold the attribute, and to be all that changed.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::answers::{AnswerField, last_key};
use super::attribute::SettableAttribute;
use super::driver::{Driver, Halt};
use super::outcome::{Interference, Observation, TypeNotes};
use super::recorded::RecordedObject;
use super::trial::{Trial, TrialRunner};
use super::values::{other_than, zero_like};
use crate::diagnosis::finding::{Blame, Severity, Step, TrailEntry};
use crate::diagnosis::rules::{api_error, misread_value, provider_crash};
use crate::model::exchange::Response;
use crate::model::traffic::Summary;
use crate::wire::value::{self, quote};

/// Each costs a restart, if the provider crashes.
const MOST_INNER_OBJECTS: usize = 6;

/// Returns why the attribute could not be followed back. `trials` have set it, and `held` are its fields in the answers.
pub fn change_outside(
    runner: &mut TrialRunner,
    attribute: &SettableAttribute,
    trials: &[&Trial],
    held: &BTreeSet<AnswerField>,
    is_fixed: bool,
    notes: &mut TypeNotes,
) -> Result<Option<String>, Halt> {
    let Some((set, field)) = trials.first().zip(
        held.iter()
            .rfind(|(answer, _)| runner.answers.all[*answer].call.is_read()),
    ) else {
        return Ok(Some("no recorded read has a field for it".into()));
    };
    let is_invented = set.object.invented.contains(field);
    // A flag goes from false to true here, and back below.
    let from = trials.last().unwrap_or(set);
    let changed = drift(runner, from, held, &|now, _| Some(other_than(now)))?;
    if changed.object.edits == from.object.edits {
        return Ok(Some("the audit has no other value for its field".into()));
    }
    if !changed.is_sound() {
        return Ok(Some(format!(
            "a changed answer fails the refresh: {}",
            changed
                .error()
                .unwrap_or_else(|| "the resource is dropped".into())
        )));
    }
    if is_unnoticed(from, &changed) {
        let excuse = match () {
            () if is_invented => Some("no recorded read has a field for it"),
            () if !changed.object.served.contains(&field.0) => {
                Some("a refresh does not ask for the answer that has it")
            }
            () if attribute.member.sensitive => Some("it is sensitive, and not read"),
            () if is_fixed => Some("it is not read, and only a replacement changes it"),
            () => None,
        };
        if excuse.is_none() {
            let message = format!(
                "a read does not store `{}`, so a change outside Terraform is never seen",
                attribute.path
            );
            notes.observations.push(observe(
                runner, attribute, &changed, field, message, "unread",
            ));
        }
        return Ok(excuse.map(str::to_owned));
    }
    notes.has_seen_change = true;
    if attribute.member.required
        || is_fixed
        || value::is_zero(set.object.held(field, &runner.answers))
    {
        return Ok(None);
    }
    // The recording shows how the API says that the field is empty, if it was empty then.
    let is_known = value::is_zero(runner.answers.recorded(field));
    let emptied = drift(runner, set, held, &|now, recorded| {
        // A field that was null until it was set is, as a rule, empty once it is cleared.
        let is_empty = value::is_zero(recorded) && !recorded.is_null();
        (!is_invented).then(|| {
            if is_empty {
                recorded.clone()
            } else {
                zero_like(now)
            }
        })
    })?;
    if emptied.is_sound() && is_unnoticed(set, &emptied) && !attribute.member.sensitive {
        let message = format!(
            "a read keeps the old `{}` when the API has none, so its removal outside Terraform is never seen",
            attribute.path
        );
        let question = match () {
            () if is_invented => Some(
                "No recorded answer has these, and a read keeps the old value of one that is missing. Does the API leave them out when they are empty?",
            ),
            () if !is_known && !set.object.held(field, &runner.answers).is_boolean() => Some(
                "A read keeps the old value of these when the answer's is empty. Can the API hold them empty?",
            ),
            () => None,
        };
        let observation = observe(runner, attribute, &emptied, field, message, "emptied");
        notes
            .observations
            .push(observation.asking(question.map(str::to_owned)));
    }
    Ok(None)
}

/// Refreshes after `change` has given each field a value, or none, from its present and its recorded one.
fn drift(
    runner: &mut TrialRunner,
    before: &Trial,
    fields: &BTreeSet<AnswerField>,
    change: &dyn Fn(&Value, &Value) -> Option<Value>,
) -> Result<Trial, Halt> {
    let mut trial = before.clone();
    trial.object.served.clear();
    for field in fields {
        let changed = change(
            before.object.held(field, &runner.answers),
            runner.answers.recorded(field),
        );
        trial.object.edits.shift_remove(field);
        trial.object.edits.insert(field.clone(), changed);
    }
    runner.review(&mut trial)?;
    Ok(trial)
}

/// Any change in the state counts, since the field may feed another attribute.
fn is_unnoticed(before: &Trial, after: &Trial) -> bool {
    before.state.value == after.state.value && !after.plans_a_change()
}

fn observe(
    runner: &TrialRunner,
    attribute: &SettableAttribute,
    trial: &Trial,
    field: &AnswerField,
    message: String,
    cause: &str,
) -> Observation {
    let (read, held) = (
        Summary::of(&runner.answers.all[field.0].exchange).label(),
        trial.object.held(field, &runner.answers),
    );
    let returned = format!(
        "{read}   {}: {}   (changed by the audit)",
        quote(&last_key(&field.1).into()),
        quote(held)
    );
    let stored = format!(
        "{} = {}",
        attribute.path,
        quote(attribute.get(&trial.state.value))
    );
    let mut finding = misread_value::RULE.finding(Severity::Error, Blame::Provider, message);
    finding.pointer = Some(field.1.clone());
    let finding = finding.with_trail([
        TrailEntry::new(Step::Returned, None, returned),
        TrailEntry::new(Step::Stored, None, stored),
    ]);
    let change = Interference::Changed {
        read,
        pointer: field.1.clone(),
        value: held.clone(),
    };
    Observation::new(finding, Some(&attribute.path), cause, &trial.scene).after(change)
}

/// How the API said that an object of the type is not there. APIs differ too much for a guess.
pub fn recorded_absence(driver: &Driver, objects: &[&RecordedObject]) -> Option<Response> {
    let recording = driver.recording();
    let ids = objects
        .iter()
        .flat_map(|own| &own.calls)
        .flat_map(|(_, ids)| ids);
    let reads = ids
        .filter_map(|id| recording.summary(*id))
        .filter(|own| &*own.method == "GET" && own.status == Some(200));
    // At a URL where the object was also found, so it is no missing feature. A test's own check counts too.
    let found = HashSet::<_>::from_iter(reads.map(|own| &own.url));
    let mut absences = recording
        .summaries()
        .iter()
        .filter(|own| matches!(own.status, Some(404 | 410)));
    let absence = absences.find(|own| &*own.method == "GET" && found.contains(&own.url))?;
    let mut response = recording.exchange(absence.id)?.response?;
    response
        .headers
        .0
        .retain(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    Some(response)
}

/// The id in the state need not be the one to import by, so only a read that goes without any id counts.
pub fn import(
    runner: &mut TrialRunner,
    baseline: &Trial,
    notes: &mut TypeNotes,
) -> Result<(), Halt> {
    let Some(id) = baseline.state.value["id"].as_str() else {
        return Ok(());
    };
    let trial = runner.import(baseline, id)?;
    let has_gap = |read: &String| read.ends_with('/') || read.contains("//");
    if trial.strayed.as_ref().is_some_and(has_gap) && !trial.scene.faults().is_empty() {
        let read = trial.strayed.as_deref().unwrap_or_default();
        let message = format!("an import does not use its id, and reads {read}");
        let finding = api_error::RULE.finding(Severity::Error, Blame::Provider, message);
        let observation = Observation::new(finding, None, "import", &baseline.scene);
        notes
            .observations
            .push(observation.after(Interference::Imported));
    }
    Ok(())
}

pub fn delete_outside(
    runner: &mut TrialRunner,
    baseline: &Trial,
    gone: Option<Response>,
    notes: &mut TypeNotes,
) -> Result<(), Halt> {
    if gone.is_none() {
        return Ok(());
    }
    let mut trial = Trial {
        gone,
        ..baseline.clone()
    };
    runner.review(&mut trial)?;
    // A resource that is kept and emptied is written again by the next apply.
    if trial.strayed.is_some()
        || (trial.error().is_none() && (trial.state.value.is_null() || trial.plans_a_change()))
    {
        return Ok(());
    }
    let mut faults = trial.scene.faults().into_iter();
    if let Some(finding) = faults.find(|own| own.attribute.is_none()) {
        let finding = finding.with_note(
            "The audit answered that the object is gone, as the API did in a recording.".to_owned(),
        );
        notes
            .observations
            .push(Observation::new(finding, None, "", &trial.scene).after(Interference::Deleted));
    }
    Ok(())
}

/// An object within the answer is null. Most APIs always send theirs, so a crash is a question.
pub fn null_inner_objects(
    runner: &mut TrialRunner,
    baseline: &Trial,
    notes: &mut TypeNotes,
) -> Result<(), Halt> {
    let Some(answer) = runner.answers.own_read() else {
        return Ok(());
    };
    let read = Summary::of(&runner.answers.all[answer].exchange).label();
    for at in runner
        .answers
        .inner_objects(answer)
        .into_iter()
        .take(MOST_INNER_OBJECTS)
    {
        let trial = drift(runner, baseline, &[(answer, at.clone())].into(), &|_, _| {
            Some(Value::Null)
        })?;
        let mut faults = if trial.has_crashed() {
            trial.scene.faults()
        } else {
            Vec::new()
        }
        .into_iter();
        if let Some(finding) = faults.find(|own| own.rule == provider_crash::RULE.rule()) {
            let question = format!(
                "The provider crashes if {read} has null in `{}`. Can the API answer so?",
                last_key(&at)
            );
            let change = Interference::Changed {
                read: read.clone(),
                pointer: at,
                value: Value::Null,
            };
            notes.observations.push(
                Observation::new(finding, None, "", &trial.scene)
                    .asking(question)
                    .after(change),
            );
        }
    }
    Ok(())
}
