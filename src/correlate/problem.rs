//! The failure that an exchange reports, from any usual envelope.

use serde_json::{Map, Value};

use super::call::Call;
use super::{name, value};
use crate::body::pointer;
use crate::exchange::{Response, Stage};
use crate::operation::Effect;

const MESSAGE_LIMIT: usize = 400;
/// Keys that hold a message, the likeliest first.
const MESSAGE_KEYS: &[&[&str]] = &[
    &[
        "message",
        "messages",
        "msg",
        "errmsg",
        "faultstring",
        "error_description",
        "errorSummary",
    ],
    &["detail", "details", "reason", "cause", "exitstatus"],
    &["error", "errors", "description", "title"],
];
const CODE_KEYS: &[&str] = &[
    "__type",
    "errorcode",
    "errcode",
    "code",
    "faultcode",
    "errno",
    "reason",
];
/// Keys that have something in them only when a call went wrong.
const ERROR_KEYS: &[&str] = &[
    "error",
    "errors",
    "usererrors",
    "fault",
    "failed",
    "failures",
    "errormessage",
    "errormsg",
    "errorcode",
    "errcode",
    "unsuccessful",
    "unprocesseditems",
    "failedentries",
    "validationerrors",
];
/// Levels that wrap an answer, as opposed to parts of the thing that was read.
const ENVELOPES: &[&str] = &["response", "result", "meta", "envelope", "body"];

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub source: Source,
    pub kind: Kind,
    pub code: Option<String>,
    /// The vendor's own words on one line; may be empty.
    pub message: String,
    /// Where in the response it says so.
    pub pointer: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Status(u16),
    /// An error inside a successful response.
    Body,
    /// The call worked, and tells of a job or an object that failed.
    Outcome,
    Connection(Stage),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    NotFound,
    Throttled,
    Conflict,
    Denied,
    Server,
    /// The API objects to what was sent.
    Invalid,
    Other,
}

impl Problem {
    pub fn of(call: &Call, effect: Effect) -> Option<Self> {
        let response = call.exchange.response.as_ref();
        if let Some(failure) = &call.exchange.failure
            && response.is_none_or(|r| r.status < 400)
        {
            return Some(Self::new(
                Source::Connection(failure.stage),
                None,
                &failure.message,
                None,
            ));
        }
        let response = response?;
        let tree = call.returned().and_then(|body| body.value.as_ref());
        if response.status >= 400 {
            return Some(refusal(response, tree));
        }
        let search = Search {
            effect,
            sent: call.sent().value.as_ref(),
        };
        grpc_error(response).or_else(|| search.within(tree?.as_object()?, "", 0, true))
    }

    fn new(source: Source, code: Option<String>, message: &str, pointer: Option<String>) -> Self {
        let words: Vec<_> = message.split_whitespace().take(MESSAGE_LIMIT).collect();
        let message: String = words.join(" ").chars().take(MESSAGE_LIMIT).collect();
        let kind = kind(source, code.as_deref().unwrap_or_default(), &message);
        Self {
            source,
            kind,
            code,
            message,
            pointer,
        }
    }

    /// Whether the code or the message has one of these phrases, written in lower case without spaces.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let said = name::letters(&format!(
            "{}{}",
            self.code.as_deref().unwrap_or_default(),
            self.message
        ));
        phrases.iter().any(|phrase| said.contains(phrase))
    }

    /// Whether the code or the message has this name in it, in any style.
    pub fn names(&self, field: &str) -> bool {
        let spaced = |text: &str| format!(" {} ", name::words(text).join(" "));
        let said = spaced(&format!(
            "{} {}",
            self.code.as_deref().unwrap_or_default(),
            self.message
        ));
        let field = spaced(field);
        field.len() > 3
            && (said.contains(&field) || said.contains(&format!(" {} ", field.replace(' ', ""))))
    }
}

/// Such as `400 InvalidSize: too large`.
impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let status = match self.source {
            Source::Status(status) => Some(status.to_string()),
            _ => None,
        };
        let head = status
            .into_iter()
            .chain(self.code.clone())
            .collect::<Vec<_>>()
            .join(" ");
        let separator = if head.is_empty() || self.message.is_empty() {
            ""
        } else {
            ": "
        };
        write!(f, "{head}{separator}{}", self.message)
    }
}

