//! The JSON Schema that all the values seen at one place fit.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::paths::looks_generated;
use crate::spec::schema::Types;

/// Objects whose keys the user chooses.
const MAPS: [&str; 5] = [
    "tags",
    "labels",
    "annotations",
    "custom_metadata",
    "matchLabels",
];

#[derive(Default)]
pub struct Shape {
    seen: usize,
    /// Empty where the format has no types.
    types: Types,
    objects: usize,
    fields: IndexMap<String, Shape>,
    /// Some keys were ids or the user's own, and are not listed.
    is_open: bool,
    items: Option<Box<Shape>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ShapeDetail {
    Request,
    /// What an API returns depends on the object's state, so nothing is required of it.
    Response,
}

impl Shape {
    pub fn add(&mut self, value: &Value, untyped: bool) {
        self.seen += 1;
        self.absorb(value, untyped, false);
    }

    fn absorb(&mut self, value: &Value, untyped: bool, is_map: bool) {
        // A masked value may have had any type.
        let is_masked = value.as_str().is_some_and(crate::mask::has_placeholder);
        if !untyped && !is_masked {
            self.types = self.types | Types::of(value);
        }
        match value {
            Value::Object(fields) => {
                self.objects += 1;
                for (name, field) in fields {
                    if is_map || looks_generated(name) || name.ends_with('/') {
                        self.is_open = true;
                        continue;
                    }
                    let shape = self.fields.entry(name.clone()).or_default();
                    shape.seen += 1;
                    shape.absorb(
                        field,
                        untyped,
                        MAPS.iter().any(|map| map.eq_ignore_ascii_case(name)) && !untyped,
                    );
                }
            }
            Value::Array(items) => items
                .iter()
                .for_each(|item| self.items.get_or_insert_default().add(item, untyped)),
            _ => {}
        }
    }

    pub fn schema(&self, detail: ShapeDetail) -> Value {
        let mut schema = Map::new();
        let mut names: Vec<_> = self.types.names().collect();
        if self.types.has(Types::NUMBER) {
            names.retain(|name| *name != "integer");
        } else if detail == ShapeDetail::Response {
            names
                .iter_mut()
                .filter(|name| **name == "integer")
                .for_each(|name| *name = "number");
        }
        match names[..] {
            // A null says nothing of what the field holds when it is set.
            [] | ["null"] => {}
            [only] => drop(schema.insert("type".into(), only.into())),
            _ => drop(schema.insert("type".into(), names.into())),
        }
        if !self.fields.is_empty() {
            let properties = self
                .fields
                .iter()
                .map(|(name, shape)| (name.clone(), shape.schema(detail)));
            schema.insert("properties".into(), Value::from_iter(properties));
        }
        let always = self
            .fields
            .iter()
            .filter(|(_, shape)| shape.seen == self.objects && detail == ShapeDetail::Request);
        let required: Vec<_> = always.map(|(name, _)| name).collect();
        schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
        schema.extend(
            self.is_open
                .then(|| ("additionalProperties".into(), true.into())),
        );
        schema.extend(
            self.items
                .as_ref()
                .map(|items| ("items".into(), items.schema(detail))),
        );
        schema.into()
    }
}
