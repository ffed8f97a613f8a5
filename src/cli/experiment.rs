//! `--experiment`: an experiment as the proxy's hook.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::say;
use crate::capture::proxy::{Hook, HookAction, HookDecision};
use crate::files::user_file;
use crate::model::event::{Event, EventSink, Notice};
use crate::model::exchange::{Exchange, Request};
use crate::rerun::experiment::{Ending, Experiment};

pub struct Experimenter {
    name: String,
    experiment: Mutex<Experiment>,
    /// What answers in the network's place, as a replay does.
    api: Option<Arc<dyn Hook>>,
}

impl Experimenter {
    pub fn load(path: &Path, api: Option<Arc<dyn Hook>>) -> anyhow::Result<Self> {
        let name = path.display().to_string();
        let experiment = Mutex::new(Experiment::parse(&name, &user_file::text(path)?)?);
        Ok(Self {
            name,
            experiment,
            api,
        })
    }

    pub fn announce(&self) {
        let tables = self.experiment.lock().announcement().join("\n  ");
        say(format_args!(
            "EXPERIMENT: {} changes the traffic of this run:\n  {tables}",
            self.name
        ));
    }

    pub fn record_tally(&self, sink: &dyn EventSink) {
        for line in self.experiment.lock().tally() {
            sink.emit(Event::Notice(Notice::now(format!("experiment: {line}."))));
        }
    }
}

impl Hook for Experimenter {
    fn is_offline(&self) -> bool {
        self.api.is_some()
    }

    fn needs_body(&self, head: &Request) -> bool {
        self.experiment.lock().needs_request_body(head)
    }

    fn decide(&self, request: &mut Request) -> HookDecision {
        let treatment = self.experiment.lock().treat_request(request);
        let mut delay = treatment.fault.delay;
        let action = match (treatment.fault.ending, &self.api) {
            (Some(Ending::Answer(response)), _) => HookAction::Answer((*response).into()),
            (Some(Ending::Reset), _) => HookAction::Reset,
            (None, Some(api)) => {
                let decision = api.decide(request);
                delay += decision.delay;
                decision.action
            }
            (None, None) => treatment.body.map_or(HookAction::Forward, HookAction::Edit),
        };
        HookDecision {
            delay,
            action,
            follows_response: treatment.may_edit_response,
        }
    }

    fn needs_response(&self, exchange: &Exchange) -> bool {
        self.experiment.lock().may_edit_response(exchange)
    }

    fn edit_response(&self, exchange: &mut Exchange) -> Option<Bytes> {
        self.experiment.lock().treat_response(exchange)
    }
}
