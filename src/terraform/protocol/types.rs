//! A type's whole schema, and values written as it says. The tap only reads values, and needs less.

use rmpv::Value as Packed;
use serde_json::{Map, Value, json};

use super::Version;
use super::message::ProtoMessage;

/// Stands in a configuration for a value that is not known yet.
pub const UNKNOWN_VALUE: &str = "\0unknown";
const MAX_DEPTH: usize = 64;

/// A resource, a block, or an attribute with attributes of its own.
#[derive(Debug, Default)]
pub struct BlockType {
    /// Sorted by name.
    pub members: Vec<TypeMember>,
}

#[derive(Debug, Default)]
pub struct TypeMember {
    pub name: String,
    /// As Terraform writes it, such as `["set", "string"]`. Null if it is `nested`.
    pub value_type: Value,
    pub nested: Option<(BlockNesting, BlockType)>,
    pub is_block: bool,
    pub min_items: usize,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BlockNesting {
    Single,
    List,
    Set,
    Map,
    /// A single block that is never null.
    Group,
}

impl BlockNesting {
    fn numbered(number: u64) -> Self {
        match number {
            2 => Self::List,
            3 => Self::Set,
            4 => Self::Map,
            5 => Self::Group,
            _ => Self::Single,
        }
    }
}

impl BlockType {
    pub(super) fn of_block(block: ProtoMessage, version: Version, depth: usize) -> Self {
        if depth > MAX_DEPTH {
            return Self::default();
        }
        let attributes = block
            .all(2)
            .map(|own| TypeMember::of_attribute(own, version, depth));
        let blocks = block.all(3).map(|own| TypeMember {
            name: own.text(1),
            nested: Some((
                BlockNesting::numbered(own.number(3)),
                Self::of_block(own.child(2), version, depth + 1),
            )),
            is_block: true,
            min_items: own.number(4) as usize,
            required: own.number(4) > 0,
            optional: own.number(4) == 0,
            ..TypeMember::default()
        });
        Self::sorted(attributes.chain(blocks).collect())
    }

    fn sorted(mut members: Vec<TypeMember>) -> Self {
        members.sort_by(|a, b| a.name.cmp(&b.name));
        Self { members }
    }

    /// What the object lacks is null, or an empty list of blocks.
    pub(super) fn pack(&self, object: &Value) -> Packed {
        match object {
            Value::Object(values) => {
                Packed::Map(Vec::from_iter(self.members.iter().map(|member| {
                    let value = values.get(&member.name).unwrap_or(&Value::Null);
                    (member.name.as_str().into(), member.pack(value))
                })))
            }
            other if other == UNKNOWN_VALUE => unknown(),
            _ => Packed::Nil,
        }
    }

    /// Terraform's proposal for the new state: the configuration, with what the provider computed earlier.
    pub(super) fn propose(&self, prior: &Value, configured: &Value) -> Value {
        if !configured.is_object() {
            return configured.clone();
        }
        let members = self.members.iter().map(|member| {
            let name = &member.name;
            (
                name.clone(),
                member.propose(&prior[name], &configured[name]),
            )
        });
        members.collect::<Map<_, _>>().into()
    }
}

impl TypeMember {
    fn of_attribute(attribute: ProtoMessage, version: Version, depth: usize) -> Self {
        let object = attribute
            .find(10)
            .filter(|_| version == Version::Six && depth <= MAX_DEPTH);
        let nested = object.map(|object| {
            let members = object
                .all(1)
                .map(|own| Self::of_attribute(own, version, depth + 1));
            (
                BlockNesting::numbered(object.number(3)),
                BlockType::sorted(members.collect()),
            )
        });
        Self {
            name: attribute.text(1),
            value_type: serde_json::from_slice(attribute.child(2).0).unwrap_or_default(),
            nested,
            required: attribute.flag(4),
            optional: attribute.flag(5),
            computed: attribute.flag(6),
            sensitive: attribute.flag(7),
            write_only: attribute.flag(if version == Version::Five { 10 } else { 11 }),
            ..Self::default()
        }
    }

    pub fn is_configurable(&self) -> bool {
        self.required || self.optional
    }

