//! What is kept in memory of an exchange: enough to group it, and to tell how it ended.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::call::Call;
use super::problem::{Problem, Source};
use super::{Token, name, token, value};
use crate::exchange::{ExchangeId, Request, Timestamp};
use crate::operation::Effect;

const KEY_LIMIT: usize = 12;
const CLUE_LIMIT: usize = 256;
const ID_WORDS: &[&str] = &[
    "id",
    "ids",
    "uid",
    "uuid",
    "guid",
    "arn",
    "arns",
    "identifier",
    "name",
    "names",
    "slug",
    "url",
    "link",
    "href",
];
/// Response headers that say where a new object or its job is.
const LOCATIONS: &[&str] = &["location", "operation-location", "azure-asyncoperation"];

#[derive(Debug)]
pub struct Fact {
    pub id: ExchangeId,
    pub started: Timestamp,
    pub effect: Effect,
    /// The values in the request are to be taken away, not set.
    pub removes: bool,
    /// The API answered with a 2xx status.
    pub answered: bool,
    /// The response repeats a part of what was sent, but not all of it.
    pub partly_echoed: bool,
    pub host: Token,
    /// The object or collection in the URL; `None` where one URL serves every operation.
    pub place: Option<Token>,
    /// The place one path segment up.
    pub above: Option<Token>,
    /// The method, the place and the operation.
    pub route: Token,
    /// The operation's name without its verb.
    pub noun: Option<Token>,
    /// The same for a retry, though tokens and signatures in it may differ.
    pub subject: Token,
    /// The ids and names by which the request says what it is about, the likeliest first.
    pub asked: Box<[Token]>,
    /// The ids and names in the response that the request did not have.
    pub given: Box<[Token]>,
    pub problem: Option<Box<Problem>>,
    /// Kept only where there are resources to compare with.
    pub clues: Option<Box<Clues>>,
}

#[derive(Debug, Default)]
pub struct Clues {
    pub instance: Option<Token>,

    /// Each value in the request, alone and with its name.
    pub values: Vec<Token>,
    /// The words of the host, the path and the operation.
    pub words: Vec<Token>,
}

impl Fact {
    pub fn new(call: &Call, with_clues: bool) -> Self {
        let request = &call.exchange.request;
        let operation = call.operation();
        let segments = segments(request);
        let host = token(request.url.authority());
        let sent = scalars(call.sent().value.as_ref());
        let query: Vec<_> = request.url.query_pairs().collect();
        // A parameter without a value, like S3's `?policy`, is a part of the object.
        let parts: Vec<_> = query
            .iter()
            .filter(|(_, v)| v.is_empty())
            .map(|(k, _)| &**k)
            .collect();
        let by_name = operation.name.is_some()
            && (request.method == "POST" || request.url.path() == "/")
            && parts.is_empty();
        let place = token((host, &segments, &parts));
        let shared_url = by_name && (segments.len() < 2 || !sent.is_empty());

        let mut asked = Vec::new();
        if !shared_url {
            asked.extend(
                segments
                    .iter()
                    .rev()
                    .take(2)
                    .map(|segment| text_token(segment)),
            );
        }
        let any_value = operation.effect == Effect::Read;
        let in_query = query
            .iter()
            .filter(|(key, text)| !text.is_empty() && is_id(key));
        asked.extend(in_query.map(|(_, text)| text_token(text)));
        asked.extend(keys(&sent, any_value, shared_url));
        asked.truncate(KEY_LIMIT);

        let returned = scalars(call.returned().and_then(|body| body.value.as_ref()));
        let noun = operation
            .name
            .as_deref()
            .map(|name| token(name::words(name).get(1..)));
        let has_clues = with_clues || request.instance.is_some();
        Self {
            id: request.id,
            started: request.time,
            effect: operation.effect,
            removes: operation.effect == Effect::Delete
                || is_removal(
                    operation
                        .name
                        .as_deref()
                        .or(segments.last().map(|last| tail(last))),
                ),
            answered: call
                .exchange
                .status()
                .is_some_and(|status| (200..300).contains(&status)),
            partly_echoed: is_partly_echoed(&sent, &returned),
            host,
            place: (!shared_url).then_some(place),
            above: segments
                .split_last()
                .filter(|_| !shared_url && parts.is_empty())
                .map(|(_, above)| token((host, above, &parts))),
            route: token((&request.method, place, &operation.name)),
            noun: noun.filter(|_| shared_url),
            subject: token((subject(&asked, &sent, request), &request.instance)),
            given: given(call, &returned, &sent, &asked).into(),
            asked: asked.into(),
            problem: Problem::of(call, operation.effect).map(Box::new),
            clues: has_clues.then(|| Box::new(clues(request, operation.name.as_deref(), &sent))),
        }
    }

