//! Offers the strings of an object to an editor, under the names that they have in JSON.

use super::bytes_at;
use super::types::{Container, MessageType, Type};
use crate::wire::body::edit::{Editor, FieldStep, Leaf, ScalarKind};
use crate::wire::body::protobuf::{self, MESSAGE_DEPTH_LIMIT, replace_fields};

pub fn edit(object: &[u8], message: &MessageType, editor: &mut Editor) -> Option<Vec<u8>> {
    let mut walk = Walk {
        path: Vec::new(),
        objects: 0,
        editor,
    };
    walk.message(object, message)
}

struct Walk<'a, 'w, 'e> {
    path: Vec<FieldStep<'a>>,
    objects: usize,
    editor: &'w mut Editor<'e>,
}

impl<'a> Walk<'a, '_, '_> {
    fn message(&mut self, bytes: &'a [u8], message: &MessageType) -> Option<Vec<u8>> {
        // What cannot be read may still hold a secret.
        if self.path.len() >= MESSAGE_DEPTH_LIMIT || !protobuf::is_message(bytes) {
            return self.offer(bytes, ScalarKind::Bytes);
        }
        // Each map in the message is an object too, numbered by its place among the fields.
        let owner = self.objects + 1;
        self.objects = owner + message.fields.len();
        replace_fields(bytes, |number, value| {
            let Some(place) = message.fields.iter().position(|f| f.number == number) else {
                let step = FieldStep::new(number.to_string(), owner);
                let (path, objects) = (&mut self.path, &mut self.objects);
                return protobuf::edit_guessed(value, step, path, objects, self.editor);
            };
            let declared = &message.fields[place];
            if declared.name.is_empty() {
                return self.value(value, declared.item);
            }
            self.path.push(FieldStep::new(declared.name, owner));
            let new = match declared.container {
                Container::Map => self.entry(value, declared.item, owner + 1 + place),
                Container::None | Container::List => self.value(value, declared.item),
            };
            self.path.pop();
            new
        })
    }

    fn entry(&mut self, entry: &'a [u8], item: Type, map: usize) -> Option<Vec<u8>> {
        let key = String::from_utf8_lossy(bytes_at(entry, 1));
        replace_fields(entry, |number, value| {
            if number == 1 {
                // The names above a key say nothing of the key, so it is offered without them.
                let (path, kind) = (&[], ScalarKind::Text);
                return (self.editor)(&Leaf { path, value, kind });
            }
            self.path.push(FieldStep::new(key.clone(), map));
            let new = self.value(value, item);
            self.path.pop();
            new
        })
    }

    fn value(&mut self, bytes: &'a [u8], item: Type) -> Option<Vec<u8>> {
        match item {
            Type::Time | Type::MicroTime => None,
            Type::String => self.offer(bytes, ScalarKind::Text),
            Type::Bytes | Type::Bool | Type::Int => self.offer(bytes, ScalarKind::Bytes),
            Type::Quantity | Type::IntOrString | Type::Json | Type::Strings => {
                replace_fields(bytes, |_, text| self.offer(text, ScalarKind::Text))
            }
            Type::Message(api_version, name) => {
                self.message(bytes, MessageType::named(api_version, name)?)
            }
        }
    }

    fn offer(&mut self, value: &[u8], kind: ScalarKind) -> Option<Vec<u8>> {
        // Go writes every unset string, where JSON has no field at all.
        if value.is_empty() {
            return None;
        }
        let path = &self.path;
        (self.editor)(&Leaf { path, value, kind })
    }
}
