//! Plans and states, as `terraform show -json` prints them.

mod configuration;
mod flat;
pub mod pasted_errors;
mod plan;
pub mod printed;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, bail};
use serde_json::Value;

use crate::model::resource::{Mode, Phase, Provider, ResourceChange, without_keys};
use crate::wire::body::outline::{self, OutlineLine, Token};

/// A file's name, for messages, and its bytes.
pub struct NamedFile<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Default)]
pub struct Facts {
    /// With their sensitive values marked, but not yet masked.
    pub changes: Vec<ResourceChange>,
    pub providers: Vec<Provider>,
    /// Sensitive values that belong to no resource, such as variables.
    pub secrets: Vec<Value>,
    /// The state that the plan started from. Only it has the marks of data sources.
    pub earlier: Vec<ResourceChange>,
}

pub fn read(plan: Option<NamedFile>, state: Option<NamedFile>) -> anyhow::Result<Facts> {
    let mut facts = Facts::default();
    if let Some(source) = plan {
        facts = plan::read(&parse(&source, Kind::Plan)?);
    }
    if let Some(source) = state {
        let document = parse(&source, Kind::State)?;
        facts.secrets.extend(state::secrets(&document));
        add_state(&mut facts.changes, state::read(&document));
    }
    Ok(facts)
}

/// `plan` or `state`, if the text is one of those.
pub fn flag_for(text: &str) -> Option<&'static str> {
    let keys: HashMap<String, serde::de::IgnoredAny> = serde_json::from_str(text).ok()?;
    let is_plan = ["resource_changes", "planned_values"]
        .iter()
        .any(|key| keys.contains_key(*key));
    (is_plan || keys.contains_key("terraform_version")).then_some(if is_plan {
        "plan"
    } else {
        "state"
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plan,
    State,
}

fn parse(source: &NamedFile, wanted: Kind) -> anyhow::Result<Value> {
    let name = source.name;
    let (noun, command) = match wanted {
        Kind::Plan => ("plan", "terraform show -json PLANFILE > plan.json"),
        Kind::State => ("state", "terraform show -json > state.json"),
    };
    if source.bytes.starts_with(b"PK\x03\x04") {
        bail!(
            "{name} is a binary plan. Convert it, and pass the result as --plan: terraform show -json {name} > plan.json"
        );
    }
    let (text, ..) = encoding_rs::UTF_8.decode(source.bytes);
    let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let document = documents
        .next()
        .with_context(|| format!("{name} is empty. Write the {noun} with: {command}"))?;
    let document = document.map_err(|error| {
        anyhow::anyhow!("{name} is not valid JSON ({error}). Write the {noun} with: {command}")
    })?;
    let has = |keys: &[&str]| keys.iter().any(|key| document.get(key).is_some());
    if has(&["@level"]) {
        bail!(
            "{name} is the log that -json prints, not a {noun}. Write the {noun} with: {command}"
        );
    }
    if has(&["encrypted_data"]) {
        bail!(
            "{name} is encrypted. Write the {noun} with: {}",
            command.replace("terraform", "tofu")
        );
    }
    if documents.next().is_some() {
        bail!("{name} has more in it than one {noun}. Write it anew with: {command}");
    }
    let found = if has(&["resource_changes", "planned_values"]) {
        Kind::Plan
    } else if has(&["format_version"]) || (has(&["resources"]) && has(&["version"])) {
        Kind::State
    } else {
        bail!("{name} is not a Terraform {noun}. Write one with: {command}");
    };
    match (wanted, found) {
        (Kind::Plan, Kind::State) => bail!("{name} is a state, not a plan. Pass it as --state"),
        (Kind::State, Kind::Plan) => bail!("{name} is a plan, not a state. Pass it as --plan"),
        _ => Ok(document),
    }
}

fn add_state(changes: &mut Vec<ResourceChange>, stored: Vec<ResourceChange>) {
    let addresses = changes.iter().map(|change| change.address.clone());
    // A resource's change comes after its refresh, and so takes its place here.
    let planned: HashMap<_, _> = addresses.zip(0..).collect();
    changes
        .iter_mut()
        .for_each(|change| change.missing_from_state = change.phase == Phase::Apply);
    for resource in stored {
        match planned.get(&resource.address) {
            Some(&index) => {
                (changes[index].new, changes[index].missing_from_state) = (resource.new, false)
            }
            None => changes.push(resource),
        }
    }
}

/// A resource with nothing but what plans and states alike say of its identity.
fn identity(resource: &Value) -> ResourceChange {
    ResourceChange {
        address: resource["address"].as_str().map(str::to_owned),
        type_name: text(&resource["type"]).to_owned(),
        mode: if resource["mode"] == "data" {
            Mode::Data
        } else {
            Mode::Managed
        },
        provider: text(&resource["provider_name"]).to_owned(),
        ..ResourceChange::default()
    }
}

/// A resource with nothing but what its address says. That of an output or a local value has no type.
pub fn addressed(address: &str) -> ResourceChange {
    let mut change = ResourceChange {
        address: Some(address.to_owned()),
        ..ResourceChange::default()
    };
    if let Some((_, source)) = address.split_once("provider[\"") {
        change.mode = Mode::Provider;
        change.provider = source.split('"').next().unwrap_or_default().to_owned();
        return change;
    }
    let plain = without_keys(address);
    let names: Vec<_> = plain.split('.').collect();
    let mut rest = &names[..];
    while let ["module", _, within @ ..] = rest {
        rest = within;
    }
    let (mode, type_name) = match *rest {
        ["local" | "output" | "var" | "check", ..] => (Mode::Other, ""),
        ["data", type_name, _] => (Mode::Data, type_name),
        [type_name, _] => (Mode::Managed, type_name),
        _ => (Mode::Other, ""),
    };
    (change.mode, change.type_name) = (mode, type_name.to_owned());
    change
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The pointers at which a tree of marks, such as `after_unknown`, says `true`.
fn marks(tree: &Value) -> BTreeSet<String> {
    let lines = outline::lines(tree).into_iter();
    let is_mark = |line: &OutlineLine| line.token == Token::Leaf(&Value::Bool(true));
    lines.filter(is_mark).map(|line| line.pointer).collect()
}