    pub fn is_read(&self) -> bool {
        self.effect == Effect::Read
    }

    /// The API did what was asked, though a job that it tells of may have failed.
    pub fn succeeded(&self) -> bool {
        self.answered
            && self
                .problem
                .as_ref()
                .is_none_or(|p| p.source == Source::Outcome)
    }
}

/// A scalar in a body, under the nearest key.
pub struct Scalar<'a> {
    pub key: &'a str,
    pub value: &'a Value,
    pub depth: usize,
}

pub fn scalars(tree: Option<&Value>) -> Vec<Scalar<'_>> {
    fn walk<'a>(tree: &'a Value, key: &'a str, depth: usize, found: &mut Vec<Scalar<'a>>) {
        match tree {
            _ if found.len() >= 4 * CLUE_LIMIT || value::is_blank(tree) => {}
            Value::Object(fields) => fields
                .iter()
                .for_each(|(k, v)| walk(v, k, depth + 1, found)),
            Value::Array(items) => items.iter().for_each(|item| walk(item, key, depth, found)),
            value => found.push(Scalar { key, value, depth }),
        }
    }
    let mut found = Vec::new();
    tree.into_iter()
        .for_each(|tree| walk(tree, "", 0, &mut found));
    found.sort_by_key(|scalar| scalar.depth);
    found
}

impl Scalar<'_> {
    pub fn token(&self) -> Token {
        text_token(&value::text(self.value))
    }

    /// Stands for the value under this name.
    pub fn named_token(&self) -> Token {
        token((name::key(self.key), self.token()))
    }

    fn can_identify(&self) -> bool {
        let protocol = matches!(
            self.key,
            "Action" | "Version" | "method" | "jsonrpc" | "query" | "operationName"
        );
        !protocol && !self.value.is_boolean() && !value::is_zero(self.value)
    }
}

pub fn text_token(text: &str) -> Token {
    if text.contains(char::is_uppercase) {
        token(text.to_lowercase())
    } else {
        token(text)
    }
}

/// Stands for the end of a URL's path.
pub fn path_token(path: &str) -> Token {
    token(("path", text_token(path.trim_matches('/'))))
}

fn is_removal(action: Option<&str>) -> bool {
    const VERBS: [&str; 9] = [
        "delete",
        "deregister",
        "detach",
        "disable",
        "disassociate",
        "remove",
        "revoke",
        "unassign",
        "untag",
    ];
    let starts_with = |action: &str, verb: &str| {
        action
            .get(..verb.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(verb))
    };
    action.is_some_and(|action| {
        VERBS.iter().any(|verb| {
            starts_with(action, verb) && name::words(action).iter().any(|word| word == verb)
        })
    })
}

/// The last part of a path, a URL or an ARN.
pub fn tail(text: &str) -> &str {
    let path = text.split('?').next().unwrap_or(text).trim_end_matches('/');
    path.rsplit(['/', ':']).next().unwrap_or(path)
}

pub fn is_id(key: &str) -> bool {
    name::ends_with(key, ID_WORDS)
        && !name::ends_with(
            key,
            &["requestid", "request_id", "AttributeName", "AttributeNames"],
        )
}

