//! Tells what the user wrote from what the provider filled in.

use std::collections::HashMap;

use serde_json::Value;

use super::{entries, items, text};
use crate::model::resource::{Values, without_keys};

/// Each resource block's expressions, by its address without instance keys.
pub struct BlockExpressions<'a>(HashMap<String, &'a Value>);

impl<'a> BlockExpressions<'a> {
    pub fn new(root: &'a Value) -> Self {
        let mut blocks = HashMap::new();
        let mut modules = vec![(String::new(), root)];
        while let Some((prefix, module)) = modules.pop() {
            for resource in items(&module["resources"]) {
                blocks.insert(
                    format!("{prefix}{}", text(&resource["address"])),
                    &resource["expressions"],
                );
            }
            let calls = entries(&module["module_calls"]);
            modules.extend(
                calls.map(|(name, call)| (format!("{prefix}module.{name}."), &call["module"])),
            );
        }
        Self(blocks)
    }

    /// The planned values that the configuration has an expression for. A plan does not list
    /// `dynamic` blocks, so those count as not set.
    pub fn configured(&self, address: &str, planned: &Values) -> Values {
        let value = match self.0.get(&without_keys(address)) {
            Some(expressions) => select(&planned.value, expressions),
            None => {
                return Values {
                    unknown: Default::default(),
                    ..planned.clone()
                };
            }
        };
        let is_set = |pointer: &&String| value.pointer(pointer).is_some();
        Values {
            unknown: planned.unknown.iter().filter(is_set).cloned().collect(),
            sensitive: planned.sensitive.clone(),
            value,
        }
    }
}

/// The part of a planned block that its expressions set.
fn select(planned: &Value, expressions: &Value) -> Value {
    if !planned.is_object() {
        return Value::Null;
    }
    let set = entries(planned).filter_map(|(name, planned)| {
        let value = match expressions.get(name)? {
            Value::Array(blocks) => items(planned)
                .iter()
                .map(|block| select(block, likeliest(block, blocks)))
                .collect(),
            expression => match expression.get("constant_value") {
                Some(Value::Null) => return None,
                Some(constant) => within(planned, constant),
                None if is_block(expression) => select(planned, expression),
                None => planned.clone(),
            },
        };
        Some((name.clone(), value))
    });
    Value::Object(set.collect())
}

fn is_block(expression: &Value) -> bool {
    entries(expression).any(|(key, inner)| key != "references" || !inner.is_array())
}

/// The blocks of a set are planned in another order than they are written.
fn likeliest<'a>(planned: &Value, blocks: &'a [Value]) -> &'a Value {
    let likeness = |block: &&Value| {
        let constants =
            entries(block).filter_map(|(name, e)| Some((name, e.get("constant_value")?)));
        constants
            .map(|(name, constant)| if planned[name] == *constant { 1 } else { -1 })
            .sum::<i32>()
    };
    blocks
        .iter()
        .take(200)
        .max_by_key(likeness)
        .unwrap_or(&Value::Null)
}

/// The planned value without the nested attributes that the constant leaves out.
fn within(planned: &Value, constant: &Value) -> Value {
    match (planned, constant) {
        (Value::Object(fields), Value::Object(written)) => {
            let set = fields.iter().filter_map(|(name, planned)| {
                let constant = written.get(name).filter(|constant| !constant.is_null())?;
                Some((name.clone(), within(planned, constant)))
            });
            Value::Object(set.collect())
        }
        (Value::Array(planned), Value::Array(written)) if planned.len() == written.len() => planned
            .iter()
            .zip(written)
            .map(|(planned, constant)| within(planned, constant))
            .collect(),
        _ => planned.clone(),
    }
}
