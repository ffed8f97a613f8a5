//! One side of an exchange, as fields.

use serde_json::Value;

use super::call::Call;
use super::fact::{self, Fact};
use super::field::{Field, Flattener, Origin};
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

    /// Of a list of objects, only the one that is called by one of `keys` is kept.
    pub fn response(fact: &'a Fact, call: &Call, is_key: &dyn Fn(Token) -> bool) -> Option<Self> {
        let body = call.returned()?;
        let mut flattener = Flattener::default();
        if let Some(tree) = &body.value {
            match find_item(tree, String::new(), is_key) {
                Item::One(item, pointer) => flattener.add_tree(item, &pointer),
                Item::Whole => flattener.add_tree(tree, ""),
            }
        }
        Some(Self::new(
            fact,
            Side::Response,
            &call.exchange,
            body,
            flattener,
        ))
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

enum Item<'v> {
    Whole,
    One(&'v Value, String),
}

fn find_item<'v>(tree: &'v Value, at: String, is_key: &dyn Fn(Token) -> bool) -> Item<'v> {
    let is_called = |object: &Value| {
        let scalars = fact::scalars(Some(object));
        let mut near = scalars.iter().take_while(|scalar| scalar.depth <= 1);
        near.any(|scalar| fact::is_id(scalar.key) && is_key(scalar.token()))
    };
    match tree {
        Value::Array(items) if items.len() > 1 => {
            let mut called = items
                .iter()
                .enumerate()
                .filter(|(_, item)| item.is_object() && is_called(item));
            match (called.next(), called.next()) {
                (Some((index, item)), None) => Item::One(item, format!("{at}/{index}")),
                _ => Item::Whole,
            }
        }
        Value::Object(fields) if at.matches('/').count() < 4 && !is_called(tree) => {
            let mut items = fields
                .iter()
                .map(|(key, child)| find_item(child, pointer::child(&at, key), is_key));
            items
                .find(|item| matches!(item, Item::One(..)))
                .unwrap_or(Item::Whole)
        }
        _ => Item::Whole,
    }
}
