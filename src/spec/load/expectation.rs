//! An `[[expect]]` table, turned into a JSON Schema.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::spec::api::{BareSchema, Dialect, Scope};
use crate::spec::schema::{Documents, Types};
use crate::wire::body::pointer;

/// Each level doubles the schema, since it may be a list or an object.
const MAX_LEVELS: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectation {
    method: String,
    host: String,
    path: String,
    required: Vec<String>,
    types: Map<String, Value>,
    values: Map<String, Value>,
}

impl Expectation {
    pub fn compile(&self) -> anyhow::Result<BareSchema> {
        ensure!(
            self.path.is_empty() || self.path.starts_with('/'),
            "the path `{}` must start with /",
            self.path
        );
        let mut parts = Vec::new();
        for field in &self.required {
            parts.push(at(field, json!({}), true)?);
        }
        for (field, name) in flattened(&self.types) {
            let known = name.as_str().filter(|name| Types::named(name).is_some());
            let known = known.with_context(|| {
                format!("{name} is no type. Use string, integer, number, boolean, array or object")
            })?;
            parts.push(at(&field, json!({"type": known}), false)?);
        }
        for (field, allowed) in flattened(&self.values) {
            let allowed = if allowed.is_array() {
                allowed.clone()
            } else {
                json!([allowed])
            };
            let listed = json!({"if": {"type": "array"}, "then": {"items": {"enum": allowed}}, "else": {"enum": allowed}});
            parts.push(at(&field, listed, false)?);
        }
        if parts.is_empty() {
            bail!("it expects nothing. Add `required`, `types` or `values`");
        }
        let scope = Scope::parse(&format!("{} {}{}", self.method, self.host, self.path))?;
        let (mut documents, name) = (Documents::default(), Path::new("expect"));
        documents.insert(name, json!({"allOf": parts}));
        let schema = documents.root(name).context("it was not read")?;
        Ok(BareSchema::new(
            scope,
            Dialect::Expectation,
            &documents,
            schema,
        ))
    }
}

/// TOML reads `spec.size = 1` without quotes as nested tables.
fn flattened(table: &Map<String, Value>) -> Vec<(String, &Value)> {
    let entries = table.iter().flat_map(|(key, value)| match value {
        Value::Object(inner) => flattened(inner)
            .into_iter()
            .map(|(rest, value)| (format!("{key}.{rest}"), value))
            .collect(),
        _ => vec![(key.clone(), value)],
    });
    entries.collect()
}

/// A schema that holds `leaf` at a dotted path or a JSON Pointer, in every item of the lists on the way.
fn at(field: &str, leaf: Value, required: bool) -> anyhow::Result<Value> {
    let keys: Vec<String> = if field.starts_with('/') {
        pointer::segments(field).map(Into::into).collect()
    } else {
        field
            .split('.')
            .map(|key| key.trim_end_matches("[]").to_owned())
            .collect()
    };
    ensure!(
        keys.len() <= MAX_LEVELS,
        "`{field}` is over {MAX_LEVELS} levels deep"
    );
    Ok(keys.iter().rfold(leaf, |inner, key| {
        let needed = Vec::from_iter(required.then_some(key));
        let mut object =
            json!({"properties": {key: inner}, "required": needed, "additionalProperties": true});
        object["items"] = object.clone();
        object
    }))
}
