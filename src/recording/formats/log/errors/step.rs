//! What Terraform was doing when an error came.

use crate::model::resource::{Action, Mode, Phase, ResourceChange};

/// `phase` and `action` are what the log says. Where it says nothing, the error's first words often do.
pub fn of(
    change: &ResourceChange,
    phase: Option<Phase>,
    action: Option<Action>,
) -> (Phase, Action) {
    let words = change.diagnostics.iter().flat_map(|own| {
        own.summary
            .split_whitespace()
            .filter(|word| !word.contains(['.', '"']))
            .take(5)
    });
    let start = words.collect::<String>().to_ascii_lowercase();
    let says = |stems: &[&str]| stems.iter().any(|stem| start.contains(stem));
    match (change.mode, phase, action) {
        (Mode::Provider, None | Some(Phase::Plan | Phase::Apply), _) => {
            (Phase::Configure, Action::NoOp)
        }
        (Mode::Data, None | Some(Phase::Apply), _) => (Phase::Read, Action::NoOp),
        (_, _, Some(action)) => (Phase::Apply, action),
        (_, Some(phase), _) if phase != Phase::Apply => (phase, Action::NoOp),
        _ if says(&["creat"]) => (Phase::Apply, Action::Create),
        _ if says(&["delet", "destroy"]) => (Phase::Apply, Action::Delete),
        _ if phase.is_some() || says(&["updat", "modif", "inconsistentresult"]) => {
            (Phase::Apply, Action::Update)
        }
        _ if says(&["reading", "retriev", "refresh"]) => (Phase::Read, Action::NoOp),
        _ => (Phase::Other, Action::NoOp),
    }
}
