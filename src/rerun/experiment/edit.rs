//! Edits a message's body, and keeps its length, coding and checksums right.

use bytes::Bytes;
use indexmap::IndexMap;
use serde_json::Value;

use super::how_often;
use crate::model::exchange::{Alteration, Change, Exchange, Headers, Payload, Request};
use crate::wire::body::patch::{Patch, patch};
use crate::wire::body::{self, checksum};

pub const SIGNED: &str = "the request's signature covers its body, so the API would refuse an edit";
const UNCODABLE: &str = "tfwire cannot apply the body's content coding";

pub struct Edit {
    pub change: Change,
    /// What a `Change::Set` sets.
    value: Value,
    applied: u64,
    /// How often a matching message was left alone, by the reason.
    skipped: IndexMap<String, u64>,
}

impl Edit {
    pub fn new(change: Change, value: Value) -> Self {
        Self {
            change,
            value,
            applied: 0,
            skipped: IndexMap::new(),
        }
    }

    pub fn tally(&self) -> String {
        let mut parts = vec![match self.applied {
            0 => "never applied".to_owned(),
            times => format!("applied {}", how_often(times)),
        }];
        for (reason, times) in &self.skipped {
            parts.push(format!("left alone {}: {reason}", how_often(*times)));
        }
        format!("{}: {}", self.change, parts.join("; "))
    }

    fn patched(&self, headers: &Headers, body: &Payload) -> Result<Payload, String> {
        let (place, edit) = match &self.change {
            Change::Rename { from, pointer } => (&**from, Patch::Rename(pointer)),
            Change::Set { pointer } => (&**pointer, Patch::Set(&self.value)),
            other => (other.pointer().unwrap_or_default(), Patch::Remove),
        };
        patch(headers, body, place, edit).map_err(|why| why.to_string())
    }
}

pub struct EditedMessage<'a> {
    headers: &'a mut Headers,
    body: &'a mut Payload,
    alteration: &'a mut Option<Box<Alteration>>,
    /// Whether an object store's checksums are those of this body.
    is_the_object: bool,
}

impl<'a> EditedMessage<'a> {
    pub fn of_request(request: &'a mut Request) -> Self {
        Self {
            headers: &mut request.headers,
            body: &mut request.body,
            alteration: &mut request.experiment,
            is_the_object: true,
        }
    }

    pub fn of_response(exchange: &'a mut Exchange) -> Option<Self> {
        let response = exchange.response.as_mut()?;
        Some(Self {
            is_the_object: exchange.request.method == "GET" && response.status == 200,
            headers: &mut response.headers,
            body: &mut response.body,
            alteration: &mut response.experiment,
        })
    }
}

/// Returns the new body for the wire, if any edit applied. With an `obstacle`, none does.
pub fn apply(
    edits: Vec<&mut Edit>,
    message: EditedMessage,
    obstacle: Option<&str>,
) -> Option<Bytes> {
    if edits.is_empty() {
        return None;
    }
    let is_codable = body::apply_codings(message.headers, Bytes::new()).is_some();
    let obstacle = obstacle.or((!is_codable).then_some(UNCODABLE));
    let (mut body, mut changes) = (message.body.clone(), Vec::new());
    for edit in edits {
        let patched = match obstacle {
            Some(reason) => Err(reason.to_owned()),
            None => edit.patched(message.headers, &body),
        };
        match patched {
            Ok(patched) => {
                body = patched;
                edit.applied += 1;
                changes.push(edit.change.clone());
            }
            Err(reason) => *edit.skipped.entry(reason).or_default() += 1,
        }
    }
    if changes.is_empty() {
        return None;
    }
    let wire = body::apply_codings(message.headers, body.content.clone())?;
    body.size = wire.len() as u64;
    for (name, value) in &mut message.headers.0 {
        let renewed = match &*name.to_ascii_lowercase() {
            "content-length" => Some(wire.len().to_string()),
            name => checksum::renewed(name, value, &wire, message.is_the_object),
        };
        if let Some(renewed) = renewed {
            *value = renewed;
        }
    }
    let original = Some(std::mem::replace(message.body, body));
    *message.alteration = Some(Box::new(Alteration { changes, original }));
    Some(wire)
}
