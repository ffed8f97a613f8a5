//! One side of an exchange, as fields.

use serde_json::Value;

use super::flatten::Flattener;
use super::items::{Items, Keys};
use super::{Field, Origin};
use crate::diagnosis::calls::digest::{self, Digest};
use crate::diagnosis::vocabulary::{PASSING_STATES, PLUMBING, SETTLED_STATES, STATUS_KEYS};
use crate::model::exchange::{Exchange, Flaw, Side};
use crate::wire::body::{Decoded, Format};
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::{self, Comparison, name};

/// A larger answer that does not have the object is a catalogue, such as the API's own description.
const LARGEST_STRANGER: u64 = 256 << 10;

pub struct Message<'a> {
    pub digest: &'a Digest,
    pub side: Side,
    /// Such as `PUT /v1/keys/orders`.
    pub label: String,
    pub fields: Vec<Field>,
    /// Its format tells a number from a string.
    pub typed: bool,
    pub is_google: bool,
    /// All its fields are known by name, so one that is not among them was not there.
    pub whole: bool,
    /// It has more fields than are compared.
    pub overflowed: bool,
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
            (Some(tree), _) => flattener.add_tree(tree, ""),
            (None, Ok(text)) if !text.is_empty() => {
                flattener.add_parameter("body", text, Origin::Nameless)
            }
            (None, _) => {}
        }
        for (name, text) in request.url.query_pairs() {
            flattener.add_parameter(&name, &text, Origin::Query);
        }
        let host = request.url.host().split('.').map(str::to_owned);
        for part in host.chain(digest::segments(request)) {
            flattener.add_parameter("URL", &part, Origin::Nameless);
        }
        for (name, text) in request
            .headers
            .iter()
            .filter(|(name, _)| !PLUMBING.has(name))
        {
            flattener.add_parameter(name, text, Origin::Nameless);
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
        let (fields, complete) = flattener.finish();
        let flawless = exchange
            .message(side)
            .is_some_and(|(_, body)| matches!(body.flaw, None | Some(Flaw::Altered)));
        let named = body.format == Format::Empty
            || (body.value.is_some() && body.format != Format::Protobuf);
        Self {
            digest,
            side,
            label: label(exchange),
            fields,
            typed: !body.format.is_untyped(),
            is_google: exchange.request.url.host().ends_with(".googleapis.com"),
            whole: complete && flawless && named,
            overflowed: !complete,
            is_identified: false,
        }
    }

    /// The field that holds this value, also as a part of a longer text or in another encoding.
    pub fn mention(&self, wanted: &Value) -> Option<&Field> {
        let text = value::text(wanted);
        let is_part = |held: &Value| {
            held.as_str()
                .is_some_and(|held| text.len() > 2 && held.contains(&*text))
        };
        let mentions = |held: &Value| {
            let comparison = value::compare(wanted, held);
            let is_blind = comparison == Comparison::Unknown
                && (value::is_hidden(wanted) || value::is_hidden(held));
            !value::is_masked(held) && (comparison.agrees() && !is_blind || is_part(held))
        };
        let is_key = |field: &Field| {
            field
                .parents
                .iter()
                .chain([&field.name])
                .any(|name| *wanted == name.text)
        };
        self.fields
            .iter()
            .find(|field| is_key(field) || field.values().any(mentions))
    }

    /// The field that says how far the object or its job has come: the one nearest the top.
    pub fn status(&self) -> Option<(&Field, &str)> {
        let statuses = self.fields.iter().filter_map(|field| {
            let is_status =
                field.origin == Origin::Tree && name::ends_with(&field.name.text, STATUS_KEYS);
            let text = field
                .only()?
                .as_str()
                .filter(|text| is_status && !text.is_empty())?;
            value::truth(&text.into())
                .is_none_or(|_| text.len() > 5)
                .then_some((field, text))
        });
        statuses.min_by_key(|(field, _)| (field.parents.len(), field.name.word_count))
    }

    /// The object is still on its way to what was asked.
    pub fn is_in_transition(&self) -> bool {
        self.status().is_some_and(|(_, status)| {
            let is_passing = |word: &String| {
                PASSING_STATES.has(word) || (word.ends_with("ing") && !SETTLED_STATES.has(word))
            };
            name::words(status).iter().any(is_passing)
        })
    }
}

/// The operation's name, or else the method and the path.
pub fn label(exchange: &Exchange) -> String {
    let request = &exchange.request;
    request
        .operation
        .clone()
        .unwrap_or_else(|| format!("{} {}", request.method, request.url.path()))
}
