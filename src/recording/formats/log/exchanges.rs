//! Makes exchanges of the halves, and counts those that are not whole.

use super::envelope::{Entry, LogOrigin};
use super::errors::LoggedError;
use super::halves::{Half, Halves, Start};
use super::{connections, pairing, told};
use crate::model::exchange::{
    Exchange, ExchangeId, Failure, Flaw, Payload, Request, Response, Url,
};
use crate::model::traffic::UNKNOWN_METHOD;
use crate::recording::formats::{stage, unusual_reason};

/// Some dialects log only the path.
const UNKNOWN_HOST: &str = "https://unknown.invalid";

pub struct Logged {
    pub exchange: Exchange,
    /// Of its last half.
    pub origin: LogOrigin,
    /// The call from Terraform during which it was made, if the log says.
    pub call: String,
}

/// `others` are the entries that hold no half.
pub fn assemble(halves: Halves, others: &[&Entry], errors: &mut [LoggedError]) -> Vec<Logged> {
    let mut halves = halves.all;
    give_source_to_first(&mut halves);
    halves.extend(connections::errors(&halves, others));
    halves.extend(told::halves(errors, &halves));
    halves.sort_by_key(|half| half.origin.line);
    let pairs = pairing::pair(&halves);
    let mut exchanges = Vec::new();
    for index in 0..halves.len() {
        let half = std::mem::take(&mut halves[index]);
        let (request, answer) = match (&half.start, pairs.partner[index]) {
            (Start::Method(_), partner) => (
                half,
                partner.map(|other| std::mem::take(&mut halves[other])),
            ),
            (Start::Status(..), None) => (half.missing_request(), Some(half)),
            _ => continue,
        };
        let id = ExchangeId(exchanges.len() as u64 + 1);
        exchanges.push(exchange(id, request, answer, pairs.is_guess[index]));
    }
    exchanges
}

/// A paste that starts inside a record lacks the line that names the provider.
fn give_source_to_first(halves: &mut [Half]) {
    if let [first, second, ..] = halves
        && first.origin.source.is_empty()
        && first.origin.run == 0
    {
        first.origin.source.clone_from(&second.origin.source);
    }
}

fn exchange(id: ExchangeId, mut half: Half, answer: Option<Half>, is_guess: bool) -> Logged {
    let method = half.method().unwrap_or_default().to_owned();
    if matches!(&*method, "GET" | "HEAD" | "DELETE") && half.body.size == 0 {
        half.body = Payload::default();
    }
    // A dump has no scheme, which only a URL beside the response gives.
    let repeated = answer
        .as_ref()
        .map(|answer| &answer.url)
        .filter(|url| url.ends_with(&half.url) && url.contains("://"));
    let url = match (repeated, half.headers.get("host")) {
        _ if !half.url.starts_with('/') => half.url,
        (Some(url), _) => url.clone(),
        (None, Some(host)) => format!("https://{host}{}", half.url),
        (None, None) => format!("{UNKNOWN_HOST}{}", half.url),
    };
    let origin = answer
        .as_ref()
        .map_or(&half.origin, |answer| &answer.origin)
        .clone();
    let is_bodiless = method == "HEAD";
    let mut exchange = Exchange {
        request: Request {
            id,
            time: half.origin.time,
            operation: half.operation.filter(|_| method == UNKNOWN_METHOD),
            method,
            url: Url(url),
            version: "HTTP/1.1".into(),
            headers: half.headers,
            body: half.body,
            ..Request::default()
        },
        ..Exchange::default()
    };
    let (answer, time) = (answer.unwrap_or_default(), origin.time);
    match answer.start {
        Start::Status(status, reason) => {
            exchange.response = Some(Response {
                id,
                time,
                status,
                reason: unusual_reason(status, &reason),
                headers: answer.headers,
                body: if is_bodiless || status == 204 {
                    Payload::default()
                } else {
                    answer.body
                },
                guessed: is_guess || half.is_doubtful || answer.is_doubtful,
                ..Response::default()
            });
        }
        Start::Error(message) => {
            exchange.failure = Some(Failure {
                id,
                time,
                stage: stage(&message),
                message,
            })
        }
        Start::Method(_) | Start::Unknown => {}
    }
    Logged {
        exchange,
        origin,
        call: half.call,
    }
}

/// What the summary says of the exchanges that the log does not have whole.
pub fn remarks(exchanges: &[Logged]) -> Vec<String> {
    type Kind = (&'static str, fn(&Exchange) -> bool);
    let kinds: [Kind; 4] = [
        (
            "requests whose body is not in the log, so that their values cannot be followed",
            |exchange| {
                exchange.request.body.flaw == Some(Flaw::Omitted)
                    && exchange.request.method != UNKNOWN_METHOD
            },
        ),
        ("requests that the log has no answer for", |exchange| {
            exchange.response.is_none() && exchange.failure.is_none()
        }),
        ("responses whose request is not in the log", |exchange| {
            exchange.request.method == UNKNOWN_METHOD
        }),
        (
            "responses that may answer another request, since this log has no ids to pair them by",
            |exchange| {
                exchange
                    .response
                    .as_ref()
                    .is_some_and(|response| response.guessed)
            },
        ),
    ];
    let remark = |(kind, is_of_kind): Kind| {
        let all = exchanges.iter().map(|logged| &logged.exchange);
        let ids: Vec<_> = all
            .filter(|exchange| is_of_kind(exchange))
            .map(Exchange::id)
            .collect();
        let first: Vec<_> = ids.iter().take(3).map(ExchangeId::to_string).collect();
        let more = if ids.len() > first.len() { ", ..." } else { "" };
        (!ids.is_empty()).then(|| format!("{kind}: {} ({}{more})", ids.len(), first.join(", ")))
    };
    kinds.into_iter().filter_map(remark).collect()
}
