//! Bodies as one value tree, whatever their format.
//!
//! Each format's file has a `decode`, which builds the tree, and an `edit`, which replaces single
//! values and leaves the other bytes alone.

mod cbor;
pub mod checksum;
mod coding;
pub mod edit;
pub mod form;
pub mod json;
mod kubernetes;
mod multipart;
pub mod outline;
pub mod patch;
pub mod pointer;
pub mod protobuf;
mod sniff;
#[cfg(test)]
pub mod tests;
mod xml;
mod yaml;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use crate::model::exchange::{Flaw, Headers, Payload};
pub use coding::{apply_codings, capture};
use edit::{EditOutcome, Editor, ScalarKind};
pub use sniff::sniff;

/// The most that is kept of one body, before and after decompression.
pub const CAPTURE_LIMIT: usize = 16 << 20;

/// The deepest nesting that is decoded.
pub const DEPTH_LIMIT: usize = 128;

/// The most values in one tree, which takes far more memory than its text.
const VALUE_LIMIT: usize = 500_000;

/// Whatever shows or compares a tree spells out the path to each value, so one huge key above a long
/// list would cost their product.
const PATHS_LIMIT: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Empty,
    Json,
    Form,
    Xml,
    Cbor,
    Multipart,
    Yaml,
    /// Also gRPC. Keys are field numbers, or some of them are.
    Protobuf,
    /// The protobuf of a built-in type, as the JSON that the API would give for it.
    Kubernetes,
    Text,
    Binary,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Json => "JSON",
            Self::Form => "form",
            Self::Xml => "XML",
            Self::Cbor => "CBOR",
            Self::Multipart => "multipart",
            Self::Yaml => "YAML",
            Self::Protobuf => "protobuf",
            Self::Kubernetes => "Kubernetes protobuf",
            Self::Text => "text",
            Self::Binary => "binary",
        }
    }

    /// Whether it counts its bytes, so that it can be neither shown nor edited as text.
    pub fn is_binary(self) -> bool {
        matches!(
            self,
            Self::Cbor | Self::Protobuf | Self::Kubernetes | Self::Binary
        )
    }

    /// Whether every scalar is a string, because the format has no types of its own.
    pub fn is_untyped(self) -> bool {
        matches!(self, Self::Form | Self::Xml | Self::Multipart)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decoded {
    pub format: Format,
    /// `None` for an empty, text, binary, incomplete, malformed or refused body.
    pub value: Option<Value>,
    /// Why a complete body does not parse as the `format` that it claims to be.
    pub error: Option<String>,
    /// The limit of tfwire's own that kept it from decoding a body which may well be valid.
    pub refusal: Option<String>,
}

/// Why a format's `decode` gave no tree.
#[derive(Debug)]
enum Unreadable {
    Malformed(String),
    Refused(String),
    /// It is something else after all, such as a stream of documents.
    Unstructured,
}

impl Unreadable {
    fn too_deep() -> Self {
        Self::Refused(format!("it is nested {DEPTH_LIMIT} levels deep or more"))
    }

    fn too_many() -> Self {
        Self::Refused(format!("it holds more than {VALUE_LIMIT} values"))
    }

    fn malformed(reason: impl ToString) -> Self {
        Self::Malformed(reason.to_string())
    }
}

pub fn decode(headers: &Headers, body: &Payload) -> Decoded {
    let content = &body.content[..];
    let mut decoded = Decoded {
        format: sniff(headers, content),
        value: None,
        error: None,
        refusal: None,
    };
    if !matches!(body.flaw, None | Some(Flaw::Altered)) {
        return decoded;
    }
    let tree = match decoded.format {
        Format::Json => json::decode(content),
        Format::Form => form::decode(content),
        Format::Xml => xml::decode(content),
        Format::Cbor => cbor::decode(content),
        Format::Multipart => multipart::decode(headers, content),
        Format::Yaml => yaml::decode(content),
        Format::Protobuf => protobuf::decode(headers, content),
        Format::Kubernetes => kubernetes::decode(content).map(|(value, is_all_named)| {
            if !is_all_named {
                decoded.format = Format::Protobuf;
            }
            value
        }),
        Format::Empty | Format::Binary => return decoded,
        // A lone number or string.
        Format::Text => json::decode(content)
            .inspect(|_| decoded.format = Format::Json)
            .map_err(|_| Unreadable::Unstructured),
    };
    match tree.and_then(limit_paths) {
        Ok(value) => decoded.value = Some(value),
        Err(Unreadable::Refused(limit)) => decoded.refusal = Some(limit),
        Err(Unreadable::Malformed(reason))
            if body.flaw.is_none() && sniff::is_claimed(headers, content, decoded.format) =>
        {
            decoded.error = Some(reason);
        }
        Err(_) => decoded.format = sniff::unstructured(content),
    }
    decoded
}

/// Offers each value in a body of this format to `editor`.
pub fn edit_as(
    format: Format,
    headers: &Headers,
    content: &[u8],
    editor: &mut Editor,
) -> EditOutcome {
    match format {
        Format::Json => json::edit(content, editor),
        Format::Form => form::edit(content, editor),
        Format::Xml => xml::edit(content, editor),
        Format::Cbor => cbor::edit(content, editor),
        Format::Multipart => multipart::edit(headers, content, editor),
        Format::Yaml => yaml::edit(content, editor),
        Format::Protobuf => protobuf::edit(headers, content, editor),
        Format::Kubernetes => kubernetes::edit(content, editor),
        Format::Empty | Format::Text | Format::Binary => EditOutcome::Unreadable,
    }
}

/// Offers each string in the body to `edit`, with the names of the fields above it, outermost
/// first, and returns the body in its own format with the edits made; `None` if there were none.
/// A body of plain text is one string without a name.
pub fn rewrite(
    headers: &Headers,
    content: &[u8],
    edit: &mut dyn FnMut(&[&str], &str) -> Option<String>,
) -> Option<Vec<u8>> {
    let format = sniff(headers, content);
    let outcome = edit_as(format, headers, content, &mut |leaf| {
        let text = str::from_utf8(leaf.value).ok();
        let text = text.filter(|_| matches!(leaf.kind, ScalarKind::Text | ScalarKind::Bytes))?;
        let names: Vec<&str> = leaf.path.iter().map(|step| &*step.name).collect();
        edit(&names, text).map(String::into_bytes)
    });
    match outcome {
        EditOutcome::Edited(content) => Some(content),
        EditOutcome::Unchanged => None,
        EditOutcome::Unreadable => {
            let text = str::from_utf8(content).ok().filter(|t| !t.is_empty())?;
            edit(&[], text).map(String::into_bytes)
        }
    }
}

/// Adds a field whose own value is never an array; a repeated name becomes one.
fn add_repeatable(fields: &mut Map<String, Value>, name: &str, value: Value) {
    match fields.get_mut(name) {
        None => drop(fields.insert(name.to_owned(), value)),
        Some(Value::Array(items)) => items.push(value),
        Some(first) => *first = Value::Array(vec![first.take(), value]),
    }
}

fn base64_value(bytes: &[u8]) -> Value {
    BASE64_STANDARD.encode(bytes).into()
}

/// Refuses a body with too many of the bytes that each start a value.
fn limit_values(content: &[u8], starts: &[u8]) -> Result<(), Unreadable> {
    let count = || content.iter().filter(|byte| starts.contains(byte)).count();
    if content.len() > VALUE_LIMIT && count() > VALUE_LIMIT {
        return Err(Unreadable::too_many());
    }
    Ok(())
}

fn limit_paths(tree: Value) -> Result<Value, Unreadable> {
    fn total(value: &Value, own: usize) -> usize {
        let below: usize = match value {
            Value::Array(items) => items.iter().map(|item| total(item, own + 1)).sum(),
            Value::Object(fields) => fields.iter().map(|(k, v)| total(v, own + k.len())).sum(),
            _ => 0,
        };
        own + below
    }
    if total(&tree, 0) > PATHS_LIMIT {
        let limit = PATHS_LIMIT >> 20;
        return Err(Unreadable::Refused(format!(
            "the paths to its values add up to over {limit} MiB"
        )));
    }
    Ok(tree)
}

fn without_bom(content: &[u8]) -> &[u8] {
    content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(content)
}
