//! Kubernetes' protobuf for its built-in types, as the JSON that the API would give.
//!
//! A body is [`MAGIC`] and an envelope, whose field 1 holds the API version and the kind, and whose
//! field 2 holds the object. A field that is newer than the table goes by its number.

mod editing;
mod reading;
#[cfg(test)]
mod tests;
mod types;

use serde_json::Value;

use super::Unreadable;
use super::edit::{EditOutcome, Editor};
use super::protobuf::{self, WireField};
use types::MessageType;

pub(super) const MAGIC: &[u8] = b"k8s\0";

const TYPE_FIELD: u32 = 1;
const OBJECT_FIELD: u32 = 2;

struct Envelope<'a> {
    api_version: &'a str,
    kind: &'a str,
    message: &'static MessageType,
    fields: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Reads no further than the type, so that it also knows a body that was cut.
    fn open(content: &'a [u8]) -> Option<Self> {
        let fields = content.strip_prefix(MAGIC)?;
        let names = bytes_at(fields, TYPE_FIELD);
        let name = |number| str::from_utf8(bytes_at(names, number)).ok();
        let (api_version, kind) = (name(1)?, name(2)?);
        Some(Self {
            api_version,
            kind,
            message: MessageType::of_kind(api_version, kind)?,
            fields,
        })
    }

    fn open_whole(content: &'a [u8]) -> Option<Self> {
        Self::open(content).filter(|envelope| {
            protobuf::is_message(envelope.fields)
                && protobuf::is_message(bytes_at(envelope.fields, OBJECT_FIELD))
        })
    }
}

pub(super) fn is_built_in(content: &[u8]) -> bool {
    Envelope::open(content).is_some()
}

/// The tree, and whether every field in it has a name.
pub(super) fn decode(content: &[u8]) -> Result<(Value, bool), Unreadable> {
    reading::read(&Envelope::open_whole(content).ok_or(Unreadable::Unstructured)?)
}

pub(super) fn edit(content: &[u8], editor: &mut Editor) -> EditOutcome {
    let Some(envelope) = Envelope::open_whole(content) else {
        return EditOutcome::Unreadable;
    };
    let edited = protobuf::replace_fields(envelope.fields, |number, object| match number {
        OBJECT_FIELD => editing::edit(object, envelope.message, editor),
        _ => None,
    });
    edited.map(|fields| [MAGIC, &fields].concat()).into()
}

/// A length-delimited field. An absent one is empty, as everywhere in protobuf.
fn bytes_at(message: &[u8], wanted: u32) -> &[u8] {
    let found = protobuf::fields(message).find_map(|field| match field {
        (number, WireField::Bytes(bytes, _)) if number == wanted => Some(bytes),
        _ => None,
    });
    found.unwrap_or_default()
}