pub fn segments(request: &Request) -> Vec<String> {
    let segments = request
        .url
        .path()
        .split('/')
        .filter(|segment| !segment.is_empty());
    segments
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
        .collect()
}

/// The ids in a request's body. Where they stand under no telling name, any value will do.
fn keys(sent: &[Scalar], is_read: bool, shared_url: bool) -> Vec<Token> {
    let usable = || sent.iter().filter(|scalar| scalar.can_identify());
    let named = usable().filter(|scalar| is_id(scalar.key));
    let others = usable()
        .filter(|scalar| !is_id(scalar.key) && (is_read || (shared_url && scalar.key == "params")));
    named
        .chain(others)
        .take(KEY_LIMIT)
        .map(Scalar::token)
        .collect()
}

fn subject(asked: &[Token], sent: &[Scalar], request: &Request) -> Token {
    let has_name = sent
        .iter()
        .any(|scalar| name::ends_with(scalar.key, &["name"]));
    if has_name || request.method != "POST" {
        return token(asked);
    }
    let lasting = sent.iter().filter(|scalar| {
        !name::ends_with(scalar.key, &["token", "nonce", "timestamp", "signature"])
    });
    let content = lasting.fold(0, |sum: Token, scalar| sum.wrapping_add(scalar.token()));
    token((asked.first(), content))
}

fn given(call: &Call, returned: &[Scalar], sent: &[Scalar], asked: &[Token]) -> Vec<Token> {
    let headers = call.exchange.response.iter().flat_map(|response| {
        LOCATIONS
            .iter()
            .filter_map(|name| response.headers.get(name))
    });
    let mut given: Vec<_> = headers.map(|url| text_token(tail(url))).collect();
    let is_bare = |scalar: &Scalar| returned.len() == 1 && scalar.depth <= 1;
    let ids = returned
        .iter()
        .filter(|s| s.can_identify() && (is_id(s.key) || is_bare(s)));
    for scalar in ids.take(KEY_LIMIT) {
        if !sent.iter().any(|sent| sent.value == scalar.value) {
            given.extend([scalar.token(), text_token(tail(&value::text(scalar.value)))]);
        }
    }
    given.dedup();
    given.retain(|id| !asked.contains(id));
    given.truncate(KEY_LIMIT);
    given
}

fn is_partly_echoed(sent: &[Scalar], returned: &[Scalar]) -> bool {
    let is_echoed = |a: &Scalar| {
        returned
            .iter()
            .any(|b| a.key == b.key && a.value == b.value)
    };
    let first = || sent.iter().take(64);
    first().any(is_echoed) && !first().all(is_echoed)
}

fn clues(request: &Request, operation: Option<&str>, sent: &[Scalar]) -> Clues {
    let url = &request.url;
    let segments = segments(request);
    let mut values: Vec<_> = segments.iter().map(|segment| text_token(segment)).collect();
    let endings =
        (2..=segments.len().min(KEY_LIMIT)).map(|count| &segments[segments.len() - count..]);
    values.extend(endings.map(|ending| path_token(&ending.join("/"))));
    values.extend(url.host().split('.').next().map(text_token));
    let mut words = name::words(&[url.host(), url.path(), operation.unwrap_or_default()].join(" "));
    for (key, text) in url.query_pairs() {
        if text.is_empty() {
            words.extend(name::words(&key));
        } else {
            values.extend([
                text_token(&text),
                token((name::key(&key), text_token(&text))),
            ]);
        }
    }
    for scalar in sent.iter().take(CLUE_LIMIT) {
        values.extend(scalar.can_identify().then(|| scalar.token()));
        values.push(scalar.named_token());
    }
    values.sort_unstable();
    values.dedup();
    Clues {
        instance: request.instance.as_ref().map(token),

        values,
        words: words.iter().take(32).map(token).collect(),
    }
}
