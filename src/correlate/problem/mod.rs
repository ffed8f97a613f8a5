//! The failure that an exchange reports, from any usual envelope.

mod hidden;
mod texts;

use serde_json::Value;

use super::call::Call;
use super::name;
use crate::exchange::{Response, Stage};
use crate::operation::Effect;
use hidden::Search;
use texts::Texts;

const MESSAGE_LIMIT: usize = 400;
/// Words that say, in an error code, what is wrong with the word beside them.
const FAULTS: &str = "invalid missing required malformed bad empty illegal unsupported too not";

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
        // The API never saw a request that a replay missed.
        let response = response.filter(|r| r.headers.get(Response::REPLAY_MISS).is_none())?;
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

    /// Whether the code or the message has this name in it, in any style. A single word in a code
    /// counts only beside a fault: `InvalidService` names `service`, and `ServiceBrokerError` does not.
    pub fn names(&self, field: &str) -> bool {
        let spaced = |text: &str| format!(" {} ", name::words(text).join(" "));
        let (code, field) = (
            spaced(self.code.as_deref().unwrap_or_default()),
            spaced(field),
        );
        let joined = format!(" {} ", field.replace(' ', ""));
        let has = |said: &str| said.contains(&field) || said.contains(&joined);
        let is_at_fault = |fault| {
            code.contains(&format!(" {fault}{field}")) || code.contains(&format!("{field}{fault} "))
        };
        let in_code = has(&code) && (field != joined || FAULTS.split(' ').any(is_at_fault));
        field.len() > 3 && (in_code || has(&spaced(&self.message)))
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
