//! Terraform's values on the wire: a `DynamicValue`, which holds MessagePack or JSON.

use std::collections::{BTreeMap, BTreeSet};

use rmpv::ValueRef;
use serde_json::{Map, Number, Value};

use super::message::ProtoMessage;
use crate::model::resource::Values;
use crate::wire::body::pointer;

pub const MESSAGEPACK: u32 = 1;
const JSON: u32 = 2;

/// In rmpv's units, two to a level, which keeps a recorded value within what serde_json reads.
pub const MAX_DEPTH: usize = 200;

/// By JSON Pointer, the type of each value whose attribute takes any type.
type DynamicTypes = BTreeMap<String, Value>;

/// What the JSON of a value cannot hold.
#[derive(Default)]
struct Asides {
    unknown: BTreeSet<String>,
    types: DynamicTypes,
}

/// Absent if it does not decode.
pub fn decode(dynamic: ProtoMessage) -> (Values, DynamicTypes) {
    let (mut values, mut asides) = (Values::default(), Asides::default());
    if let Some(ProtoMessage(mut packed)) = dynamic.find(MESSAGEPACK) {
        if let Ok(value) = rmpv::decode::read_value_ref_with_max_depth(&mut packed, MAX_DEPTH) {
            values.value = convert(&value, &mut String::new(), &mut asides);
        }
    } else {
        values.value = serde_json::from_slice(dynamic.child(JSON).0).unwrap_or_default();
    }
    values.unknown = asides.unknown;
    (values, asides.types)
}

fn convert(packed: &ValueRef, at: &mut String, asides: &mut Asides) -> Value {
    match packed {
        ValueRef::Nil | ValueRef::Binary(_) => Value::Null,
        ValueRef::Boolean(value) => (*value).into(),
        ValueRef::Integer(value) => match value.as_u64() {
            Some(natural) => natural.into(),
            None => value.as_i64().into(),
        },
        ValueRef::F32(value) => (*value).into(),
        ValueRef::F64(value) => (*value).into(),
        ValueRef::String(text) => String::from_utf8_lossy(text.as_bytes()).into(),
        ValueRef::Ext(..) => {
            asides.unknown.insert(at.clone());
            Value::Null
        }
        ValueRef::Array(items) => match items.as_slice() {
            // An attribute that takes any type sends the type before the value.
            [ValueRef::Binary(value_type), value] => {
                let mut value = convert(value, at, asides);
                let value_type = serde_json::from_slice(value_type).unwrap_or_default();
                restore_numbers(&mut value, &value_type);
                asides.types.insert(at.clone(), value_type);
                value
            }
            items => (items.iter().enumerate())
                .map(|(index, item)| {
                    pointer::below(at, &index.to_string(), |at| convert(item, at, asides))
                })
                .collect(),
        },
        ValueRef::Map(members) => {
            let mut object = Map::with_capacity(members.len());
            for (key, member) in members {
                if let ValueRef::String(key) = key
                    && let Some(key) = key.as_str()
                {
                    let member = pointer::below(at, key, |at| convert(member, at, asides));
                    object.insert(key.to_owned(), member);
                }
            }
            object.into()
        }
    }
}

/// A number that neither an `i64` nor a float holds exactly, such as 0.1, travels as text. Only its
/// type, as in `["list", "number"]`, tells it from a string.
pub fn restore_numbers(value: &mut Value, value_type: &Value) {
    let (kind, inner) = (value_type[0].as_str(), &value_type[1]);
    match value {
        Value::String(text) if value_type == "number" => {
            // An integer beyond 64 bits stays text, because a float would lose its last digits.
            if let Ok(number) = text.parse::<Number>()
                && (text.contains('.') || !number.is_f64())
            {
                *value = number.into();
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                match kind {
                    Some("list" | "set") => restore_numbers(item, inner),
                    Some("tuple") => restore_numbers(item, &inner[index]),
                    _ => return,
                }
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                match kind {
                    Some("map") => restore_numbers(member, inner),
                    Some("object") => restore_numbers(member, &inner[name]),
                    _ => return,
                }
            }
        }
        _ => {}
    }
}

pub fn is_null(dynamic: ProtoMessage) -> bool {
    const NIL: &[u8] = &[0xc0];
    dynamic.child(MESSAGEPACK).0 == NIL || dynamic.child(JSON).0 == b"null"
}
