//! The way out: each attribute set, changed, zero and cleared, in a create and in an update.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::{Value, json};

use super::answers::AnswerField;
use super::attribute::SettableAttribute;
use super::driver::{self, Halt};
use super::mock::MockObject;
use super::outcome::{Interference, Observation, TypeNotes, UnfollowedAttribute};
use super::scene::Scene;
use super::trial::{SentFields, Trial, TrialRunner, UpdateCourse};
use super::{inbound, values};
use crate::diagnosis::conformance::without_indexes;
use crate::diagnosis::finding::Finding;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::{
    altered_value, api_error, dropped_value, misread_value, misspelled_field, never_sent,
    provider_crash, uncleared_value,
};
use crate::model::resource::Mode;
use crate::wire::value::{self, is_blank};

/// For one attribute.
const MOST_VALIDATIONS: usize = 20;
const MOST_CREATES: usize = 4;
/// The rules that the mock cannot provoke by spelling a value otherwise than the API would.
const OF_A_VALUE: [Definition; 5] = [
    dropped_value::RULE,
    altered_value::RULE,
    misspelled_field::RULE,
    uncleared_value::RULE,
    misread_value::RULE,
];

pub struct AttributeProber<'a, 'd> {
    runner: TrialRunner<'a, 'd>,
    baseline: Trial,
    /// The fields that differ between two equal creates.
    volatile: BTreeSet<(String, String)>,
    /// Every recorded configuration of the type.
    recorded: &'a [&'a Value],
    notes: &'a mut TypeNotes,
    /// The fields that an update sends when their attribute changes.
    updatable: BTreeSet<(String, String)>,
    /// By the path of their block.
    references: BTreeMap<String, Result<Trial, String>>,
    omissions: Vec<Omission>,
    has_tried_refusal: bool,
}

/// An update did not send an empty value. That is harmless if the call replaces the object.
struct Omission {
    observation: Observation,
    /// Those in which the attribute travels.
    fields: BTreeSet<(String, String)>,
    sent: SentFields,
    /// A recording shows an object without the attribute, so the API allows that.
    may_be_empty: bool,
}

/// A create with a value that the provider takes.
struct Probe {
    value: Value,
    trial: Trial,
}

