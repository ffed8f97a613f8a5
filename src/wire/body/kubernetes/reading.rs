//! Builds the tree of an object.

use serde_json::{Map, Value};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use time::macros::format_description;

use super::types::{Container, DeclaredField, MessageType, Type};
use super::{Envelope, OBJECT_FIELD, bytes_at};
use crate::wire::body::protobuf::{self, MESSAGE_DEPTH_LIMIT, WireField};
use crate::wire::body::{Unreadable, VALUE_LIMIT, add_repeatable, base64_value, json};

type Object = Map<String, Value>;

pub fn read(envelope: &Envelope) -> Result<(Value, bool), Unreadable> {
    let mut reader = Reader {
        budget: VALUE_LIMIT,
        is_all_named: true,
    };
    let mut object = Object::new();
    object.insert("kind".into(), envelope.kind.into());
    object.insert("apiVersion".into(), envelope.api_version.into());
    let bytes = bytes_at(envelope.fields, OBJECT_FIELD);
    reader.add_fields(&mut object, bytes, envelope.message, 0)?;
    Ok((object.into(), reader.is_all_named))
}

struct Reader {
    /// How many more values may be read.
    budget: usize,
    is_all_named: bool,
}

impl Reader {
    fn spend(&mut self, values: usize) -> Result<(), Unreadable> {
        self.budget = (self.budget.checked_sub(values)).ok_or_else(Unreadable::too_many)?;
        Ok(())
    }

    fn add_fields(
        &mut self,
        object: &mut Object,
        bytes: &[u8],
        message: &MessageType,
        depth: usize,
    ) -> Result<(), Unreadable> {
        if depth >= MESSAGE_DEPTH_LIMIT {
            return Err(Unreadable::too_deep());
        } else if !protobuf::is_message(bytes) {
            return Err(Unreadable::Unstructured);
        }
        for (number, field) in protobuf::fields(bytes) {
            self.spend(1)?;
            match (message.field(number), &field) {
                (Some(declared), _) => self.add_field(object, declared, &field, depth)?,
                // Go writes every field that is not a pointer, also when nothing is in it.
                (None, WireField::Number(0) | WireField::Bytes([], _)) => {}
                (None, _) => {
                    self.is_all_named = false;
                    let value = protobuf::guessed_value(&field, depth, &mut self.budget)?;
                    add_repeatable(object, &number.to_string(), value);
                }
            }
        }
        // The wire has nothing for an empty collection. JSON has null, or no items for a listing.
        for declared in &message.fields {
            if declared.container != Container::None && !declared.omits_zero {
                let is_listing = depth == 0 && declared.name == "items";
                let empty = is_listing.then(Vec::<Value>::new);
                object.entry(declared.name).or_insert(empty.into());
            }
        }
        Ok(())
    }

    fn add_field(
        &mut self,
        object: &mut Object,
        declared: &DeclaredField,
        field: &WireField,
        depth: usize,
    ) -> Result<(), Unreadable> {
        let (name, item) = (declared.name, declared.item);
        match (declared.container, field) {
            (Container::None, _) => match self.value(item, field, depth)? {
                Value::Object(inlined) if name.is_empty() => object.extend(inlined),
                value if declared.omits_zero && is_zero(&value) => {}
                value => drop(object.insert(name.into(), value)),
            },
            (Container::List, _) => {
                let value = self.value(item, field, depth)?;
                let list = object.entry(name).or_insert(Value::Array(Vec::new()));
                if let Value::Array(items) = list {
                    items.push(value);
                }
            }
            (Container::Map, WireField::Bytes(entry, _)) => {
                let value = self.delimited(item, bytes_at(entry, 2), depth)?;
                if let Value::Object(map) = object.entry(name).or_insert(Object::new().into()) {
                    map.insert(text(bytes_at(entry, 1)), value);
                }
            }
            (Container::Map, WireField::Number(_)) => return Err(Unreadable::Unstructured),
        }
        Ok(())
    }

    fn value(&mut self, item: Type, field: &WireField, depth: usize) -> Result<Value, Unreadable> {
        match (item, field) {
            (Type::Bool, WireField::Number(number)) => Ok((*number != 0).into()),
            (Type::Int, WireField::Number(number)) => Ok(number.cast_signed().into()),
            (_, WireField::Number(_)) => Err(Unreadable::Unstructured),
            (_, WireField::Bytes(bytes, _)) => self.delimited(item, bytes, depth),
        }
    }

    fn delimited(&mut self, item: Type, bytes: &[u8], depth: usize) -> Result<Value, Unreadable> {
        Ok(match item {
            Type::Bool | Type::Int => return Err(Unreadable::Unstructured),
            Type::String => text(bytes).into(),
            Type::Bytes => base64_value(bytes),
            Type::Time | Type::MicroTime => timestamp(bytes, item).into(),
            Type::Quantity => text(bytes_at(bytes, 1)).into(),
            Type::IntOrString if number_at(bytes, 1) == 0 => number_at(bytes, 2).into(),
            Type::IntOrString => text(bytes_at(bytes, 3)).into(),
            Type::Json => self.document(bytes_at(bytes, 1))?,
            Type::Strings => {
                self.spend(protobuf::fields(bytes).count())?;
                let strings = protobuf::fields(bytes);
                strings
                    .map(|(_, field)| self.value(Type::String, &field, depth))
                    .collect::<Result<_, _>>()?
            }
            Type::Message(api_version, name) => {
                let message =
                    MessageType::named(api_version, name).ok_or(Unreadable::Unstructured)?;
                let mut object = Object::new();
                self.add_fields(&mut object, bytes, message, depth + 1)?;
                object.into()
            }
        })
    }

    fn document(&mut self, raw: &[u8]) -> Result<Value, Unreadable> {
        if raw.is_empty() {
            return Ok(Value::Null);
        }
        self.spend(memchr::memchr3_iter(b',', b'[', b'{', raw).count())?;
        Ok(json::decode(raw).unwrap_or_else(|_| base64_value(raw)))
    }
}

fn is_zero(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == ""
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn number_at(message: &[u8], wanted: u32) -> i64 {
    let found = protobuf::fields(message).find_map(|field| match field {
        (number, WireField::Number(value)) if number == wanted => Some(value.cast_signed()),
        _ => None,
    });
    found.unwrap_or_default()
}

/// `None` for Go's zero time, which is an empty message.
fn timestamp(message: &[u8], precision: Type) -> Option<String> {
    if message.is_empty() {
        return None;
    }
    let time = OffsetDateTime::from_unix_timestamp(number_at(message, 1)).ok()?;
    if precision == Type::Time {
        return time.format(&Rfc3339).ok();
    }
    let time = time.replace_nanosecond(number_at(message, 2).try_into().ok()?);
    let layout =
        format_description!("[year]-[month]-[day]T[hour]:[minute]:[second].[subsecond digits:6]Z");
    time.ok()?.format(layout).ok()
}
