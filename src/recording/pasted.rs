//! A debug log, and what a bug report has around it: a configuration and a plan's output.

use anyhow::ensure;

use crate::model::event::{Event, Notice};
use crate::model::exchange::Timestamp;
use crate::model::resource::{Action, Phase, ResourceChange, combine};
use crate::recording::formats::log;
use crate::terraform::literals;
use crate::terraform::plans::printed;
use crate::wire::operation::{self, Effect};

/// The events in the text; `None` if it has neither a log nor a plan.
pub fn read(name: &str, text: &str) -> anyhow::Result<Option<Vec<Event>>> {
    // A copy from a web page has no-break spaces in a log's own framing.
    let is_from_web = ["]\u{a0}", "\u{a0}["]
        .iter()
        .any(|framing| text.contains(framing));
    let spaced = is_from_web.then(|| text.replace('\u{a0}', " "));
    let text = spaced.as_deref().unwrap_or(text);
    let uncoloured = text
        .contains('\x1b')
        .then(|| anstream::adapter::strip_str(text).to_string());
    let plain = uncoloured.as_deref().unwrap_or(text);
    let mut planned = printed::read(plain);
    let Some(log) = log::read(text).or_else(|| (!planned.is_empty()).then(log::Log::default))
    else {
        return Ok(None);
    };
    let log::Log {
        mut events,
        errors,
        mut remarks,
    } = log;
    let (configured, invalid) = literals::in_text(plain);

    if !events
        .iter()
        .any(|event| matches!(event, Event::Request(_)))
    {
        let lack = match remarks.pop() {
            Some(unread) => format!("no HTTP calls in a layout that tfwire knows. It has {unread}"),
            None => "no HTTP calls in it: many providers log none, and the rest need TF_LOG=DEBUG"
                .into(),
        };
        let remark = format!(
            "{name} is a Terraform log with {lack}. Record the calls instead: tfwire run -- terraform apply"
        );
        ensure!(
            !errors.is_empty() || planned.iter().any(|change| !change.prior.is_absent()),
            remark
        );
        remarks.push(remark);
    }
    remarks.extend(invalid.first().map(|first| {
        format!("resource blocks that are not valid HCL, and were not read: {} (the first is at line {first})", invalid.len())
    }));

    for change in planned.iter_mut().filter(|change| change.address.is_none()) {
        adopt(change, &configured);
    }
    let has_write = events.iter().any(|event| match event {
        Event::Request(request) => operation::identify(request, None).effect != Effect::Read,
        _ => false,
    });
    let told = if has_write {
        with_applies(planned)
    } else {
        planned
    };
    let changes = combine(&combine(&configured, &told), &errors);

    events.extend(
        changes
            .into_iter()
            .map(|change| Event::Resource(Box::new(change))),
    );
    let time = Timestamp::default();
    events.extend(
        remarks
            .into_iter()
            .map(|message| Event::Notice(Notice::at(time, message))),
    );
    Ok(Some(events))
}

/// Gives lines of a plan that came without their heading to the one resource that sets such an attribute.
fn adopt(change: &mut ResourceChange, configured: &[ResourceChange]) {
    let names = || {
        change
            .planned
            .value
            .as_object()
            .into_iter()
            .flat_map(|object| object.keys())
    };
    let sets_one = |resource: &&ResourceChange| {
        configured.len() == 1 || names().any(|name| resource.configured.value.get(name).is_some())
    };
    if let [resource] = Vec::from_iter(configured.iter().filter(sets_one))[..] {
        (change.address, change.type_name) = (resource.address.clone(), resource.type_name.clone());
    } else {
        change.type_name = "the resource in the plan".into();
    }
}

/// A report that has writes and a plan which is not applied shows an apply, and what is planned after it.
fn with_applies(planned: Vec<ResourceChange>) -> Vec<ResourceChange> {
    let mut applied = std::collections::HashMap::new();
    let mut changes: Vec<ResourceChange> = Vec::new();
    for mut change in planned {
        if change.phase == Phase::Apply || change.action == Action::Create {
            change.phase = Phase::Apply;
            applied.insert(change.address.clone(), changes.len());
        } else if change.action != Action::Delete {
            let index = *applied.entry(change.address.clone()).or_insert_with(|| {
                changes.push(ResourceChange {
                    phase: Phase::Apply,
                    action: Action::Create,
                    prior: Default::default(),
                    forces_replacement: Default::default(),
                    ..change.clone()
                });
                changes.len() - 1
            });
            // The plan starts from the state that the apply left.
            changes[index].new = change.prior.clone();
        }
        changes.push(change);
    }
    changes
}
