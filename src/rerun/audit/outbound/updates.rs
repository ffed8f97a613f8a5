//! Changes an attribute in an update, has that refused, and empties it again.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{AttributeProber, OF_A_VALUE, Probe, doubt_of_reading, held_in};
use crate::diagnosis::finding::Finding;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::{
    api_error, dropped_value, misread_value, never_sent, uncleared_value,
};
use crate::rerun::audit::attribute::SettableAttribute;
use crate::rerun::audit::driver::Halt;
use crate::rerun::audit::outcome::{Interference, Observation};
use crate::rerun::audit::trial::{SentFields, Trial, UpdateCourse};
use crate::rerun::audit::values;
use crate::wire::value::{self, is_blank};

/// An update did not send an empty value. That is harmless if the call replaces the object.
pub struct Omission {
    observation: Observation,
    /// Those in which the attribute travels.
    fields: BTreeSet<(String, String)>,
    sent: SentFields,
    /// A recording shows an object without the attribute, so the API allows that.
    pub may_be_empty: bool,
}

impl AttributeProber<'_, '_> {
    /// The updates, and the create with a zero.
    pub(super) fn change(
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
    pub(super) fn weigh(&mut self, omission: Omission, replaces: bool, is_proven: bool) {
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
