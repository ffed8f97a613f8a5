//! Bodies as one value tree, whatever their format.

pub mod outline;
pub mod pointer;

use bytes::Bytes;
use serde_json::Value;

use crate::exchange::{Flaw, Headers, Payload};

/// The most that is kept of one body, before and after decompression.
pub const CAPTURE_LIMIT: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Empty,
    Json,
    Form,
    Xml,
    Cbor,
    Multipart,
    Yaml,
    /// Also gRPC. Keys are field numbers.
    Protobuf,
    Text,
    Binary,
}

impl Format {
    /// Whether every scalar is a string, because the format has no types of its own.
    pub fn is_untyped(self) -> bool {
        matches!(self, Self::Form | Self::Xml | Self::Multipart)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decoded {
    pub format: Format,
    /// `None` for an empty, text, binary, incomplete or malformed body.
    pub value: Option<Value>,
    /// Why a complete body does not parse as the `format` that it claims to be.
    pub error: Option<String>,
}

/// Removes the content codings from what was kept of a body of `size` bytes on the wire.
pub fn capture(_headers: &Headers, wire: Bytes, size: u64) -> Payload {
    Payload {
        flaw: ((wire.len() as u64) < size).then_some(Flaw::Truncated),
        content: wire,
        size,
        unvouched: false,
    }
}

pub fn decode(_headers: &Headers, body: &Payload) -> Decoded {
    let value = serde_json::from_slice(&body.content).ok();
    let format = match &value {
        Some(_) => Format::Json,
        None if body.content.is_empty() => Format::Empty,
        None if std::str::from_utf8(&body.content).is_ok() => Format::Text,
        None => Format::Binary,
    };
    Decoded {
        format,
        value,
        error: None,
    }
}

/// Offers each string in the body to `edit`, with the names of the fields above it, outermost
/// first, and returns the body in its own format with the edits made; `None` if there were none.
pub fn rewrite(
    _headers: &Headers,
    _content: &[u8],
    _edit: &mut dyn FnMut(&[&str], &str) -> Option<String>,
) -> Option<Vec<u8>> {
    None
}
