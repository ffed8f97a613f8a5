//! A short life of one resource against the mock, in the calls that Terraform would make.

use indexmap::IndexMap;
use serde_json::Value;

use super::answers::{RecordedAnswers, flatten};
use super::driver::{self, Driver, Halt};
use super::mock::MockObject;
use super::scene::Scene;
use crate::model::exchange::{Exchange, Response};
use crate::model::resource::{Mode, Phase, ResourceChange};
use crate::model::traffic::Summary;
use crate::rerun::replay::Call;
use crate::terraform::protocol::client::{HeldState, PluginRequest, ResourceType};

/// A provider that waits in one trial will wait in most.
const MOST_LATE: usize = 3;

#[derive(Clone, Default)]
pub struct Trial {
    pub scene: Scene,
    pub object: MockObject,
    pub state: HeldState,
    pub configured: Value,
    /// A read that no recording has the answer to. The provider was refused, so all that follows proves nothing.
    pub strayed: Option<String>,
    pub refuses_writes: bool,
    /// The answer to the object's own read, in place of the mock's.
    pub gone: Option<Response>,
}

/// The fields of requests, by the request's label and the pointer.
pub type SentFields = IndexMap<(String, String), Value>;

impl Trial {
    pub fn error(&self) -> Option<String> {
        let stray = self
            .strayed
            .as_ref()
            .map(|own| format!("no recording has the answer to {own}"));
        stray.or_else(|| self.scene.calls.iter().find_map(driver::first_error))
    }

    pub fn has_crashed(&self) -> bool {
        self.scene.calls.iter().any(driver::has_crashed)
    }

    /// It has a state, and nothing failed.
    pub fn is_sound(&self) -> bool {
        self.error().is_none() && !self.state.value.is_null()
    }

    /// Whether it ends with a plan that is not empty.
    pub fn plans_a_change(&self) -> bool {
        self.scene.calls.last().is_some_and(is_change)
    }

    /// In the last apply.
    pub fn sent(&self) -> SentFields {
        sent_fields(self.scene.applied_exchanges())
    }
}

/// With the URL, and the headers that say whose object is meant.
pub fn sent_fields<'a>(exchanges: impl Iterator<Item = &'a Exchange>) -> SentFields {
    let mut sent = SentFields::new();
    for exchange in exchanges {
        let (label, mut fields) = (Summary::of(exchange).label(), IndexMap::new());
        flatten(&Call::new(&exchange.request).meaning(), "", &mut fields);
        sent.extend(
            fields
                .into_iter()
                .map(|(at, own)| ((label.clone(), at), own)),
        );
    }
    sent
}

fn is_change(plan: &ResourceChange) -> bool {
    plan.phase == Phase::Plan
        && (plan.planned.value != plan.prior.value || !plan.planned.unknown.is_empty())
}

/// What became of a change to the configuration.
#[derive(Clone, Copy, PartialEq)]
pub enum UpdateCourse {
    Applied,
    Replaces,
    /// The plan was empty, or failed.
    Unplanned,
}

/// Runs the trials of one recorded object.
pub struct TrialRunner<'a, 'd> {
    pub driver: &'a mut Driver<'d>,
    pub kind: &'a ResourceType,
    pub answers: RecordedAnswers,
    /// As it was recorded.
    pub configured: Value,
    /// Whether the recording has the answers for a refresh.
    pub can_refresh: bool,
    late: usize,
}

impl<'a, 'd> TrialRunner<'a, 'd> {
    pub fn new(
        driver: &'a mut Driver<'d>,
        kind: &'a ResourceType,
        answers: RecordedAnswers,
        configured: Value,
    ) -> Self {
        Self {
            driver,
            kind,
            answers,
            configured,
            can_refresh: true,
            late: 0,
        }
    }

    pub fn is_too_slow(&self) -> bool {
        self.late >= MOST_LATE
    }

    pub fn validate(&mut self, configured: &Value) -> Result<ResourceChange, Halt> {
        self.driver
            .ask_alone(&PluginRequest::validate(self.kind, configured))
    }

    /// Plans, creates, refreshes and plans again.
    pub fn create(&mut self, configured: &Value, object: MockObject) -> Result<Trial, Halt> {
        self.warm_up()?;
        let mut trial = self.create_only(configured, object, false)?;
        self.review(&mut trial)?;
        Ok(trial)
    }

    /// A refresh and the plan after it.
    pub fn review(&mut self, trial: &mut Trial) -> Result<(), Halt> {
        if self.kind.mode == Mode::Managed && self.can_refresh && trial.is_sound() {
            self.refresh(trial)?;
            if trial.is_sound() {
                self.plan(trial, false)?;
            }
        }
        Ok(())
    }

