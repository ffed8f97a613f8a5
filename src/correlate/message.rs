//! One side of an exchange, as fields.

use serde_json::Value;

use super::call::Call;
use super::fact::{self, Fact};
use super::field::{Field, Origin};
use super::flatten::Flattener;
use super::{Token, value};
use crate::body::{Decoded, Format, pointer};
use crate::exchange::{Exchange, Flaw, Side};

/// Headers that are about the connection or the caller, never about the resource.
const PLUMBING: &[&str] = &[
    "host",
    "user-agent",
    "accept",
    "accept-encoding",
    "content-length",
    "date",
    "authorization",
];

pub struct Message<'a> {
    pub fact: &'a Fact,
    pub side: Side,
    /// Such as `PUT /v1/keys/orders`.
    pub label: String,
    pub fields: Vec<Field>,
    /// Its format tells a number from a string.
    pub typed: bool,
    pub is_google: bool,
    /// All its fields are known by name, so one that is not among them was not there.
    pub whole: bool,
}

impl<'a> Message<'a> {
    pub fn request(fact: &'a Fact, call: &Call) -> Self {
        let request = &call.exchange.request;
        let mut flattener = Flattener::default();
        match (
            &call.sent().value,
            std::str::from_utf8(&request.body.content),
        ) {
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
        for part in host.chain(fact::segments(request)) {
            flattener.add_parameter("URL", &part, Origin::Nameless);
        }
        let is_plumbing = |name: &str| {
            PLUMBING
                .iter()
                .any(|known| known.eq_ignore_ascii_case(name))
        };
        for (name, text) in request
            .headers
            .iter()
            .filter(|(name, _)| !is_plumbing(name))
        {
            flattener.add_parameter(name, text, Origin::Nameless);
        }
        Self::new(fact, Side::Request, &call.exchange, call.sent(), flattener)
    }

    /// Of a list of objects, only the one that is called by one of the keys is kept.
    pub fn response(fact: &'a Fact, call: &Call, is_key: &dyn Fn(Token) -> bool) -> Option<Self> {
        let body = call.returned()?;
        let mut flattener = Flattener::default();
        if let Some(tree) = &body.value {
            let (item, pointer) =
                find_item(tree, String::new(), 2, is_key).unwrap_or((tree, String::new()));
            flattener.add_tree(item, &pointer);
        }
        Some(Self::new(
            fact,
            Side::Response,
            &call.exchange,
            body,
            flattener,
        ))
    }

    /// The same of a collection, which need not hold the object, and may leave out its fields.
    pub fn item(fact: &'a Fact, call: &Call, is_key: &dyn Fn(Token) -> bool) -> Option<Self> {
        let body = call.returned()?;
        let (item, pointer) = find_item(body.value.as_ref()?, String::new(), 1, is_key)?;
        let mut flattener = Flattener::default();
        flattener.add_tree(item, &pointer);
        let message = Self::new(fact, Side::Response, &call.exchange, body, flattener);
        Some(Self {
            whole: false,
            ..message
        })
    }

    fn new(
        fact: &'a Fact,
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
            fact,
            side,
            label: label(exchange),
            fields,
            typed: !body.format.is_untyped(),
            is_google: exchange.request.url.host().ends_with(".googleapis.com"),
            whole: complete && flawless && named,
        }
    }

    /// The field that holds this value, also as a part of a longer text or in another encoding.
    pub fn mention(&self, wanted: &Value) -> Option<&Field> {
        let mentions = |held: &Value| !value::is_masked(held) && value::are_alike(wanted, held);
        let is_key = |field: &Field| {
            field
                .parents
                .iter()
                .chain([&field.name])
                .any(|name| *wanted == name.text)
        };
        self.fields
            .iter()
            .find(|field| is_key(field) || field.values().take(100).any(mentions))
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

/// The one item that is called by a key, in a list of at least `fewest`, and its pointer.
fn find_item<'v>(
    tree: &'v Value,
    at: String,
    fewest: usize,
    is_key: &dyn Fn(Token) -> bool,
) -> Option<(&'v Value, String)> {
    let is_called = |object: &Value| {
        let scalars = fact::scalars(Some(object));
        let mut near = scalars.iter().take_while(|scalar| scalar.depth <= 1);
        near.any(|scalar| fact::is_id(scalar.key) && is_key(scalar.token()))
    };
    match tree {
        Value::Array(items) if items.len() >= fewest => {
            let mut called = items
                .iter()
                .enumerate()
                .filter(|(_, item)| item.is_object() && is_called(item));
            let (index, item) = called.next()?;
            called
                .next()
                .is_none()
                .then(|| (item, format!("{at}/{index}")))
        }
        Value::Object(fields) if at.matches('/').count() < 4 && !is_called(tree) => fields
            .iter()
            .find_map(|(key, child)| find_item(child, pointer::child(&at, key), fewest, is_key)),
        _ => None,
    }
}
