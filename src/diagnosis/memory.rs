//! What earlier recordings know of the values that this one's plans change.

use std::cell::RefCell;

use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::run::{self, Run};
use crate::diagnosis::links::history::History;
use crate::model::resource::{PastOutcome, Phase, Remembered, ResourceChange};
use crate::model::traffic::Traffic;

/// Whether the run plans a change of a resource that exists, which the past may explain.
pub fn has_questions(traffic: &dyn Traffic) -> bool {
    let mut plans = traffic
        .resources()
        .iter()
        .filter(|own| own.phase == Phase::Plan && !own.prior.is_absent());
    plans.any(|own| own.planned.value != own.prior.value || !own.planned.unknown.is_empty())
}

/// Whether the run applied or imported anything.
pub fn has_answers(traffic: &dyn Traffic) -> bool {
    traffic
        .resources()
        .iter()
        .any(|own| matches!(own.phase, Phase::Apply | Phase::Import))
}

/// The plans of `current` that the `earlier` runs, oldest first, know something of, with that.
pub fn recall<'t>(
    earlier: impl Iterator<Item = &'t dyn Traffic>,
    current: &dyn Traffic,
) -> Vec<ResourceChange> {
    let mut history = History::default();
    for traffic in earlier {
        history = examine(traffic, history, &mut |_| {});
        history.leave_recording();
    }
    let start = current
        .resources()
        .iter()
        .filter_map(|own| Some(own.call()?.started))
        .min();
    let mut plans = Vec::new();
    examine(current, history, &mut |evidence| {
        let each = evidence.values().filter_map(|value| {
            let (attribute, past) = (value.attribute()?, value.past()?);
            // Each recording numbers its secrets by itself, so they cannot be compared.
            let is_hidden = attribute
                .wanted
                .into_iter()
                .chain(attribute.prior)
                .any(|own| own.is_hidden());
            let is_wiped = past.by.is_some() && attribute.stored.is_none_or(|own| own.is_blank());
            let attribute = attribute.field.pointer.to_string();
            (Some(past.time) < start && (is_wiped || !is_hidden || value.is_changed_by_refresh()))
                .then_some(Remembered {
                    attribute,
                    time: past.time,
                    outcome: past.outcome,
                    by: past.by,
                })
        });
        let applied = evidence
            .applied_as_it_is()
            .filter(|time| Some(*time) < start && evidence.only_recomputes());
        let whole = applied.map(|time| Remembered {
            attribute: String::new(),
            time,
            outcome: PastOutcome::Unknown,
            by: None,
        });
        let remembered = Vec::from_iter(each.chain(whole));
        if let Some(call) = evidence.call.filter(|_| !remembered.is_empty()) {
            plans.push(ResourceChange {
                remembered,
                ..call.change.clone()
            });
        }
    });
    plans
}

fn examine(traffic: &dyn Traffic, history: History, judge: &mut dyn FnMut(&Evidence)) -> History {
    let digests = run::digests(traffic);
    let mut run = Run::of_recording(&digests, traffic);
    (run.history, run.last_plan) = (RefCell::new(history), Some(usize::MAX));
    run.examine(true, judge);
    run.history.take()
}
