//! One side of an exchange, as fields.

use super::flatten::Flattener;
use super::items::{Items, Keys};
use super::{Field, Fields, Origin};
use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::Value;

use crate::diagnosis::calls::{digest::Digest, target};
use crate::diagnosis::finding::{Step, TrailEntry};
use crate::diagnosis::vocabulary::{PASSING_STATES, PLUMBING, STATUS_KEYS};
use crate::model::exchange::{Exchange, Flaw, Request, Side};
use crate::wire::body::{Decoded, Format};
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::{self, name};

/// A larger answer that does not have the object is a catalogue, such as the API's own description.
const LARGEST_STRANGER: u64 = 256 << 10;

pub struct Message<'a> {
    pub digest: &'a Digest,
    pub side: Side,
    /// Such as `PUT /v1/keys/orders`.
    pub label: String,
    pub fields: Fields,
    /// Its format tells a number from a string.
    pub typed: bool,
    /// All its fields are known by name, so one that is not among them was not there.
    pub whole: bool,
    /// An answer that is about the object: it was asked for by its id or URL, or has its id.
    pub is_identified: bool,
}

impl<'a> Message<'a> {
    pub fn request(digest: &'a Digest, decoded: &DecodedExchange) -> Self {
        let request = &decoded.exchange.request;
        let mut flattener = Flattener::default();
        match (
            &decoded.sent().value,
            std::str::from_utf8(&request.body.content),
        ) {
            (Some(tree), _) if decoded.is_rpc() => flattener.add_tree(&tree["params"], "/params"),
            (Some(tree), _) => {
                flattener.add_named_value(tree);
                flattener.add_tree(&without_operation(tree, request), "");
            }
            (None, Ok(text)) if !text.is_empty() => {
                flattener.add_parameter("body", text.into(), Origin::Nameless)
            }
            (None, _) => {}
        }
        let mut query = IndexMap::<_, Vec<Value>>::new();
        for (name, text) in request.url.query_pairs() {
            query.entry(name).or_default().push(text.into());
        }
        for (name, texts) in query {
            let value = <[_; 1]>::try_from(texts).map_or_else(Value::from, |[only]| only);
            flattener.add_parameter(&name, value, Origin::Query);
        }
        let host = request.url.host().split('.').map(str::to_owned);
        for part in host.chain(target::segments(request)) {
            flattener.add_parameter("URL", part.into(), Origin::Nameless);
        }
        for (name, text) in request
            .headers
            .iter()
            .filter(|(name, _)| !PLUMBING.has(name))
        {
            flattener.add_parameter(name, text.into(), Origin::Nameless);
        }
        Self::new(
            digest,
            Side::Request,
            &decoded.exchange,
            decoded.sent(),
            flattener,
        )
    }

    /// Of a list of objects, only the one that is called by one of the keys is kept.
    pub fn response(
        digest: &'a Digest,
        decoded: &DecodedExchange,
        is_addressed: bool,
        keys: &Keys,
    ) -> Option<Self> {
        let body = decoded.returned()?;
        let mut flattener = Flattener::default();
        let mut is_identified = is_addressed;
        if let Some(tree) = &body.value {
            let items = Items::new(tree);
            is_identified |= items.has(keys);
            let is_among_others = |at: &&str| {
                let list = at
                    .rsplit_once('/')
                    .and_then(|(list, _)| tree.pointer(list)?.as_array());
                list.is_some_and(|list| list.len() > 1)
            };
            let whole = if decoded.is_rpc() && tree.get("result").is_some() {
                "/result"
            } else {
                ""
            };
            let at = items.find(keys).filter(is_among_others).unwrap_or(whole);
            if !is_identified && decoded.exchange.response.as_ref()?.body.size > LARGEST_STRANGER {
                return None;
            }
            flattener.add_tree(tree.pointer(at)?, at);
        }
        let message = Self::new(digest, Side::Response, &decoded.exchange, body, flattener);
        Some(Self {
            is_identified,
            ..message
        })
    }

    /// One item of a collection, which may leave out some of the object's fields.
    pub fn item(digest: &'a Digest, decoded: &DecodedExchange, at: &str) -> Option<Self> {
        let body = decoded.returned()?;
        let mut flattener = Flattener::default();
        flattener.add_tree(body.value.as_ref()?.pointer(at)?, at);
        let message = Self::new(digest, Side::Response, &decoded.exchange, body, flattener);
        Some(Self {
            whole: false,
            is_identified: true,
            ..message
        })
    }

    fn new(
        digest: &'a Digest,
        side: Side,
        exchange: &Exchange,
        body: &Decoded,
        flattener: Flattener,
    ) -> Self {
        let flawless = exchange
            .message(side)
            .is_some_and(|(_, body)| matches!(body.flaw, None | Some(Flaw::Altered)));
        let named = body.format == Format::Empty
            || (body.value.is_some() && body.format != Format::Protobuf);
        Self {
            digest,
            side,
            label: label(exchange),
            fields: flattener.finish(),
            typed: !body.format.is_untyped(),
            whole: flawless && named,
            is_identified: false,
        }
    }

    /// A line of a trail, for a request that lacks a value.
    pub fn entry_without_field(&self) -> TrailEntry {
        let text = format!("{}   (not in the request)", self.label);
        TrailEntry::new(Step::Sent, Some(self.digest.id), text)
    }

    /// The field that says how far the object or its job has come: the one nearest the top.
    pub fn status(&self) -> Option<(&Field, &str)> {
        let statuses = self.fields.iter().filter_map(|field| {
            let text = field.value.as_str()?;
            // `active` is a status, and `on` a setting.
            let is_switch = value::truth(&field.value).is_some() && text.len() <= "false".len();
            let is_status = field.origin == Origin::Tree
                && name::ends_with(&field.name().text, STATUS_KEYS)
                && !text.is_empty()
                && !is_switch;
            is_status.then_some((field, text))
        });
        statuses.min_by_key(|(field, _)| (field.parents().count(), field.name().word_count))
    }

    /// The object is still on its way to what was asked.
    pub fn is_in_transition(&self) -> bool {
        let words = self.status().map(|(_, status)| name::words(status));
        words.iter().flatten().any(|word| PASSING_STATES.has(word))
    }
}

/// A form that names its operation by `Action` names the API's `Version` beside it.
fn without_operation<'t>(tree: &'t Value, request: &Request) -> Cow<'t, Value> {
    let mut tree = Cow::Borrowed(tree);
    if request
        .operation
        .as_deref()
        .is_some_and(|name| tree["Action"] == name)
        && let Value::Object(fields) = tree.to_mut()
    {
        fields.retain(|key, _| key != "Action" && key != "Version");
    }
    tree
}

/// The operation's name, or else the method and the path.
pub fn label(exchange: &Exchange) -> String {
    let request = &exchange.request;
    request
        .operation
        .clone()
        .unwrap_or_else(|| format!("{} {}", request.method, request.url.path()))
}
