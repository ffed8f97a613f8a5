//! Pairs the logged halves of exchanges, and marks what a logger cut or hid.

use std::collections::HashMap;

use super::envelope::Entry;
use crate::body::{self, Format};
use crate::event::{Event, Notice};
use crate::exchange::{
    Exchange, ExchangeId, Flaw, Headers, Payload, Request, Response, Side, Timestamp,
};

/// How many unanswered requests a response is compared with, the latest first.
const WINDOW: usize = 32;
const UNLOGGED: [&str; 5] = [
    "[Redacted:",
    "Not logging",
    "{ **skipped** }",
    "{\"***\"",
    "** skipped",
];

#[derive(Default)]
pub struct Half {
    pub time: Timestamp,
    pub source: String,
    /// What the two halves of an exchange share, as far as the dialect says.
    pub key: String,
    /// The request's URL, where a response repeats it.
    pub url: Option<String>,
    pub headers: Headers,
    pub body: Payload,
}

impl Half {
    pub fn of(entry: &Entry) -> Self {
        Self {
            time: entry.time,
            source: entry.source.clone(),
            ..Self::default()
        }
    }

    /// Until an entry with the body comes, it may have been left out.
    pub fn awaiting_body(self) -> Self {
        Self {
            body: Payload::missing(0, Flaw::Omitted),
            ..self
        }
    }
}

#[derive(Default)]
pub struct Calls {
    exchanges: Vec<Exchange>,
    /// By source and key.
    unanswered: HashMap<(String, String), Vec<usize>>,
    /// The exchange that a further part belongs to, by side, source and key.
    latest: HashMap<(Side, String, String), usize>,
    guesses: usize,
}

impl Calls {
    pub fn request(&mut self, method: &str, target: &str, mut half: Half) {
        if method.is_empty() || target.is_empty() {
            return;
        }
        let url = match target.starts_with('/') {
            true => format!(
                "https://{}{target}",
                half.headers.get("host").unwrap_or("unknown.invalid")
            ),
            false => target.to_owned(),
        };
        if matches!(method, "GET" | "HEAD" | "DELETE") && half.body.size == 0 {
            half.body = Payload::default();
        }
        let index = self.exchanges.len();
        self.unanswered
            .entry((half.source.clone(), half.key.clone()))
            .or_default()
            .push(index);
        self.note_latest(Side::Request, &half, index);
        let request = Request {
            id: ExchangeId(index as u64 + 1),
            time: half.time,
            method: method.to_owned(),
            url: url.as_str().into(),
            version: "HTTP/1.1".into(),
            headers: half.headers,
            body: half.body,
            ..Request::default()
        };
        self.exchanges.push(Exchange {
            request,
            ..Exchange::default()
        });
    }

    /// A response whose request is not in the log is left out.
    pub fn response(&mut self, status: u16, half: Half) {
        let Some(waiting) = self
            .unanswered
            .get_mut(&(half.source.clone(), half.key.clone()))
        else {
            return;
        };
        let text = String::from_utf8_lossy(&half.body.content);
        let recent = waiting.iter().enumerate().rev().take(WINDOW);
        let mut ranked: Vec<_> = recent
            .map(|(at, &index)| {
                let request = &self.exchanges[index].request;
                (
                    (
                        likeness(request, &half, &text),
                        is_usual(&request.method, status),
                    ),
                    std::cmp::Reverse(at),
                )
            })
            .collect();
        ranked.sort_unstable();
        let Some((best, std::cmp::Reverse(at))) = ranked.pop() else {
            return;
        };
        self.guesses += usize::from(ranked.last().is_some_and(|(second, _)| *second == best));
        let index = waiting.remove(at);
        self.note_latest(Side::Response, &half, index);
        let exchange = &mut self.exchanges[index];
        let is_bodiless = status == 204 || exchange.request.method == "HEAD";
        let body = if is_bodiless {
            Payload::default()
        } else {
            half.body
        };
        exchange.response = Some(Response {
            id: exchange.id(),
            time: half.time,
            status,
            headers: half.headers,
            body,
            ..Response::default()
        });
    }

