//! HTTP Archive 1.2.

mod lenient;
mod read;
#[cfg(test)]
mod tests;
mod text;
mod write;

use serde::{Deserialize, Serialize};

use super::usual_reason;
use crate::model::exchange::{Alteration, ExchangeId, Failure, Flaw, Headers, Payload, Timing};

pub use read::read;
pub use write::write;

/// What HAR has no field for, kept in each entry as `_tfwire` so that an export reads back whole.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Extension {
    id: ExchangeId,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instance: Option<String>,
    request: MessageExtension,
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<MessageExtension>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct MessageExtension {
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    flaw: Option<Flaw>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unvouched: bool,
    #[serde(skip_serializing_if = "Headers::is_empty")]
    trailers: Headers,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    experiment: Option<Box<Alteration>>,
}

impl MessageExtension {
    fn new(body: &Payload, trailers: &Headers) -> Self {
        Self {
            size: body.size,
            flaw: body.flaw,
            unvouched: body.unvouched,
            trailers: trailers.clone(),
            timing: None,
            experiment: None,
        }
    }

    fn payload(&self, content: Vec<u8>) -> Payload {
        Payload {
            content: content.into(),
            size: self.size,
            flaw: self.flaw,
            unvouched: self.unvouched,
        }
    }
}

/// `postData` has no `encoding` of its own; mitmproxy reads a binary one as Latin-1.
const LATIN_1: &str = "latin1";