impl<'a, 'd> AttributeProber<'a, 'd> {
    pub fn new(
        mut runner: TrialRunner<'a, 'd>,
        baseline: Trial,
        recorded: &'a [&'a Value],
        notes: &'a mut TypeNotes,
    ) -> Result<Self, Halt> {
        let again = runner.create(&baseline.configured, MockObject::default())?;
        Ok(Self {
            volatile: differences(&baseline.sent(), &again.sent()),
            runner,
            baseline,
            recorded,
            notes,
            updatable: BTreeSet::new(),
            references: BTreeMap::new(),
            omissions: Vec::new(),
            has_tried_refusal: false,
        })
    }

    /// `replaces` says that a recording shows an update to empty what it leaves out.
    pub fn run(mut self, attributes: &[SettableAttribute], replaces: bool) -> Result<(), Halt> {
        for attribute in attributes {
            let reason = match self.runner.is_too_slow() {
                true => Some("too many of the type's calls ran past the deadline".to_owned()),
                false => self.follow(attribute)?,
            };
            let (coverage, attribute) = (&mut self.notes.coverage, attribute.path.clone());
            match reason {
                Some(reason) => coverage
                    .unfollowed
                    .push(UnfollowedAttribute { attribute, reason }),
                None => coverage.followed.push(attribute),
            }
        }
        let is_proven = self.omissions.iter().any(|own| own.may_be_empty);
        for omission in std::mem::take(&mut self.omissions) {
            self.weigh(omission, replaces, is_proven);
        }
        self.notes.doubt_blind_reads();
        Ok(())
    }

    /// Returns why the attribute could not be followed to the wire and back.
    fn follow(&mut self, attribute: &SettableAttribute) -> Result<Option<String>, Halt> {
        if attribute.member.write_only || attribute.member.nested.is_some() {
            return Ok(Some(
                if attribute.member.write_only {
                    "it is write-only"
                } else {
                    "it is nested too deeply"
                }
                .into(),
            ));
        }
        let reference = match self.reference(attribute)? {
            Ok(trial) => trial,
            Err(error) => return Ok(Some(format!("its block cannot be added: {error}"))),
        };
        let probes = match self.probes(attribute, &reference)? {
            Ok(probes) => probes,
            Err(error) => return Ok(Some(format!("no value was taken: {error}"))),
        };
        let (before, mut fields) = (reference.sent(), BTreeSet::new());
        for probe in &probes {
            fields.extend(
                differences(&before, &probe.trial.sent())
                    .difference(&self.volatile)
                    .cloned(),
            );
        }
        let is_address = probes.iter().any(|own| own.trial.object.alias.is_some());
        if !is_address {
            for probe in &probes {
                self.judge_create(attribute, &probe.trial, fields.is_empty());
            }
        }
        if self.runner.kind.mode == Mode::Data {
            return Ok(fields
                .is_empty()
                .then(|| "no request changes with it".into()));
        }
        let held = held_in(&probes, &reference);
        let course = self.change(attribute, &reference, &probes, &fields)?;
        if is_address {
            return Ok(None);
        }
        if fields.is_empty() {
            return Ok(Some("no request of the create changes with it".into()));
        }
        if !self.runner.can_refresh {
            return Ok(Some(
                "no recording has a refresh. Record a plan after the apply".into(),
            ));
        }
        if self.notes.has_accused(&attribute.path) {
            return Ok(None);
        }
        let trials = Vec::from_iter(probes.iter().map(|own| &own.trial));
        inbound::change_outside(
            &mut self.runner,
            attribute,
            &trials,
            &held,
            course == UpdateCourse::Replaces,
            self.notes,
        )
    }

    /// A create that has the attribute's blocks. What goes wrong in it is the block's doing.
    fn reference(&mut self, attribute: &SettableAttribute) -> Result<Result<Trial, String>, Halt> {
        let Some(block) = attribute.block() else {
            return Ok(Ok(self.baseline.clone()));
        };
        if let Some(known) = self.references.get(&block.path) {
            return Ok(known.clone());
        }
        let frame = self.frame(attribute)?;
        let reference = match frame == self.baseline.configured {
            true => Ok(self.baseline.clone()),
            false => self.create(&block, &frame, None)?,
        };
        self.references.insert(block.path, reference.clone());
        Ok(reference)
    }

    /// The recorded configuration with the attribute's blocks. What a new one requires gets a value that its validator names.
    fn frame(&mut self, attribute: &SettableAttribute) -> Result<Value, Halt> {
        let mut frame = attribute.make_room(&self.baseline.configured);
        for _ in 0..MOST_CREATES {
            if frame == self.baseline.configured {
                break;
            }
            let change = self.runner.validate(&frame)?;
            let errors = change.diagnostics.iter().filter(|own| own.error);
            let mends = errors.filter_map(|error| {
                let at = error.pointer.as_deref()?;
                let kind = if frame.pointer(at)?.is_number() {
                    "number"
                } else {
                    frame.pointer(at)?.as_str().map(|_| "string")?
                };
                Some((
                    at,
                    values::offered(&error.on_one_line(), &kind.into())
                        .into_iter()
                        .next()?,
                ))
            });
            let Some((at, value)) = mends.min_by_key(|(at, _)| *at) else {
                break;
            };
            if let Some(place) = frame.pointer_mut(at) {
                *place = value;
            }
        }
        Ok(frame)
    }

    /// One for the first value that is taken, or for a flag one for each of the two.
    fn probes(
        &mut self,
        attribute: &SettableAttribute,
        reference: &Trial,
    ) -> Result<Result<Vec<Probe>, String>, Halt> {
        let (member, current) = (attribute.member, attribute.get(&reference.configured));
        let stored = attribute.get(&reference.state.value);
        let recorded = self
            .recorded
            .iter()
            .map(|own| attribute.get(own))
            .filter(|own| !value::is_zero(own));
        let like = recorded
            .clone()
            .chain([stored])
            .next()
            .unwrap_or(&Value::Null);
        let is_flag = member.value_type == "bool";
        let made = values::ladder(&member.name, &member.value_type, like);
        // A recorded word may be one of a few that the API takes. A recorded list may have just one item.
        let mut open = VecDeque::from_iter(
            recorded
                .filter(|own| own.is_string() && !value::is_hidden(own))
                .take(2)
                .cloned()
                .chain(made),
        );
        let (mut probes, mut tried, mut failures, mut error) = (
            Vec::new(),
            Vec::new(),
            0,
            "the audit has none of its type".to_owned(),
        );
        while tried.len() < MOST_VALIDATIONS
            && failures < MOST_CREATES
            && let Some(value) = open.pop_front()
        {
            if tried.contains(&value) || (!is_flag && (value == *current || value == *stored)) {
                continue;
            }
            tried.push(value.clone());
            let old = stored.as_str().filter(|old| self.is_in_url(old));
            let alias = value
                .as_str()
                .zip(old)
                .map(|(new, old)| (new.to_owned(), old.to_owned()));
            let calls = self.runner.driver.calls;
            match self.create(
                attribute,
                &attribute.set(&reference.configured, &value),
                alias,
            )? {
                Ok(trial) => probes.push(Probe { value, trial }),
                Err(said) => {
                    failures += usize::from(self.runner.driver.calls > calls + 1);
                    if tried.len() == 1 {
                        open.extend(values::offered(&said, &member.value_type));
                        error = said;
                    }
                }
            }
            if (!is_flag && !probes.is_empty())
                || self.runner.is_too_slow()
                || self.notes.has_accused(&attribute.path)
            {
                break;
            }
        }
        Ok(if probes.is_empty() {
            Err(error)
        } else {
            Ok(probes)
        })
    }

    fn is_in_url(&self, text: &str) -> bool {
        let mut paths = self
            .runner
            .answers
            .all
            .iter()
            .map(|own| format!("{}/", own.call.part("path")));
        !text.is_empty() && paths.any(|path| path.contains(&format!("/{text}/")))
    }

    /// The error is the provider's. A crash is noted.
    fn create(
        &mut self,
        attribute: &SettableAttribute,
        configured: &Value,
        alias: Option<(String, String)>,
    ) -> Result<Result<Trial, String>, Halt> {
        if let Some(error) = self.refusal_of(attribute, configured)? {
            return Ok(Err(error));
        }
        let mut object = MockObject::default();
        (object.alias, object.may_invent) = (alias, !attribute.member.sensitive);
        let mut trial = self.runner.create(configured, object.clone())?;
        // The API may well have another type for a field that the mock made up.
        if !trial.is_sound() && !trial.object.invented.is_empty() {
            object.may_invent = false;
            trial = self.runner.create(configured, object)?;
        }
        self.note_crash(attribute, &trial);
        Ok(match trial.is_sound() {
            true => Ok(trial),
            false => Err(trial
                .error()
                .unwrap_or_else(|| "the create leaves no state".into())),
        })
    }

    fn refusal_of(
        &mut self,
        attribute: &SettableAttribute,
        configured: &Value,
    ) -> Result<Option<String>, Halt> {
        let mut scene = Scene::default();
        scene.add_call(self.runner.validate(configured)?);
        let error = scene.calls.iter().find_map(driver::first_error);
        self.note_crash(
            attribute,
            &Trial {
                scene,
                ..Trial::default()
            },
        );
        Ok(error)
    }

    fn note_crash(&mut self, attribute: &SettableAttribute, trial: &Trial) {
        if !trial.has_crashed() || trial.strayed.is_some() {
            return;
        }
        let question = (trial.object.has_improvised || trial.object.has_filled_null).then(|| {
            "The provider crashed after an answer that the audit had to make up. Does it crash with the API's?".to_owned()
        });
        let mut faults = trial.scene.faults().into_iter();
        if let Some(finding) = faults.find(|own| own.rule == provider_crash::RULE.rule()) {
            let last = trial
                .scene
                .calls
                .iter()
                .rfind(|own| !own.configured.is_absent());
            let set = last.map(|own| {
                format!(
                    "The audit had set `{} = {}`.",
                    attribute.path,
                    value::quote(attribute.get(&own.configured.value))
                )
            });
            let observation = Observation::new(
                finding.with_note(set),
                Some(&attribute.path),
                "",
                &trial.scene,
            );
            self.notes.observations.push(observation.asking(question));
        }
    }

    /// What the diagnosis holds against the provider over this attribute, under one of these rules.
    fn fault(
        &self,
        attribute: &SettableAttribute,
        trial: &Trial,
        rules: &[Definition],
    ) -> Option<Finding> {
        if trial.strayed.is_some() || self.notes.has_accused(&attribute.path) {
            return None;
        }
        let own = format!("{}.", attribute.path);
        let is_about = |path: &str| format!("{}.", without_indexes(path)).starts_with(&own);
        let mut faults = trial.scene.faults().into_iter();
        faults.find(|found| {
            rules.iter().any(|rule| rule.rule() == found.rule)
                && found.attribute.as_deref().is_some_and(is_about)
        })
    }

    fn judge_create(&mut self, attribute: &SettableAttribute, trial: &Trial, is_unsent: bool) {
        let Some(finding) = self.fault(attribute, trial, &OF_A_VALUE) else {
            return;
        };
        // The mock cannot accuse over a field that it made up.
        if !trial.object.invented.is_empty() && finding.rule != misspelled_field::RULE.rule() {
            return;
        }
        let is_zero = value::is_zero(attribute.get(&trial.configured));
        let question = if is_unsent && !is_zero && self.runner.kind.mode == Mode::Managed {
            Some("No request of the create has these. Do they apply only with other settings, or to other versions of the API?".to_owned())
        } else {
            doubt_of_reading(&finding, trial)
        };
        let observation = Observation::new(
            finding,
            Some(&attribute.path),
            if is_zero { "zero" } else { "create" },
            &trial.scene,
        );
        self.notes.observations.push(observation.asking(question));
    }

    /// The updates, and the create with a zero.
    fn change(
        &mut self,
        attribute: &SettableAttribute,
        reference: &Trial,
        probes: &[Probe],
        fields: &BTreeSet<(String, String)>,
    ) -> Result<UpdateCourse, Halt> {
        let member = attribute.member;
        let Some(set) = probes.iter().find(|own| !value::is_zero(&own.value)) else {
            return Ok(UpdateCourse::Unplanned);
        };
        let mut zero = probes
            .iter()
            .find(|own| value::is_zero(&own.value))
            .map(|own| own.trial.clone());
        // Unless the mock holds the number, its answer has the recorded one whatever is sent.
        if member.value_type == "number" && !held_in(probes, reference).is_empty() {
            zero = self
                .create(
                    attribute,
                    &attribute.set(&reference.configured, &json!(0)),
                    None,
                )?
                .ok();
            if let Some(trial) = &zero {
                self.judge_create(attribute, trial, false);
            }
        }
        // From a zero, so that a flag changes whatever was recorded. But the API may not hold one that was left out.
        let is_held = |trial: &&Trial| value::is_zero(attribute.get(&trial.state.value));
        let mut before = zero.as_ref().filter(is_held).unwrap_or(reference).clone();
        (before.object.alias, before.object.may_invent) =
            (set.trial.object.alias.clone(), set.trial.object.may_invent);
        let (changed, course) = self.runner.update(&before, &set.trial.configured)?;
        self.note_crash(attribute, &changed);
        if course == UpdateCourse::Replaces || fields.is_empty() {
            return Ok(course);
        }
        let rules: &[Definition] = match changed.is_sound() {
            true if before.object.alias.is_some() => &[uncleared_value::RULE],
            true => &OF_A_VALUE,
            false => &[never_sent::RULE],
        };
        if let Some(finding) = self
            .fault(attribute, &changed, rules)
            .filter(|own| !rests_on_invention(own, &changed))
        {
            let question = doubt_of_reading(&finding, &changed);
            self.notes.observations.push(
                Observation::new(finding, Some(&attribute.path), "update", &changed.scene)
                    .asking(question),
            );
        }
        if course != UpdateCourse::Applied || !changed.is_sound() || before.object.alias.is_some() {
            return Ok(course);
        }
        let is_own = |(_, at): &(String, String)| {
            fields
                .iter()
                .any(|(_, own)| own.rsplit('/').next() == at.rsplit('/').next())
        };
        let own = BTreeSet::from_iter(changed.sent().into_keys().filter(is_own));
        self.updatable.extend(own.iter().cloned());
        if !own.is_empty() {
            self.refuse(attribute, &before, set)?;
            self.empty(attribute, set, own)?;
        }
        Ok(course)
    }

    /// The API refuses the update. That must be an error, and leave no value in the state that no read corrects.
    fn refuse(
        &mut self,
        attribute: &SettableAttribute,
        before: &Trial,
        set: &Probe,
    ) -> Result<(), Halt> {
        let is_first = !std::mem::replace(&mut self.has_tried_refusal, true);
        if !is_first && !attribute.member.sensitive {
            return Ok(());
        }
        let before = Trial {
            refuses_writes: true,
            ..before.clone()
        };
        let (trial, _) = self.runner.update(&before, &set.trial.configured)?;
        let found = match trial.is_sound() {
            true => trial
                .scene
                .faults()
                .into_iter()
                .find(|own| own.rule == api_error::RULE.rule())
                .map(|own| {
                    (
                        own.saying(
                            "the API refuses the update, and the provider reports a success".into(),
                        ),
                        None,
                    )
                }),
            false
                if attribute.member.sensitive
                    && set.trial.object.edits == self.baseline.object.edits =>
            {
                self.fault(attribute, &trial, &[misread_value::RULE])
                    .map(|own| (own, Some(&*attribute.path)))
            }
            false => None,
        };
        if let Some((finding, name)) = found {
            let finding = finding.with_note(
                "The audit refused the update, as the API would an invalid one.".to_owned(),
            );
            self.notes.observations.push(
                Observation::new(finding, name, "refusal", &trial.scene)
                    .after(Interference::Refused),
            );
        }
        Ok(())
    }

    /// Removes the value from the configuration, and sets it to zero.
    fn empty(
        &mut self,
        attribute: &SettableAttribute,
        set: &Probe,
        fields: BTreeSet<(String, String)>,
    ) -> Result<(), Halt> {
        let member = attribute.member;
        // What is computed stays when it is removed, so only an empty list clears it.
        let has_zero = set.value.is_boolean()
            || set.value.is_number()
            || (member.computed && set.value.is_array());
        let removal = (!member.required).then_some(Value::Null);
        for value in removal
            .into_iter()
            .chain(has_zero.then(|| values::zero_like(&set.value)))
        {
            let configured = attribute.set(&set.trial.configured, &value);
            if self.refusal_of(attribute, &configured)?.is_some() {
                continue;
            }
            let (trial, course) = self.runner.update(&set.trial, &configured)?;
            self.note_crash(attribute, &trial);
            let sent = trial.sent();
            if course != UpdateCourse::Applied
                || !trial.is_sound()
                || fields.iter().any(|own| sent.contains_key(own))
            {
                continue;
            }
            if let Some(finding) = self.fault(
                attribute,
                &trial,
                &[uncleared_value::RULE, dropped_value::RULE],
            ) {
                let observation =
                    Observation::new(finding, Some(&attribute.path), "clear", &trial.scene);
                let may_be_empty = set.value.is_boolean()
                    || self
                        .recorded
                        .iter()
                        .any(|own| own.is_object() && value::is_zero(attribute.get(own)));
                self.omissions.push(Omission {
                    observation,
                    fields,
                    sent,
                    may_be_empty,
                });
                break;
            }
        }
        Ok(())
    }

    /// `is_proven` says that the API is known to allow the empty value, or that of another attribute with this mistake.
    fn weigh(&mut self, omission: Omission, replaces: bool, is_proven: bool) {
        let Omission {
            mut observation,
            fields,
            sent,
            ..
        } = omission;
        let Some((call, _)) = fields.first() else {
            return;
        };
        let created = self.baseline.sent();
        let was_set = |at: &String| {
            created
                .iter()
                .any(|((_, own), sent)| own == at && !is_blank(sent) && !value::is_zero(sent))
        };
        // A call that leaves out what did not change would wipe that, if it replaced the object.
        let mut others = self
            .updatable
            .difference(&fields)
            .filter(|(own, at)| own == call && was_set(at));
        let is_partial = others.any(|field| !sent.contains_key(field));
        let merges =
            call.starts_with("PATCH ") || is_partial || sent.keys().all(|(own, _)| own != call);
        if merges || !replaces {
            // One mistake is behind a removal and a zero that are left out, though they have two rules.
            observation.cause = call.clone();
            let doubt = match (merges, is_proven) {
                (true, true) => None,
                (true, false) => Some("Can the API hold them empty?".to_owned()),
                (false, _) => Some(format!("Does {call} keep a field that it is not sent?")),
            };
            let question = doubt.map(|own| format!("An update leaves these out when they are emptied. {own} If so, they can never be cleared."));
            self.notes.observations.push(observation.asking(question));
        }
    }
}