fn kind(source: Source, code: &str, message: &str) -> Kind {
    let (code, message) = (name::letters(code), name::letters(message));
    let says = |phrases: &[&str]| {
        phrases
            .iter()
            .any(|p| code.contains(p) || message.contains(p))
    };
    let status = match source {
        Source::Status(status) => status,
        Source::Body => 400,
        Source::Outcome | Source::Connection(_) => return Kind::Other,
    };
    match status {
        429 => Kind::Throttled,
        404 | 410 => Kind::NotFound,
        _ if says(&[
            "throttl",
            "ratelimit",
            "requestlimit",
            "toomanyrequests",
            "slowdown",
            "rateexceeded",
        ]) =>
        {
            Kind::Throttled
        }
        401 | 403 | 407 => Kind::Denied,
        500.. => Kind::Server,
        _ if says(&[
            "notfound",
            "nosuch",
            "notexist",
            "nonexistent",
            "doesntexist",
            "notfind",
            "cantfind",
            "unabletofind",
        ]) =>
        {
            Kind::NotFound
        }
        409 | 412 | 423 => Kind::Conflict,
        _ if says(&["already", "duplicate", "inuse", "conflict"]) => Kind::Conflict,
        _ if says(&["accessdenied", "unauthorized", "notauthorized", "forbidden"]) => Kind::Denied,
        400 | 422 => Kind::Invalid,
        _ => Kind::Other,
    }
}

fn refusal(response: &Response, tree: Option<&Value>) -> Problem {
    let source = Source::Status(response.status);
    let header = response
        .headers
        .get("x-amzn-errortype")
        .and_then(|text| text.split(':').next());
    let Some(tree) = tree else {
        let text = std::str::from_utf8(&response.body.content).unwrap_or_default();
        let title = text
            .split_once("<title>")
            .and_then(|(_, rest)| rest.split('<').next());
        return Problem::new(
            source,
            header.map(str::to_owned),
            title.unwrap_or(text),
            None,
        );
    };
    let texts = Texts::of(tree, "");
    let code = header
        .map(str::to_owned)
        .or_else(|| texts.code(Some(response.status)));
    let (message, pointer) = texts.message().unwrap_or_else(|| texts.everything());
    Problem::new(source, code, &message, pointer)
}

fn grpc_error(response: &Response) -> Option<Problem> {
    let field = |name| {
        response
            .trailers
            .get(name)
            .or_else(|| response.headers.get(name))
    };
    let code = match field("grpc-status")? {
        "0" => return None,
        "5" => "NOT_FOUND".to_owned(),
        "6" => "ALREADY_EXISTS".to_owned(),
        other => format!("gRPC status {other}"),
    };
    let message = percent_encoding::percent_decode_str(field("grpc-message").unwrap_or_default());
    Some(Problem::new(
        Source::Body,
        Some(code),
        &message.decode_utf8_lossy(),
        None,
    ))
}

/// Looks for a failure in a successful response.
struct Search<'a> {
    effect: Effect,
    sent: Option<&'a Value>,
}

impl Search<'_> {
    /// `outermost` holds while only envelopes are above `object`.
    fn within(
        &self,
        object: &Map<String, Value>,
        at: &str,
        depth: usize,
        outermost: bool,
    ) -> Option<Problem> {
        let tells = |(key, found): (&String, &Value)| {
            let source = if is_failed_state(key, found) {
                if self.effect == Effect::Read {
                    Source::Outcome
                } else {
                    Source::Body
                }
            } else if is_error(key, found, object, outermost)
                && (outermost || self.effect != Effect::Read)
            {
                Source::Body
            } else {
                return None;
            };
            let echoed = self.sent.is_some_and(|sent| holds(sent, key, found));
            (!echoed).then(|| describe(source, object, at, key, found))
        };
        object.iter().find_map(tells).or_else(|| {
            object
                .iter()
                .filter(|_| depth < 5)
                .find_map(|(key, child)| {
                    let at = pointer::child(at, key);
                    // One of several things in a list having failed says nothing about this call.
                    let (child, at) = match child.as_array().map(Vec::as_slice) {
                        Some([only]) => (only, format!("{at}/0")),
                        _ => (child, at),
                    };
                    let child = child.as_object().filter(|_| !is_aside(key))?;
                    self.within(
                        child,
                        &at,
                        depth + 1,
                        outermost && name::ends_with(key, ENVELOPES),
                    )
                })
        })
    }
}

