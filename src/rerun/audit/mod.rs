//! Calls a real provider again, offline, with one thing changed, and watches the wire and the state.
//!
//! A *trial* is a short life of one resource against a *mock*, which serves the recorded answers with
//! what was written since put into them. Its calls and exchanges form a *scene*, which the diagnosis
//! reads like any recording. The audit adds only what the diagnosis cannot know: which part of the
//! scene was made up. An *observation* that rests on such a part is a question, or is dropped.

mod answers;
mod attribute;
mod departures;
mod driver;
mod inbound;
mod later_calls;
mod lifecycle;
mod mock;
mod outbound;
mod outcome;
mod recorded;
mod scene;
pub mod settle;
mod trial;
mod unknowns;
mod values;

use serde_json::Value;

use crate::diagnosis::conformance::Policy;
use crate::model::exchange::{Request, Response};
use crate::model::resource::{Mode, without_keys};
use crate::model::traffic::Traffic;
use crate::rerun::repro::block::Block;
use crate::terraform::protocol::Version;
use crate::terraform::protocol::types::BlockType;
use driver::{Driver, Halt};
use outcome::TypeNotes;
pub use outcome::{AuditOutcome, Conclusion, TypeCoverage};
use recorded::RecordedObject;
pub use scene::Scene;

/// A provider's process, and the way to its requests.
pub trait AuditedProvider {
    /// Starts a new process, in place of any other.
    fn start(&mut self) -> anyhow::Result<Version>;

    /// Makes one gRPC call, during which `api` answers the provider's requests.
    fn call(
        &mut self,
        path: &str,
        message: &[u8],
        api: &mut dyn FnMut(Request) -> Response,
    ) -> Result<Vec<u8>, NoAnswer>;
}

/// After any but a refusal, the process is gone.
pub enum NoAnswer {
    /// With gRPC's error.
    Refused(String),
    /// With the trace of its panic, if it left one.
    Died(String),
    Late,
    Interrupted,
}

/// The audit of one provider.
pub struct Audit<'a> {
    pub source: &'a str,
    pub version: Option<&'a str>,
    pub recording: &'a dyn Traffic,
    /// Addresses and types. With none, all are audited.
    pub selection: &'a [String],
    pub policy: &'a Policy,
    /// The provider's block for the recorded process with this name, as values and as it is written.
    pub settings: &'a dyn Fn(&str, &BlockType) -> (Value, Block),
    pub progress: &'a dyn Fn(AuditProgress),
}

pub struct AuditProgress<'a> {
    pub done: usize,
    pub all: usize,
    pub next: &'a str,
    pub is_recorded: bool,
}

impl Audit<'_> {
    /// Adds to `outcome` as it goes, so that an interrupt loses nothing.
    pub fn run(
        &self,
        provider: &mut dyn AuditedProvider,
        outcome: &mut AuditOutcome,
    ) -> anyhow::Result<()> {
        match self.audit_types(provider, outcome) {
            Ok(()) => {}
            Err(Halt::Interrupted) => outcome.is_interrupted = true,
            Err(Halt::Broken(error)) => return Err(error),
        }
        Ok(())
    }

    fn audit_types(
        &self,
        provider: &mut dyn AuditedProvider,
        outcome: &mut AuditOutcome,
    ) -> Result<(), Halt> {
        let mut driver = Driver::new(provider, self.source, self.recording)?;
        let objects = RecordedObject::all_in(self.recording, self.source);
        let mut types = Vec::new();
        for (mode, name) in driver.client.type_names() {
            let label = if mode == Mode::Data {
                format!("data.{name}")
            } else {
                name.to_owned()
            };
            let is_of_type =
                |own: &&RecordedObject| own.first.mode == mode && own.first.type_name == name;
            let mut recorded = Vec::from_iter(objects.iter().filter(is_of_type));
            let is_whole = self.selection.is_empty() || self.selection.contains(&label);
            recorded.retain(|own| is_whole || self.selects(own));
            if is_whole || !recorded.is_empty() {
                types.push((mode, name.to_owned(), label, recorded));
            }
        }
        // What was recorded yields the most, so it comes before any interrupt.
        types.sort_by_key(|(.., recorded)| recorded.is_empty());
        for (done, (mode, name, label, recorded)) in types.iter().enumerate() {
            let (all, is_recorded) = (types.len(), !recorded.is_empty());
            (self.progress)(AuditProgress {
                done,
                all,
                next: label,
                is_recorded,
            });
            let Some(kind) = driver.client.resource_type(*mode, name) else {
                continue;
            };
            let call = recorded.first().and_then(|own| own.first.call());
            let settings =
                call.map(|call| (self.settings)(&call.instance, &driver.client.provider_block));
            let ((settings, block), mut notes) = (settings.unzip(), TypeNotes::new(label));
            driver.configure_with(settings);
            let result = unknowns::validate(&mut driver, &kind, &mut notes)
                .and_then(|()| lifecycle::audit(&mut driver, &kind, recorded, &mut notes));
            if result.is_err() {
                notes.coverage.skipped = Some("the audit was cut short".into());
            }
            outcome.add(notes, self, &block.unwrap_or_default());
            outcome.calls += std::mem::take(&mut driver.calls);
            result?;
        }
        Ok(())
    }

    fn selects(&self, object: &RecordedObject) -> bool {
        let label = object.first.label();
        self.selection.contains(&without_keys(&label)) || self.selection.contains(&label)
    }
}
