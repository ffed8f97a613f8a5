//! The resources in a state, whether it is the file itself or its rendering as JSON.

use serde_json::Value;

use super::{entries, identity, items, marks, text};
use crate::model::resource::{Preconditions, ResourceChange, Values};
use crate::wire::body::pointer;

pub fn read(state: &Value) -> Vec<ResourceChange> {
    let mut resources: Vec<_> = items(&state["resources"])
        .iter()
        .flat_map(instances)
        .collect();
    let mut modules = vec![&state["values"]["root_module"]];
    while let Some(module) = modules.pop() {
        let current = items(&module["resources"])
            .iter()
            .filter(|resource| resource["deposed_key"].is_null());
        resources.extend(current.map(|resource| {
            ResourceChange {
                new: Values {
                    value: resource["values"].clone(),
                    sensitive: marks(&resource["sensitive_values"]),
                    ..Values::default()
                }
                .into(),
                ..with_preconditions(identity(resource), resource)
            }
        }));
        modules.extend(items(&module["child_modules"]).iter().rev());
    }
    resources
}

/// The values of the sensitive outputs.
pub fn secrets(state: &Value) -> Vec<Value> {
    let outputs = entries(&state["outputs"]).chain(entries(&state["values"]["outputs"]));
    let sensitive = outputs.filter(|(_, output)| output["sensitive"] == true);
    sensitive
        .map(|(_, output)| output["value"].clone())
        .collect()
}

/// The instances of one resource block in a state file.
fn instances(resource: &Value) -> impl Iterator<Item = ResourceChange> {
    let mode = if resource["mode"] == "data" {
        "data"
    } else {
        ""
    };
    let parts = [
        text(&resource["module"]),
        mode,
        text(&resource["type"]),
        text(&resource["name"]),
    ];
    let block = parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(".");
    let current = items(&resource["instances"])
        .iter()
        .filter(|instance| instance["deposed"].is_null());
    current.map(move |instance| ResourceChange {
        address: Some(match &instance["index_key"] {
            Value::Null => block.clone(),
            key => format!("{block}[{key}]"),
        }),
        // Written as `provider["registry.terraform.io/hashicorp/aws"].alias`.
        provider: text(&resource["provider"])
            .split('"')
            .nth(1)
            .unwrap_or_default()
            .to_owned(),
        new: Values {
            value: instance["attributes"].clone(),
            sensitive: items(&instance["sensitive_attributes"])
                .iter()
                .map(path_pointer)
                .collect(),
            ..Values::default()
        }
        .into(),
        ..with_preconditions(identity(resource), instance)
    })
}

fn with_preconditions(change: ResourceChange, instance: &Value) -> ResourceChange {
    let identity = &instance["identity"];
    let preconditions = Preconditions {
        tainted: instance["status"] == "tainted" || instance["tainted"] == true,
        identity: Values {
            value: identity.clone(),
            ..Values::default()
        },
        identity_version: (instance["identity_schema_version"].as_u64())
            .filter(|_| !identity.is_null()),
        ..Preconditions::default()
    };
    ResourceChange {
        schema_version: instance["schema_version"].as_u64().filter(|own| *own > 0),
        preconditions: preconditions.if_any(),
        ..change
    }
}

/// A path is a list of steps, each an attribute's name or a typed index.
fn path_pointer(path: &Value) -> String {
    items(path).iter().fold(String::new(), |at, step| {
        match step["value"].get("value").unwrap_or(&step["value"]) {
            Value::String(key) => pointer::child(&at, key),
            index => pointer::child(&at, &index.to_string()),
        }
    })
}
