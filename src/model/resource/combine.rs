//! Puts together what two sources say of the same resources.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Action, Phase, ResourceChange, Values, without_keys};

/// `told` is what a log, a printed plan or a state says, which leaves most values out. `given` has
/// values, from a configuration or a plan file. Each told change takes the values that it lacks
/// from the given one of its resource, and stands for it.
pub fn combine(given: &[ResourceChange], told: &[ResourceChange]) -> Vec<ResourceChange> {
    let mut by_address = HashMap::new();
    let mut by_type = HashMap::new();
    for (index, change) in given.iter().enumerate() {
        let known = by_address.entry(change.address.as_deref()).or_insert(index);
        if change.phase == Phase::Apply {
            *known = index;
        }
        let only = by_type
            .entry(&change.type_name)
            .or_insert(Some(&change.address));
        *only = only.filter(|only| **only == change.address);
    }
    let source = |change: &ResourceChange| match change.address.as_deref() {
        Some(address) => {
            let block = || by_address.get(&Some(&*without_keys(address))).copied();
            by_address.get(&Some(address)).copied().or_else(block)
        }
        None => by_address
            .get(&by_type.get(&change.type_name)?.as_ref()?.as_deref())
            .copied(),
    };
    let sources: Vec<_> = told.iter().map(source).collect();
    let used: HashSet<_> = sources.iter().flatten().collect();

    let unused = given
        .iter()
        .enumerate()
        .filter(|(index, _)| !used.contains(index));
    let completed = told
        .iter()
        .zip(&sources)
        .map(|(change, source)| match source {
            Some(index) => completed(change.clone(), &given[*index]),
            None => change.clone(),
        });
    unused
        .map(|(_, change)| change.clone())
        .chain(completed)
        .collect()
}

fn completed(mut change: ResourceChange, given: &ResourceChange) -> ResourceChange {
    change.address = change.address.or_else(|| given.address.clone());
    if !given.configured.is_absent() {
        change.configured = given.configured.clone();
    }
    if !given.provider.is_empty() {
        change.provider.clone_from(&given.provider);
    }
    if change.planned.is_absent() && change.prior.is_absent() {
        // An error or a state, which says nothing of what was asked for.
        if change.phase == Phase::Apply && change.action != Action::Delete {
            change.planned = given.planned.clone();
            if change.action == Action::NoOp
                || matches!(given.action, Action::Update | Action::Replace)
            {
                change.action = given.action;
            }
        }
        change.prior = given.prior.clone();
        if change.new.is_absent() {
            change.new = given.new.clone();
        }
        change.missing_from_state = given.missing_from_state;
        return change;
    }
    // A printed plan hides the attributes that do not change, so they are the same at each step.
    let is_printed = |name: &str| {
        [&change.prior, &change.planned, &change.new]
            .iter()
            .any(|step| step.value.get(name).is_some())
    };
    let hidden = given
        .planned
        .value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !is_printed(name));
    for (name, value) in hidden.collect::<Vec<_>>() {
        for step in [&mut change.prior, &mut change.planned, &mut change.new] {
            add(step, name, value, &given.planned);
        }
    }
    change
}

/// Copies an attribute with its marks of being sensitive, if the step exists.
fn add(step: &mut Values, name: &str, value: &Value, from: &Values) {
    if let Value::Object(attributes) = &mut step.value {
        attributes.insert(name.to_owned(), value.clone());
        let is_within = |mark: &&String| mark.split('/').nth(1) == Some(name);
        step.sensitive
            .extend(from.sensitive.iter().filter(is_within).cloned());
    }
}