    fn pack(&self, value: &Value) -> Packed {
        let Some((nesting, block)) = &self.nested else {
            return pack(value, &self.value_type);
        };
        match (nesting, value) {
            (BlockNesting::List | BlockNesting::Set, Value::Array(items)) => {
                items.iter().map(|item| block.pack(item)).collect()
            }
            (BlockNesting::Map, Value::Object(items)) => {
                pack_map(items, |_, item| block.pack(item))
            }
            (BlockNesting::List | BlockNesting::Set, Value::Null) if self.is_block => {
                Packed::Array(Vec::new())
            }
            (BlockNesting::Map, Value::Null) if self.is_block => Packed::Map(Vec::new()),
            (BlockNesting::Group, Value::Null) => block.pack(&json!({})),
            _ => block.pack(value),
        }
    }

    fn propose(&self, prior: &Value, configured: &Value) -> Value {
        let Some((nesting, block)) = self.nested.as_ref().filter(|_| !configured.is_null()) else {
            return match configured {
                Value::Null if self.computed => prior.clone(),
                _ if self.write_only => Value::Null,
                _ => configured.clone(),
            };
        };
        match (nesting, configured) {
            (BlockNesting::List, Value::Array(items)) => (items.iter().enumerate())
                .map(|(index, item)| block.propose(&prior[index], item))
                .collect(),
            // An item of a set is an earlier one only if it differs in nothing that is configured.
            (BlockNesting::Set, Value::Array(items)) => {
                Value::from_iter(items.iter().map(|item| {
                    let mut earlier = prior.as_array().into_iter().flatten();
                    let same = earlier
                        .find(|old| block.pack(&block.propose(old, item)) == block.pack(old));
                    block.propose(same.unwrap_or(&Value::Null), item)
                }))
            }
            (BlockNesting::Map, Value::Object(items)) => (items.iter())
                .map(|(key, item)| (key.clone(), block.propose(&prior[key], item)))
                .collect(),
            _ => block.propose(prior, configured),
        }
    }
}

fn unknown() -> Packed {
    Packed::Ext(0, vec![0])
}

fn pack_map(items: &Map<String, Value>, pack: impl Fn(&str, &Value) -> Packed) -> Packed {
    let items = items
        .iter()
        .map(|(key, item)| (key.as_str().into(), pack(key, item)));
    Packed::Map(items.collect())
}

fn pack(value: &Value, value_type: &Value) -> Packed {
    let (kind, inner) = (value_type[0].as_str(), &value_type[1]);
    match value {
        Value::Null => Packed::Nil,
        _ if value == UNKNOWN_VALUE => unknown(),
        // An attribute that takes any type sends the type before the value.
        _ if value_type == "dynamic" => {
            let own = type_of(value);
            Packed::Array(vec![own.to_string().into_bytes().into(), pack(value, &own)])
        }
        Value::Bool(_) | Value::Number(_) if value_type == "string" => value.to_string().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.to_string().into(),
        },
        Value::String(text) if value_type == "bool" => (text == "true").into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => (items.iter().enumerate())
            .map(|(index, item)| {
                pack(
                    item,
                    if kind == Some("tuple") {
                        &inner[index]
                    } else {
                        inner
                    },
                )
            })
            .collect(),
        Value::Object(items) => match inner.as_object().filter(|_| kind == Some("object")) {
            Some(members) => pack_map(members, |name, own| pack(&value[name], own)),
            None => pack_map(items, |_, item| pack(item, inner)),
        },
    }
}

/// The type that the value has as a literal.
fn type_of(value: &Value) -> Value {
    match value {
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::Null | Value::String(_) => "string".into(),
        Value::Array(items) => json!(["tuple", Value::from_iter(items.iter().map(type_of))]),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(name, own)| (name.clone(), type_of(own)));
            json!(["object", Value::from_iter(members)])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_of_a_set_keeps_what_was_computed_only_while_it_is_unchanged() {
        let attribute = |name: &str, computed| TypeMember {
            name: name.into(),
            value_type: "string".into(),
            computed,
            ..TypeMember::default()
        };
        let rule = BlockType::sorted(vec![attribute("port", false), attribute("id", true)]);
        let rules = TypeMember {
            nested: Some((BlockNesting::Set, rule)),
            ..TypeMember::default()
        };
        let prior = json!([{"id": "a", "port": "22"}, {"id": "b", "port": "80"}]);
        assert_eq!(
            rules.propose(&prior, &json!([{"port": "80"}, {"port": "443"}])),
            json!([{"id": "b", "port": "80"}, {"id": null, "port": "443"}])
        );
    }
}
