//! Sets, renames and removes the fields of a body, and leaves its other bytes alone.
//!
//! Each edit is made twice: in the bytes, by the format's file, and in the decoded tree. It counts
//! only if the new bytes decode to the new tree, so a format need not foresee every odd body.

mod cbor;
mod form;
mod json;
#[cfg(test)]
mod tests;
mod xml;

use serde_json::{Map, Value};

use super::{Format, decode, pointer};
use crate::model::exchange::{Headers, Payload};
use crate::wire::walk;

/// What happens to the field at a pointer.
#[derive(Clone, Copy)]
pub enum Patch<'a> {
    /// Adds the field, and the objects above it, where they are missing.
    Set(&'a Value),
    /// Moves it to this pointer.
    Rename(&'a str),
    Remove,
}

/// Why a body was left as it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Unpatched {
    #[error("the field is not there")]
    Absent,
    #[error("the field has that value already")]
    AlreadySo,
    #[error("the body is too large, incomplete or malformed")]
    Undecoded,
    #[error("the body is {}, which cannot be edited", .0.name())]
    Format(Format),
    #[error("the {} body has no place for that", .0.name())]
    NoPlace(Format),
}

/// One step, in the terms that every format's file takes.
#[derive(Clone, Copy)]
enum Step<'a> {
    Replace(&'a Value),
    /// The place is the parent's.
    Add(&'a str, &'a Value),
    Rename(&'a str),
    Remove,
}

pub fn patch(
    headers: &Headers,
    body: &Payload,
    place: &str,
    patch: Patch,
) -> Result<Payload, Unpatched> {
    let mut document = Document::open(headers, body)?;
    match patch {
        Patch::Set(value) => document.set(place, value)?,
        Patch::Rename(new) => document.rename(place, new)?,
        Patch::Remove => document.take(place).map(drop)?,
    }
    Ok(document.body)
}

struct Document<'a> {
    headers: &'a Headers,
    body: Payload,
    format: Format,
    tree: Value,
}

impl<'a> Document<'a> {
    fn open(headers: &'a Headers, body: &Payload) -> Result<Self, Unpatched> {
        let decoded = decode(headers, body);
        let format = decoded.format;
        let is_editable = [Format::Json, Format::Form, Format::Xml, Format::Cbor].contains(&format);
        if body.flaw.is_none() && !is_editable {
            return Err(Unpatched::Format(format));
        }
        Ok(Self {
            headers,
            body: body.clone(),
            format,
            tree: decoded.value.ok_or(Unpatched::Undecoded)?,
        })
    }

    fn set(&mut self, place: &str, value: &Value) -> Result<(), Unpatched> {
        let mut value = value.clone();
        if self.format.is_untyped() {
            make_untyped(&mut value);
        }
        if self.tree.pointer(place) == Some(&value) {
            return Err(Unpatched::AlreadySo);
        }
        let parent = pointer::longest_present(&self.tree, place);
        let mut missing = pointer::segments(&place[parent.len()..]);
        let Some(key) = missing.next() else {
            return self.apply(place, Step::Replace(&value));
        };
        let nested = missing.rev().fold(value, |inner, key| match &*key {
            "0" | "-" => Value::Array(vec![inner]),
            _ => Value::from_iter([(key, inner)]),
        });
        if self.tree.pointer(parent).is_some_and(Value::is_null) {
            return self.apply(parent, Step::Replace(&Value::from_iter([(key, nested)])));
        }
        self.apply(parent, Step::Add(&key, &nested))
    }

    fn rename(&mut self, old: &str, new: &str) -> Result<(), Unpatched> {
        self.tree.pointer(old).ok_or(Unpatched::Absent)?;
        match pointer::split_last(old).zip(pointer::split_last(new)) {
            Some(((from, _), (to, name))) if from == to && self.tree.pointer(new).is_none() => {
                self.apply(old, Step::Rename(&name))
            }
            _ => {
                let value = self.take(old)?;
                match self.set(new, &value) {
                    Err(Unpatched::AlreadySo) => Ok(()),
                    result => result,
                }
            }
        }
    }

    fn take(&mut self, place: &str) -> Result<Value, Unpatched> {
        let value = self.tree.pointer(place).ok_or(Unpatched::Absent)?.clone();
        self.apply(place, Step::Remove).map(|()| value)
    }

    fn apply(&mut self, place: &str, step: Step) -> Result<(), Unpatched> {
        let content = &self.body.content;
        let edited = match self.format {
            Format::Json => json::apply(content, place, step),
            Format::Form => form::apply(content, place, step),
            Format::Xml => xml::apply(content, place, step),
            _ => cbor::apply(content, place, step),
        };
        let no_place = Unpatched::NoPlace(self.format);
        let edited = edited.zip(apply_to_tree(&mut self.tree, place, step));
        let body = Payload::whole(edited.ok_or(no_place.clone())?.0);
        let tree = decode(self.headers, &body).value.unwrap_or_default();
        let agrees = if self.format.is_untyped() {
            untyped_shape(&tree) == untyped_shape(&self.tree)
        } else {
            tree == self.tree
        };
        if !agrees {
            return Err(no_place);
        }
        (self.body, self.tree) = (body, tree);
        Ok(())
    }
}

fn apply_to_tree(tree: &mut Value, place: &str, step: Step) -> Option<()> {
    match step {
        Step::Replace(value) => *tree.pointer_mut(place)? = value.clone(),
        Step::Add(key, value) => match tree.pointer_mut(place)? {
            Value::Object(fields) => drop(fields.insert(key.into(), value.clone())),
            Value::Array(items) if key == "-" || key == items.len().to_string() => {
                items.push(value.clone());
            }
            // An empty XML element.
            empty if *empty == "" => *empty = Value::from_iter([(key, value.clone())]),
            _ => return None,
        },
        Step::Rename(_) | Step::Remove => {
            let (parent, key) = pointer::split_last(place)?;
            match (tree.pointer_mut(parent)?, step) {
                (Value::Object(fields), Step::Rename(name)) => {
                    let value = fields.remove(&*key)?;
                    fields.insert(name.into(), value);
                }
                (Value::Object(fields), _) => drop(fields.remove(&*key)?),
                (Value::Array(items), Step::Remove) => {
                    items.remove(key.parse().ok().filter(|at| *at < items.len())?);
                }
                _ => return None,
            }
        }
    }
    Some(())
}

/// Makes every scalar a string.
fn make_untyped(value: &mut Value) {
    walk::edit_leaves(value, &mut |_, leaf| match leaf {
        Value::String(_) => {}
        Value::Null => *leaf = "".into(),
        scalar => *scalar = scalar.to_string().into(),
    });
}

/// What a form or XML can tell apart: a list of one is its item, and what is empty is absent.
fn untyped_shape(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            let items = items.iter().map(untyped_shape);
            let mut items: Vec<_> = items.filter(|item| !item.is_null()).collect();
            match items.len() {
                0 | 1 => items.pop().unwrap_or_default(),
                _ => items.into(),
            }
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(k, v)| (k.clone(), untyped_shape(v)));
            let fields: Map<_, _> = fields.filter(|(_, field)| !field.is_null()).collect();
            (!fields.is_empty()).then_some(fields).into()
        }
        Value::String(text) if text.trim().is_empty() => Value::Null,
        scalar => scalar.clone(),
    }
}