/// Parts of an object that tell of its past, its health or the user's own data.
fn is_aside(key: &str) -> bool {
    const ASIDES: &[&str] = &[
        "last",
        "latest",
        "previous",
        "history",
        "health",
        "condition",
        "tag",
        "label",
        "annotation",
        "filter",
        "overall",
        "alert",
        "alarm",
        "monitor",
        "event",
        "default",
        "desired",
        "on",
    ];
    name::words(key)
        .iter()
        .any(|word| ASIDES.contains(&word.as_str()))
}

fn is_failed_state(key: &str, found: &Value) -> bool {
    let Some(state) = found.as_str().filter(|state| state.len() < 60) else {
        return false;
    };
    if key == "exitstatus" {
        return !state.starts_with("OK") && !state.starts_with("WARN");
    }
    name::ends_with(
        key,
        &[
            "status", "state", "phase", "result", "outcome", "rc", "stat",
        ],
    ) && name::words(state).iter().any(|word| {
        matches!(
            word.as_str(),
            "failed"
                | "failure"
                | "fail"
                | "error"
                | "errored"
                | "rollback"
                | "aborted"
                | "canceled"
                | "cancelled"
        )
    }) && !is_aside(key)
}

fn is_error(key: &str, found: &Value, object: &Map<String, Value>, outermost: bool) -> bool {
    let is = |names: &[&str]| {
        let letters = || {
            key.bytes()
                .filter(u8::is_ascii_alphabetic)
                .map(|b| b.to_ascii_lowercase())
        };
        names.iter().any(|name| name.bytes().eq(letters()))
    };
    if is(&["success", "ok", "succeeded"]) {
        return *found == Value::Bool(false);
    }
    if is(&["code", "retcode", "errno", "statuscode", "returncode"]) {
        let explained = || {
            object
                .keys()
                .any(|key| name::ends_with(key, MESSAGE_KEYS[0]))
        };
        let fine = |code: f64| code == 0.0 || (200.0..400.0).contains(&code);
        let says_success = || object.values().any(is_reassurance);
        return outermost
            && value::number(found).is_some_and(|c| !fine(c))
            && explained()
            && !says_success();
    }
    is(ERROR_KEYS)
        && (has_text(found)
            || (outermost
                && !found.is_object()
                && !is_reassurance(found)
                && !value::is_zero(found)
                && !found.is_array()))
}

fn is_reassurance(found: &Value) -> bool {
    let text = name::letters(found.as_str().unwrap_or_default());
    text.starts_with("success")
        || matches!(text.as_str(), "ok" | "none" | "noerror" | "200" | "null")
}

fn has_text(tree: &Value) -> bool {
    match tree {
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(fields) => fields.values().any(has_text),
        leaf => leaf.is_string() && !value::is_zero(leaf) && !is_reassurance(leaf),
    }
}

fn holds(tree: &Value, key: &str, found: &Value) -> bool {
    match tree {
        Value::Array(items) => items.iter().any(|item| holds(item, key, found)),
        Value::Object(fields) => {
            fields.get(key) == Some(found) || fields.values().any(|f| holds(f, key, found))
        }
        _ => false,
    }
}

fn describe(
    source: Source,
    object: &Map<String, Value>,
    at: &str,
    key: &str,
    found: &Value,
) -> Problem {
    let here = pointer::child(at, key);
    if found.is_object() || found.is_array() {
        let texts = Texts::of(found, &here);
        let (message, pointer) = texts.message().unwrap_or_else(|| texts.everything());
        return Problem::new(source, texts.code(None), &message, pointer.or(Some(here)));
    }
    let mut texts = Texts::default();
    for (key, child) in object
        .iter()
        .filter(|(key, _)| !matches!(key.as_str(), "description" | "title"))
    {
        texts.collect(child, key, &pointer::child(at, key));
    }
    let state = is_failed_state(key, found).then(|| value::text(found).into_owned());
    let message = texts
        .message()
        .map(|(message, _)| message)
        .unwrap_or_default();
    Problem::new(source, texts.code(None).or(state), &message, Some(here))
}

