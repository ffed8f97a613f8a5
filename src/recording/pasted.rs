//! A debug log, and what a bug report has around it: a configuration and a plan's output.

use anyhow::ensure;

use crate::model::event::Gap;
use crate::model::event::{Event, Notice};
use crate::model::exchange::Timestamp;
use crate::model::resource::{Action, Phase, ResourceChange, combine};
use crate::recording::formats::log;
use crate::terraform::literals;
use crate::terraform::plans::pasted_errors;
use crate::terraform::plans::printed;
use crate::wire::operation::{self, Effect};
use crate::wire::pattern::pattern;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;

/// The events in the text; `None` if it has neither a log nor a plan.
pub fn read(name: &str, text: &str) -> anyhow::Result<Option<Vec<Event>>> {
    let text = &*without_markup(text);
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
        remarks,
        mut unread,
    } = log;
    let effects = Vec::from_iter(events.iter().filter_map(|event| match event {
        Event::Request(request) => Some(operation::identify(request, None).effect),
        _ => None,
    }));
    // No call comes before validation.
    if effects.is_empty()
        && (errors.is_empty() || errors.iter().any(|error| error.phase != Phase::Validate))
    {
        let remark = lack_of_calls(name, unread);
        ensure!(
            !errors.is_empty() || planned.iter().any(|change| !change.prior.is_absent()),
            remark
        );
        unread = Some(remark);
    }
    let (configured, invalid) = literals::in_text(plain);
    let invalid = invalid.first().map(|first| format!("resource blocks that are not valid HCL, and were not read: {} (the first is at line {first})", invalid.len()));
    for change in planned.iter_mut().filter(|change| change.address.is_none()) {
        adopt(change, &configured);
    }
    if effects.iter().any(|effect| *effect != Effect::Read) {
        planned = with_applies(planned);
    }
    for mut change in combine(&combine(&configured, &planned), &errors) {
        pasted_errors::apply(&mut change);
        events.push(Event::Resource(Box::new(change)));
    }
    let notice = |message| Notice::at(Timestamp::default(), message);
    let gaps = unread.into_iter().chain(invalid).map(|message| Notice {
        gap: Some(Gap::Records),
        ..notice(message)
    });
    events.extend(
        remarks
            .into_iter()
            .map(notice)
            .chain(gaps)
            .map(Event::Notice),
    );
    Ok(Some(events))
}

fn lack_of_calls(name: &str, unread: Option<String>) -> String {
    let lack = match unread {
        Some(unread) => format!("no HTTP calls in a layout that tfwire knows. It has {unread}"),
        None => {
            "no HTTP calls in it: many providers log none, and the rest need TF_LOG=DEBUG".into()
        }
    };
    format!(
        "{name} is a Terraform log with {lack}. Record the calls instead: tfwire run -- terraform apply"
    )
}

/// Without what a web page, a reply or a CI system adds: no-break spaces in a log's own framing, and `> ` or a time before each line.
fn without_markup(text: &str) -> Cow<'_, str> {
    /// Some loggers put `>` before the lines of a request, which look like none of these.
    static QUOTED: LazyLock<Regex> = pattern!(
        r#"(?m)^(?:> ?)+ *(?:```|[0-9]{4}[-/][0-9]{2}[-/]|│|Error: |resource "|# [^ ]+ (?:will|must) be )"#
    );
    /// GitHub Actions and Azure Pipelines, Jenkins in two forms, and terragrunt.
    static STAMP: LazyLock<Regex> = pattern!(
        r"(?m)^(?:[0-9-]{10}T[0-9:]{8}\.[0-9]{7}Z ?|\[[0-9-]{10}T[0-9:.]{8,12}Z\] ?|[0-9:]{8}\.[0-9]{3} STD(?:OUT|ERR) (?:\[[^\]\n]+\] )?[a-z]+: ?|[0-9]{2}:[0-9]{2}:[0-9]{2}  )"
    );
    const MOST_LEVELS: usize = 4;

    let mut text = Cow::Borrowed(text);
    if ["]\u{a0}", "\u{a0}["]
        .iter()
        .any(|framing| text.contains(framing))
    {
        text = text.replace('\u{a0}', " ").into();
    }
    for _ in 0..MOST_LEVELS {
        if !QUOTED.is_match(&text) {
            break;
        }
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let mut plain = String::with_capacity(text.len());
        for run in lines.chunk_by(|a, b| a.starts_with('>') && b.starts_with('>')) {
            match run.iter().any(|line| QUOTED.is_match(line)) {
                true => plain.extend(run.iter().map(|line| {
                    line.strip_prefix("> ")
                        .or(line.strip_prefix('>'))
                        .unwrap_or(line)
                })),
                false => plain.extend(run.iter().copied()),
            }
        }
        text = plain.into();
    }
    if let Cow::Owned(unstamped) = STAMP.replace_all(&text, "") {
        text = unstamped.into();
    }
    text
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
