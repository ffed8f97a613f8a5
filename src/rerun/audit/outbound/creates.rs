//! Finds values that the provider takes for an attribute, and creates an object with each.

use std::collections::VecDeque;

use serde_json::Value;

use super::{AttributeProber, OF_A_VALUE, Probe, doubt_of_reading};
use crate::diagnosis::rules::misspelled_field;
use crate::model::resource::Mode;
use crate::rerun::audit::attribute::SettableAttribute;
use crate::rerun::audit::driver::Halt;
use crate::rerun::audit::mock::MockObject;
use crate::rerun::audit::outcome::Observation;
use crate::rerun::audit::trial::Trial;
use crate::rerun::audit::values;
use crate::wire::value;

/// For one attribute.
const MOST_VALIDATIONS: usize = 20;
const MOST_CREATES: usize = 4;

impl AttributeProber<'_, '_> {
    /// A create that has the attribute's blocks. What goes wrong in it is the block's doing.
    pub(super) fn reference(
        &mut self,
        attribute: &SettableAttribute,
    ) -> Result<Result<Trial, String>, Halt> {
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
    pub(super) fn probes(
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
    pub(super) fn create(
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

    pub(super) fn judge_create(
        &mut self,
        attribute: &SettableAttribute,
        trial: &Trial,
        is_unsent: bool,
    ) {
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
}
