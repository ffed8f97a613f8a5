//! The failure that an exchange reports, from any usual envelope.

mod hidden;
mod texts;

use serde_json::Value;

use crate::diagnosis::calls::problem::hidden::FailureSearch;
use crate::diagnosis::calls::problem::texts::Texts;
use crate::diagnosis::vocabulary::{
    CONFLICT, DENIED, FAULTS, INVALID, NOT_FOUND, PERMISSION_HEADERS, THROTTLED,
};
use crate::model::exchange::{Response, Stage};
use crate::wire::decoded::DecodedExchange;
use crate::wire::operation::Effect;
use crate::wire::value::contains_word;
use crate::wire::value::name::{self, Words};

const MESSAGE_LIMIT: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub source: ProblemSource,
    pub kind: ProblemKind,
    pub code: Option<String>,
    /// The vendor's own words on one line; may be empty.
    pub message: String,
    /// Where in the response it says so.
    pub pointer: Option<String>,
    /// The scope or action that the call needs and the caller lacks.
    pub permission: Option<String>,
    /// The answer is a web page, as gateways and firewalls send.
    pub is_page: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProblemSource {
    Status(u16),
    /// An error inside a successful response.
    Body,
    /// The call worked, and tells of a job or an object that failed.
    Outcome,
    Connection(Stage),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProblemKind {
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
    pub fn of(call: &DecodedExchange, effect: Effect) -> Option<Self> {
        let response = call.exchange.response.as_ref();
        if let Some(failure) = &call.exchange.failure
            && response.is_none_or(|r| r.status < 400)
        {
            return Some(Self::new(
                ProblemSource::Connection(failure.stage),
                None,
                &failure.message,
                None,
            ));
        }
        // The API never saw a request that has no equal in a replayed recording.
        let response = response.filter(|r| r.headers.get(Response::REPLAY_HEADER).is_none())?;
        let tree = call.returned().and_then(|body| body.value.as_ref());
        if response.status >= 400 {
            let problem = refusal(response, tree);
            return Some(Self {
                permission: permission(response, &problem),
                is_page: is_page(response),
                ..problem
            });
        }
        let search = FailureSearch {
            effect,
            sent: call.sent().value.as_ref(),
        };
        grpc_error(response)
            .or_else(|| search.within(tree?.as_object()?, "", 0, hidden::Nesting::Envelope))
    }

    pub(super) fn new(
        source: ProblemSource,
        code: Option<String>,
        message: &str,
        pointer: Option<String>,
    ) -> Self {
        let words: Vec<_> = message.split_whitespace().take(MESSAGE_LIMIT).collect();
        let message: String = words.join(" ").chars().take(MESSAGE_LIMIT).collect();
        let kind = kind(source, code.as_deref().unwrap_or_default(), &message);
        Self {
            source,
            kind,
            code,
            message,
            pointer,
            permission: None,
            is_page: false,
        }
    }

    /// Whether the code or the message has one of these phrases.
    pub fn says(&self, phrases: Words) -> bool {
        phrases.occur_in(&self.message)
            || self
                .code
                .as_deref()
                .is_some_and(|code| phrases.occur_in(code))
    }

    /// Such as `Bad request` or `api.err.InvalidPayload`.
    pub fn gives_no_reason(&self) -> bool {
        self.message.split(' ').count() <= 3
    }

    /// Whether Terraform's error repeats the vendor's words.
    pub fn is_quoted_in(&self, error: &str) -> bool {
        let start: String = self
            .message
            .split(';')
            .next()
            .unwrap_or_default()
            .chars()
            .take(60)
            .collect();
        let start = name::letters(&start);
        start.len() >= 8 && name::letters(error).contains(&start)
    }

    pub fn names(&self, field: &str) -> bool {
        self.position_of(field).is_some()
    }

    /// Where the code and the message first have this name, in any style. A single word in a code
    /// counts only beside a fault: `InvalidService` names `service`, and `ServiceBrokerError` does not.
    pub fn position_of(&self, field: &str) -> Option<usize> {
        let spaced = |text: &str| format!(" {} ", name::words(text).join(" "));
        let (code, field) = (
            spaced(self.code.as_deref().unwrap_or_default()),
            spaced(field),
        );
        let joined = format!(" {} ", field.replace(' ', ""));
        let find = |said: &str| said.find(&field).or_else(|| said.find(&joined));
        let is_at_fault = |fault| {
            code.contains(&format!(" {fault}{field}")) || code.contains(&format!("{field}{fault} "))
        };
        match find(&code) {
            _ if field.len() <= 3 => None,
            Some(_) if field != joined || FAULTS.iter().any(is_at_fault) => Some(0),
            _ => find(&spaced(&self.message)),
        }
    }
}

/// Such as `400 InvalidSize: too large`.
impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let status = match self.source {
            ProblemSource::Status(status) => Some(status.to_string()),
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

/// Some APIs label their JSON or a plain word as HTML, and some loggers drop the label.
pub fn is_page(response: &Response) -> bool {
    let content = response.body.content.trim_ascii_start();
    let start = String::from_utf8_lossy(&content[..content.len().min(256)]).to_ascii_lowercase();
    let is_labelled = response
        .headers
        .get("content-type")
        .is_some_and(|label| label.starts_with("text/html"));
    (is_labelled && start.starts_with('<'))
        || (!start.starts_with(['{', '[', '"'])
            && (start.contains("<!doctype html") || start.contains("<html")))
}

pub fn title(page: &str) -> Option<&str> {
    page.split_once("<title>")?.1.split('<').next()
}

fn kind(source: ProblemSource, code: &str, message: &str) -> ProblemKind {
    let says = |phrases: Words| phrases.occur_in(code) || phrases.occur_in(message);
    let status = match source {
        ProblemSource::Status(status) => status,
        ProblemSource::Body => 400,
        ProblemSource::Outcome | ProblemSource::Connection(_) => return ProblemKind::Other,
    };
    match status {
        429 => ProblemKind::Throttled,
        404 | 410 => ProblemKind::NotFound,
        _ if says(THROTTLED) => ProblemKind::Throttled,
        401 | 403 | 407 => ProblemKind::Denied,
        501.. => ProblemKind::Server,
        _ if says(NOT_FOUND) => ProblemKind::NotFound,
        409 | 412 | 423 => ProblemKind::Conflict,
        _ if says(CONFLICT) => ProblemKind::Conflict,
        _ if says(DENIED) => ProblemKind::Denied,
        // Many servers answer 500 to a request that they will not take.
        500 if !says(INVALID) => ProblemKind::Server,
        400 | 422 | 500 => ProblemKind::Invalid,
        _ => ProblemKind::Other,
    }
}

fn refusal(response: &Response, tree: Option<&Value>) -> Problem {
    let source = ProblemSource::Status(response.status);
    let header = response
        .headers
        .get("x-amzn-errortype")
        .and_then(|text| text.split(':').next());
    // Some servers give their reason only in the status line.
    let phrase = response.reason.as_deref().unwrap_or_default();
    let Some(tree) = tree else {
        let text = std::str::from_utf8(&response.body.content).unwrap_or_default();
        let text = if text.trim().is_empty() { phrase } else { text };
        let title = title(text).map(|own| own.trim_start_matches(&response.status.to_string()));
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
    let message = if message.is_empty() { phrase } else { &message };
    Problem::new(source, code, message, pointer)
}

/// GitHub's headers, OAuth's challenge (RFC 6750), or the action that AWS, Azure and Google name.
fn permission(response: &Response, problem: &Problem) -> Option<String> {
    if !matches!(problem.kind, ProblemKind::Denied | ProblemKind::NotFound) {
        return None;
    }
    let header = |name| {
        response
            .headers
            .get(name)
            .filter(|text| !text.trim().is_empty())
    };
    let after = |text: &str, lead: &str| {
        let (_, rest) = text.split_once(lead)?;
        let word = rest
            .trim_start_matches([' ', '"', '\''])
            .split(['"', '\''])
            .next()?;
        word.split(" on ")
            .next()?
            .split(" because ")
            .next()
            .map(str::to_owned)
    };
    let is_denied = problem.kind == ProblemKind::Denied;
    // These headers come with every answer, so a 404 is about them only if the token has none of them.
    let lacks_all = |needed: &str| {
        let held = response.headers.get("x-oauth-scopes");
        held.is_some_and(|held| {
            !needed
                .split(',')
                .any(|scope| contains_word(held, scope.trim()))
        })
    };
    let listed = PERMISSION_HEADERS
        .iter()
        .find_map(header)
        .filter(|needed| is_denied || lacks_all(needed));
    let mut leads = [
        "to perform:",
        "to perform action",
        "Permission '",
        "Required '",
    ]
    .into_iter();
    listed
        .map(str::to_owned)
        .or_else(|| after(header("www-authenticate")?, "scope="))
        .or_else(|| {
            leads
                .find_map(|lead| after(&problem.message, lead))
                .filter(|_| is_denied)
        })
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
        ProblemSource::Body,
        Some(code),
        &message.decode_utf8_lossy(),
        None,
    ))
}