    fn note_latest(&mut self, side: Side, half: &Half, index: usize) {
        for key in [&half.key, ""] {
            self.latest
                .insert((side, half.source.clone(), key.to_owned()), index);
        }
    }

    /// Changes the headers or the body of the half that was logged last under this key.
    pub fn amend(
        &mut self,
        side: Side,
        half: &Half,
        change: impl FnOnce(&mut Headers, &mut Payload),
    ) {
        let Some(&index) = self
            .latest
            .get(&(side, half.source.clone(), half.key.clone()))
        else {
            return;
        };
        let Exchange {
            request, response, ..
        } = &mut self.exchanges[index];
        match (side, response) {
            (Side::Request, _) => change(&mut request.headers, &mut request.body),
            (_, Some(response)) => change(&mut response.headers, &mut response.body),
            _ => {}
        }
    }

    pub fn finish(self) -> Vec<Event> {
        let message = format!(
            "this log does not say which request a response answers; {} were paired by their order alone",
            self.guesses
        );
        let notice = (self.guesses > 0).then(|| {
            Event::Notice(Notice {
                time: Timestamp::default(),
                message,
            })
        });
        self.exchanges
            .into_iter()
            .flat_map(Event::of)
            .chain(notice)
            .collect()
    }
}

/// How much speaks for the response being to this request: its URL, or its names coming back.
fn likeness(request: &Request, response: &Half, text: &str) -> (bool, usize) {
    let is_same_url = response
        .url
        .as_ref()
        .is_some_and(|url| url.ends_with(request.url.target()));
    let sent =
        String::from_utf8_lossy(&request.body.content[..request.body.content.len().min(2048)]);
    let quoted = sent.split('"').skip(1).step_by(2);
    let names: Vec<_> = request
        .url
        .path()
        .split(['/', ':'])
        .chain(quoted)
        // The service's own name may be in any of its answers.
        .filter(|name| name.len() >= 4 && !request.url.host().contains(name))
        .take(40)
        .collect();
    let start = &text[..text.floor_char_boundary(8192)];
    let repeated = names.iter().filter(|name| start.contains(**name)).count();
    (is_same_url, 100 * repeated / names.len().max(1))
}

fn is_usual(method: &str, status: u16) -> bool {
    match status {
        404 => method != "POST",
        201 | 202 | 204 | 409 | 422 => method != "GET",
        _ => true,
    }
}

/// `Name: value` lines, up to the first that is not one.
pub fn headers(lines: &str) -> Headers {
    let fields = lines
        .trim()
        .lines()
        .map_while(|line| line.split_once(':').filter(|(name, _)| !name.contains(' ')));
    fields.map(|(name, value)| (name, value.trim())).collect()
}

/// A logged body, with a flaw unless it is surely as it was on the wire. `length` is what the headers say.
pub fn body(headers: &Headers, logged: &str, length: Option<u64>) -> Payload {
    let marked = logged.trim_end().strip_suffix("[truncated...]");
    let text = marked.unwrap_or(logged).trim_end();
    let mut payload = Payload::whole(text.to_owned());
    let decoded = body::decode(headers, &payload);
    let is_binary = decoded.format.is_binary() || text.contains('\u{fffd}');
    let is_short = length.is_some_and(|length| length > payload.size + 2);
    if (text.is_empty() && length.is_some_and(|length| length > 0))
        || is_binary
        || UNLOGGED.iter().any(|mark| text.starts_with(mark))
    {
        return Payload::missing(length.unwrap_or(0), Flaw::Omitted);
    }
    // A document that parses is whole, whatever the marker says; a form parses wherever it is cut.
    let is_cut = match decoded.format {
        Format::Json | Format::Xml if decoded.value.is_some() => text.contains("\"***\":"),
        Format::Form | Format::Text => {
            is_short || (marked.is_some() && length.is_none()) || text.starts_with(['{', '[', '<'])
        }
        format => format != Format::Empty,
    };
    let is_altered = text.contains("***") || text.contains("** large string **");
    payload.flaw = if is_cut {
        Some(Flaw::Truncated)
    } else {
        is_altered.then_some(Flaw::Altered)
    };
    payload
}
