//! The way out: each attribute set, changed, zero and cleared, in a create and in an update.

mod creates;
mod updates;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use updates::Omission;

use super::answers::AnswerField;
use super::attribute::SettableAttribute;
use super::driver::{self, Halt};
use super::inbound;
use super::mock::MockObject;
use super::outcome::{Observation, TypeNotes, UnfollowedAttribute};
use super::scene::Scene;
use super::trial::{SentFields, Trial, TrialRunner, UpdateCourse};
use crate::diagnosis::conformance::without_indexes;
use crate::diagnosis::finding::Finding;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::{
    altered_value, dropped_value, misread_value, misspelled_field, provider_crash, uncleared_value,
};
use crate::model::resource::Mode;
use crate::wire::value;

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
