//! The changes in a plan.

use serde_json::Value;

use super::configuration::BlockExpressions;
use super::{Facts, entries, identity, items, marks, text};
use crate::model::resource::{Action, Phase, Provider, ResourceChange, Values};
use crate::wire::body::pointer;
use crate::wire::value;

pub fn read(plan: &Value) -> Facts {
    let configuration = BlockExpressions::new(&plan["configuration"]["root_module"]);
    let current = items(&plan["resource_changes"])
        .iter()
        .filter(|resource| resource["deposed"].is_null());
    let drift = items(&plan["resource_drift"])
        .iter()
        .filter(|resource| resource["deposed"].is_null());
    Facts {
        changes: drift
            .map(refresh)
            .chain(current.map(|resource| change(resource, &configuration)))
            .collect(),
        providers: providers(plan),
        secrets: secrets(plan),
        earlier: super::state::read(&plan["prior_state"]),
    }
}

/// What the refresh before the plan did to a resource.
fn refresh(resource: &Value) -> ResourceChange {
    let values = |step: &str| Values {
        value: resource["change"][step].clone(),
        sensitive: marks(&resource["change"][format!("{step}_sensitive")]),
        ..Values::default()
    };
    ResourceChange {
        phase: Phase::Read,
        action: Action::Read,
        prior: values("before").into(),
        new: values("after").into(),
        ..identity(resource)
    }
}

fn change(resource: &Value, configuration: &BlockExpressions) -> ResourceChange {
    let change = &resource["change"];
    let mut planned = Values {
        value: change["after"].clone(),
        unknown: marks(&change["after_unknown"]),
        sensitive: marks(&change["after_sensitive"]),
    };
    // A plan leaves an unknown attribute out, where the model has a null.
    for (parent, key) in planned
        .unknown
        .iter()
        .filter_map(|at| pointer::split_last(at))
    {
        if let Some(Value::Object(object)) = planned.value.pointer_mut(parent) {
            object.entry(key).or_insert(Value::Null);
        }
    }
    ResourceChange {
        action: action(items(&change["actions"])),
        configured: configuration
            .configured(text(&resource["address"]), &planned)
            .into(),
        prior: Values {
            value: change["before"].clone(),
            sensitive: marks(&change["before_sensitive"]),
            ..Values::default()
        }
        .into(),
        planned: planned.into(),
        forces_replacement: items(&change["replace_paths"])
            .iter()
            .map(|path| {
                items(path).iter().fold(String::new(), |at, key| {
                    pointer::child(&at, &value::text(key))
                })
            })
            .collect(),
        ..identity(resource)
    }
}

fn action(actions: &[Value]) -> Action {
    let has = |name: &str| actions.iter().any(|action| action == name);
    match (has("create"), has("delete")) {
        (true, true) => Action::Replace,
        (true, false) => Action::Create,
        (false, true) => Action::Delete,
        _ if has("update") => Action::Update,
        _ if has("read") => Action::Read,
        _ => Action::NoOp,
    }
}

fn providers(plan: &Value) -> Vec<Provider> {
    let mut providers = Vec::new();
    for (_, block) in entries(&plan["configuration"]["provider_config"]) {
        // A plan has only the constraint, which is the version when it allows just one.
        let exact = text(&block["version_constraint"]).trim_start_matches(['=', ' ']);
        let is_exact = exact.starts_with(|c: char| c.is_ascii_digit()) && !exact.contains(',');
        let provider = Provider {
            folder: None,
            source: block["full_name"]
                .as_str()
                .unwrap_or(text(&block["name"]))
                .to_owned(),
            version: is_exact.then(|| exact.to_owned()),
            terraform_version: plan["terraform_version"].as_str().map(str::to_owned),
        };
        if !providers.contains(&provider) {
            providers.push(provider);
        }
    }
    providers
}

fn secrets(plan: &Value) -> Vec<Value> {
    let variables = entries(&plan["configuration"]["root_module"]["variables"]);
    let sensitive = variables
        .filter(|(_, variable)| variable["sensitive"] == true || variable["ephemeral"] == true);
    let mut secrets: Vec<_> = sensitive
        .map(|(name, _)| plan["variables"][name]["value"].clone())
        .collect();
    let outputs = entries(&plan["output_changes"]).map(|(_, output)| output);
    let outputs = outputs.filter(|output| output["after_sensitive"] == true);
    secrets.extend(outputs.map(|output| output["after"].clone()));
    secrets.extend(super::state::secrets(&plan["prior_state"]));
    secrets
}