    /// Goes on from `before` with another configuration. A replacement is not carried out.
    pub fn update(
        &mut self,
        before: &Trial,
        configured: &Value,
    ) -> Result<(Trial, UpdateCourse), Halt> {
        let mut trial = Trial {
            configured: configured.clone(),
            ..before.clone()
        };
        self.refresh(&mut trial)?;
        if !trial.is_sound() {
            return Ok((trial, UpdateCourse::Unplanned));
        }
        let planned = self.plan(&mut trial, false)?;
        if !trial.is_sound() || !trial.plans_a_change() {
            return Ok((trial, UpdateCourse::Unplanned));
        }
        if trial
            .scene
            .calls
            .last()
            .is_some_and(|plan| !plan.forces_replacement.is_empty())
        {
            return Ok((trial, UpdateCourse::Replaces));
        }
        self.apply(&mut trial, &planned, false)?;
        self.review(&mut trial)?;
        Ok((trial, UpdateCourse::Applied))
    }

    /// Imports the object of `created` by its id, and reads it.
    pub fn import(&mut self, created: &Trial, id: &str) -> Result<Trial, Halt> {
        self.warm_up()?;
        let mut trial = Trial {
            scene: Scene::default(),
            ..created.clone()
        };
        trial.state = self.step(&PluginRequest::import(self.kind, id), &mut trial, false)?;
        if trial.is_sound() {
            trial.state = self.step(
                &PluginRequest::read(self.kind, &trial.state),
                &mut trial,
                false,
            )?;
        }
        Ok(trial)
    }

    /// After a start, makes one create that is thrown away, so that a lazy login is in no trial.
    pub fn warm_up(&mut self) -> Result<(), Halt> {
        self.driver.set_up()?;
        if !self.driver.is_warm {
            self.driver.is_warm = true;
            self.create_only(&self.configured.clone(), MockObject::default(), true)?;
            self.driver.set_up()?;
        }
        Ok(())
    }

    fn create_only(
        &mut self,
        configured: &Value,
        object: MockObject,
        lenient: bool,
    ) -> Result<Trial, Halt> {
        let state = HeldState::of(self.kind, &Value::Null);
        let mut trial = Trial {
            object,
            state,
            configured: configured.clone(),
            ..Trial::default()
        };
        if self.kind.mode == Mode::Data {
            trial.state = self.step(
                &PluginRequest::read_data(self.kind, configured),
                &mut trial,
                lenient,
            )?;
            return Ok(trial);
        }
        let planned = self.plan(&mut trial, lenient)?;
        if trial.error().is_none() {
            self.apply(&mut trial, &planned, lenient)?;
        }
        trial.object.exists = true;
        Ok(trial)
    }

    fn refresh(&mut self, trial: &mut Trial) -> Result<(), Halt> {
        self.warm_up()?;
        trial.scene.next_command();
        if self.can_refresh {
            trial.state = self.step(&PluginRequest::read(self.kind, &trial.state), trial, false)?;
        }
        Ok(())
    }

    fn plan(&mut self, trial: &mut Trial, lenient: bool) -> Result<HeldState, Halt> {
        self.step(
            &PluginRequest::plan(self.kind, &trial.state, &trial.configured),
            trial,
            lenient,
        )
    }

    fn apply(&mut self, trial: &mut Trial, planned: &HeldState, lenient: bool) -> Result<(), Halt> {
        let request = PluginRequest::apply(self.kind, &trial.state, planned, &trial.configured);
        trial.state = self.step(&request, trial, lenient)?;
        Ok(())
    }

    fn step(
        &mut self,
        request: &PluginRequest,
        trial: &mut Trial,
        lenient: bool,
    ) -> Result<HeldState, Halt> {
        let answers = &self.answers;
        let (change, state) = self.driver.ask(request, &mut |request, background| {
            let call = Call::new(&request);
            let is_own_read = || {
                answers
                    .own_read()
                    .is_some_and(|read| answers.all[read].is_route_of(&call))
            };
            let response = match &trial.gone {
                Some(gone) if is_own_read() => Some(gone.clone()),
                _ if trial.refuses_writes && !call.is_read() => Some(driver::refusal(&request)),
                _ => trial
                    .object
                    .answer(&call, answers)
                    .or_else(|| background.answer(&request, lenient)),
            };
            let response = response.unwrap_or_else(|| match call.is_read() {
                true => {
                    trial.strayed.get_or_insert(format!(
                        "{} {}",
                        request.method,
                        request.url.path()
                    ));
                    driver::refusal(&request)
                }
                false => trial.object.improvise(&request, &call, answers),
            });
            trial.scene.add_exchange(request, response.clone());
            response
        })?;
        self.late += usize::from(driver::is_late(&change));
        trial.scene.add_call(change);
        Ok(state)
    }
}
