//! Whether JSON text plainly conforms, decided without building its tree, which costs more than
//! the walk itself. It knows only simple schemas: in any doubt it says no, and the walk decides.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{Node, NodeId, Others, Schemas, Types};
use crate::exchange::Side;

/// True only if the text parses, and the walk would find nothing in it.
pub fn plainly_conforms(schemas: &Schemas, root: NodeId, json: &str, side: Side) -> bool {
    let mut parser = serde_json::Deserializer::from_str(json);
    let skim = Skim {
        schemas,
        side,
        node: Some(&schemas[root]),
    };
    skim.deserialize(&mut parser).is_ok() && parser.end().is_ok()
}

/// Reads one value, and fails at the first doubt.
#[derive(Clone, Copy)]
struct Skim<'s> {
    schemas: &'s Schemas,
    side: Side,
    /// `None` where nothing describes the value.
    node: Option<&'s Node>,
}

impl<'s> Skim<'s> {
    fn child(self, id: Option<NodeId>) -> Self {
        let node = id.map(|id| &self.schemas[id]);
        Self { node, ..self }
    }

    fn scalar<E: Error>(self, found: Types, value: impl FnOnce() -> Value) -> Result<(), E> {
        sure(self.node.is_none_or(|node| {
            let limits = node.constraints.as_ref();
            node.types.takes(found) && limits.is_none_or(|limits| limits.check(&value()).is_none())
        }))
    }

    /// Constraints on an array or an object need the whole of it.
    fn container<E: Error>(self, found: Types) -> Result<(), E> {
        sure(
            self.node
                .is_none_or(|node| node.types.takes(found) && node.constraints.is_none()),
        )
    }

    fn tolerates_strangers(self, node: &Node) -> bool {
        let is_free_form = node.properties.is_empty() && node.required.is_empty();
        node.others != Others::Forbidden && (self.side == Side::Response || is_free_form)
    }
}

fn sure<E: Error>(is_sure: bool) -> Result<(), E> {
    is_sure.then_some(()).ok_or_else(|| E::custom("in doubt"))
}

impl<'de> DeserializeSeed<'de> for Skim<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        sure(self.node.is_none_or(|node| {
            node.stands_alone() && !(node.read_only && self.side == Side::Request)
        }))?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Skim<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        if self.node.is_some_and(|node| node.nullable) {
            return Ok(());
        }
        self.scalar(Types::NULL, || Value::Null)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<(), E> {
        self.scalar(Types::BOOLEAN, || flag.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.scalar(Types::INTEGER, || number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.scalar(Types::INTEGER, || number.into())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.scalar(Types::NUMBER, || number.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.scalar(Types::STRING, || text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.container(Types::ARRAY)?;
        sure(self.node.is_none_or(|node| node.prefix_items.is_empty()))?;
        let item = self.child(self.node.and_then(|node| node.items));
        while items.next_element_seed(item)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.container(Types::OBJECT)?;
        let Some(node) = self.node else {
            while fields.next_entry_seed(self, self)?.is_some() {}
            return Ok(());
        };
        sure(node.pattern_properties.is_empty() && node.required.len() <= u64::BITS as usize)?;
        let mut required_seen = 0_u64;
        // A name with an escape in it cannot be borrowed, which counts as a doubt.
        while let Some(name) = fields.next_key::<&str>()? {
            let id = match (node.properties.get(name), node.others) {
                (Some(&id), _) | (None, Others::Like(id)) => Some(id),
                (None, _) => sure(self.tolerates_strangers(node)).map(|()| None)?,
            };
            let place = node.required.iter().position(|required| required == name);
            required_seen |= place.map_or(0, |place| 1 << place);
            fields.next_value_seed(self.child(id))?;
        }
        sure(required_seen.count_ones() as usize == node.required.len())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;
    use serde_json::json;

    use super::*;
    use crate::schema::{Compiler, Documents, Flavor, Reading, Validator};

    fn schemas() -> impl Strategy<Value = Value> {
        let keyword = prop::sample::select(vec![
            json!({"type": "string"}),
            json!({"type": "integer"}),
            json!({"type": "number"}),
            json!({"type": "object"}),
            json!({"type": ["array", "null"]}),
            json!({"nullable": true}),
            json!({"readOnly": true}),
            json!({"enum": ["a", 1, null]}),
            json!({"minimum": 1, "minItems": 2}),
            json!({"required": ["ab"]}),
            json!({"additionalProperties": false}),
            json!({"additionalProperties": true}),
        ]);
        keyword.prop_recursive(4, 24, 3, |inner| {
            let merged = |parts: Vec<Value>| {
                let keywords = parts.iter().flat_map(|part| part.as_object().unwrap());
                keywords.map(|(k, v)| (k.clone(), v.clone())).collect()
            };
            let holder = inner.clone().prop_flat_map(|s| {
                prop::sample::select(vec![
                    json!({"properties": {"ab": s}}),
                    json!({"properties": {"aB": s, "c": s}}),
                    json!({"patternProperties": {"^a": s}}),
                    json!({"additionalProperties": s}),
                    json!({"items": s}),
                    json!({"prefixItems": [s]}),
                    json!({"allOf": [s]}),
                    json!({"oneOf": [s]}),
                    json!({"not": s}),
                ])
            });
            prop_oneof![holder, prop::collection::vec(inner, 2..4).prop_map(merged)]
        })
    }

    fn values() -> impl Strategy<Value = Value> {
        let scalars = json!([null, true, 0, -1, 1, 1.5, "a", "b"]);
        let scalar = prop::sample::select(scalars.as_array().unwrap().clone());
        scalar.prop_recursive(3, 12, 3, |inner| {
            let name = prop::sample::select(vec!["ab", "aB", "c"]);
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((name, inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    #[test]
    fn what_the_skim_passes_the_walk_finds_nothing_in() {
        let mut runner = TestRunner::deterministic();
        let (schemas, values) = (schemas(), values());
        let values = [(); 60].map(|()| values.new_tree(&mut runner).unwrap().current());
        let (mut sound, mut passed) = (0, 0);
        for _ in 0..500 {
            let schema = schemas.new_tree(&mut runner).unwrap().current();
            let mut documents = Documents::default();
            documents.insert(Path::new("s"), schema.clone());
            let mut compiler = Compiler::new(&documents);
            let root = compiler.compile(documents.root(Path::new("s")).unwrap(), Flavor::Plain);
            for side in [Side::Request, Side::Response] {
                let reading = Reading {
                    side,
                    untyped: false,
                    partial: false,
                    null_is_unset: false,
                    is_masked: |_| false,
                };
                for value in &values {
                    let found = Validator::default().check(&compiler.schemas, root, value, reading);
                    let passes =
                        plainly_conforms(&compiler.schemas, root, &value.to_string(), side);
                    assert!(
                        found.is_empty() || !passes,
                        "{side:?} {value} against {schema}"
                    );
                    sound += usize::from(found.is_empty());
                    passed += usize::from(passes);
                }
            }
        }
        assert!(passed > sound / 2, "it passed only {passed} of {sound}");
    }

    #[test]
    fn text_that_does_not_decode_is_never_passed() {
        let mut schemas = Schemas::default();
        let any = schemas.add(Node::default());
        let deep = "[".repeat(200) + &"]".repeat(200);
        for text in ["{\"a\":1,}", "{} {}", "[1e999]", "[\"\\ud800\"]", &deep] {
            assert!(
                !plainly_conforms(&schemas, any, text, Side::Response),
                "{text}"
            );
        }
    }
}