/// Only a value that went missing on the way out is the provider's fault whatever the API would return.
fn rests_on_invention(finding: &Finding, trial: &Trial) -> bool {
    !trial.object.invented.is_empty() && finding.rule == misread_value::RULE.rule()
}

/// A field that was null in the recording may stay so, while the API keeps the value elsewhere.
fn doubt_of_reading(finding: &Finding, trial: &Trial) -> Option<String> {
    let is_doubtful = finding.rule == misread_value::RULE.rule() && trial.object.has_filled_null;
    is_doubtful.then(|| "A read does not take these from the fields of their names, which were null in the recording. Does the API return them there?".to_owned())
}

fn differences(a: &SentFields, b: &SentFields) -> BTreeSet<(String, String)> {
    a.keys()
        .chain(b.keys())
        .filter(|key| a.get(*key) != b.get(*key))
        .cloned()
        .collect()
}

/// The fields of answers that changed with the attribute.
fn held_in(probes: &[Probe], reference: &Trial) -> BTreeSet<AnswerField> {
    let before = &reference.object.edits;
    let changed = probes.iter().flat_map(|probe| {
        let after = &probe.trial.object.edits;
        after
            .keys()
            .chain(before.keys())
            .filter(move |field| after.get(*field) != before.get(*field))
    });
    changed.cloned().collect()
}