/// The scalars of an error's body.
#[derive(Default)]
struct Texts(Vec<Text>);

struct Text {
    key: String,
    pointer: String,
    text: String,
}

impl Texts {
    fn of(tree: &Value, at: &str) -> Self {
        let mut texts = Self::default();
        texts.collect(tree, "", at);
        texts
    }

    fn collect(&mut self, tree: &Value, key: &str, at: &str) {
        match tree {
            _ if self.0.len() >= 500 || value::is_blank(tree) => {}
            Value::Object(fields) => {
                for (key, child) in fields {
                    self.collect(child, key, &pointer::child(at, key));
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.collect(item, key, &format!("{at}/{index}"));
                }
            }
            leaf => self.0.push(Text {
                key: key.to_owned(),
                pointer: at.to_owned(),
                text: value::text(leaf).into_owned(),
            }),
        }
    }

    /// The vendor's code, unless it only repeats the HTTP status.
    fn code(&self, status: Option<u16>) -> Option<String> {
        let is_code = |t: &&Text| {
            !t.text.contains(' ') && (status.is_none() || t.text.parse().ok() != status)
        };
        let under = |wanted: &str| {
            self.0.iter().filter(is_code).find(|t| {
                name::letters(&t.key) == name::letters(wanted)
                    && (wanted != "__type" || t.key == wanted)
            })
        };
        let found = CODE_KEYS
            .iter()
            .find_map(|key| under(key))
            .or_else(|| status.and(under("status").or_else(|| under("error"))))?;
        found.text.rsplit('#').next().map(str::to_owned)
    }

    /// The best message, and after it what the body says of single fields.
    fn message(&self) -> Option<(String, Option<String>)> {
        let keyed =
            |keys: &'static [&str]| self.0.iter().filter(move |t| name::ends_with(&t.key, keys));
        let main = MESSAGE_KEYS.iter().find_map(|keys| keyed(keys).next())?;
        let mut parts = vec![main.text.clone()];
        for text in &self.0 {
            let in_list = pointer::segments(&text.pointer).any(|key| {
                name::ends_with(
                    &key,
                    &["errors", "details", "causes", "detail", "violations"],
                )
            });
            let part = if name::ends_with(
                &text.key,
                &[
                    "field",
                    "param",
                    "parameter",
                    "pointer",
                    "target",
                    "property",
                    "loc",
                ],
            ) {
                format!("{}: {}", text.key, text.text)
            } else if !text.text.contains(' ') {
                continue;
            } else if MESSAGE_KEYS[..2]
                .iter()
                .any(|keys| name::ends_with(&text.key, keys))
                || (in_list && name::ends_with(&text.key, MESSAGE_KEYS[2]))
            {
                text.text.clone()
            } else if in_list {
                format!("{}: {}", text.key, text.text)
            } else {
                continue;
            };
            if parts.len() < 5 && !parts.iter().any(|said| said.contains(&text.text)) {
                parts.push(part);
            }
        }
        Some((parts.join("; "), Some(main.pointer.clone())))
    }

    /// For a body with no message of its own, such as `{"pool": "unknown parameter"}`.
    fn everything(&self) -> (String, Option<String>) {
        let mut last_key = "";
        let mut parts = Vec::new();
        for text in self
            .0
            .iter()
            .filter(|t| {
                !name::ends_with(&t.key, &["id", "code", "status", "type"]) || t.text.contains(' ')
            })
            .take(6)
        {
            let repeated = std::mem::replace(&mut last_key, &text.key) == text.key;
            parts.push(if repeated {
                text.text.clone()
            } else {
                format!("{}: {}", text.key, text.text)
            });
        }
        (
            parts.join(", "),
            self.0.first().map(|text| text.pointer.clone()),
        )
    }
}
