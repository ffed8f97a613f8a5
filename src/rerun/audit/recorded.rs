//! The objects whose creation a recording shows, each with its later calls and their exchanges.

use foldhash::HashMap;

use crate::diagnosis;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Action, Mode, Phase, ResourceChange};
use crate::model::traffic::Traffic;

pub struct RecordedObject<'a> {
    /// The create, or a data source's read.
    pub first: &'a ResourceChange,
    /// The refreshes, updates and the delete follow the first, each with its exchanges.
    pub calls: Vec<(&'a ResourceChange, Vec<ExchangeId>)>,
}

impl<'a> RecordedObject<'a> {
    /// `source` may also be a provider's name alone.
    pub fn all_in(recording: &'a dyn Traffic, source: &str) -> Vec<Self> {
        let owners = diagnosis::owners(recording);
        let (mut all, mut latest) = (Vec::<Self>::new(), HashMap::default());
        let name = |source: &str| source.rsplit('/').next().map(str::to_owned);
        for change in recording.resources() {
            let is_of_object = matches!(change.phase, Phase::Apply | Phase::Read);
            if !is_of_object || name(&change.provider) != name(source) || change.call().is_none() {
                continue;
            }
            let key = (change.unit.as_deref(), change.label());
            if change.mode == Mode::Data || change.action == Action::Create {
                latest.remove(&key);
                if !change.has_failed() && !change.new.is_absent() {
                    latest.insert(key.clone(), all.len());
                    all.push(Self {
                        first: change,
                        calls: Vec::new(),
                    });
                }
            }
            if let Some(&index) = latest.get(&key) {
                all[index]
                    .calls
                    .push((change, exchanges_of(change, recording, &owners)));
            }
        }
        all
    }
}

/// With those whose owner is not known. The mock serves only what is asked for, so one too many does no harm.
fn exchanges_of(
    change: &ResourceChange,
    recording: &dyn Traffic,
    owners: &HashMap<ExchangeId, String>,
) -> Vec<ExchangeId> {
    let (Some(call), label) = (change.call(), change.label()) else {
        return Vec::new();
    };
    let is_own = |id: &ExchangeId| match owners.get(id) {
        Some(owner) => owner
            .strip_suffix(&label)
            .is_some_and(|unit| unit.is_empty() || unit.ends_with(':')),
        None => recording
            .exchange(*id)
            .is_some_and(|own| own.request.instance.is_none_or(|own| own == call.instance)),
    };
    let during = recording
        .summaries()
        .iter()
        .filter(|own| (call.started..=call.ended).contains(&own.started));
    during.map(|own| own.id).filter(is_own).collect()
}
