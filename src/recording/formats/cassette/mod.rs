//! Cassettes, the YAML in which tests keep their HTTP calls: go-vcr's versions 1 and 2, and Python's vcr.

mod python;

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_saphyr::Tagged;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc2822;

use super::{unusual_reason, without_codings};
use crate::model::event::Event;
use crate::model::exchange::{
    ExchangeId, Failure, Flaw, Headers, Payload, Request, Response, Stage, Timestamp, Timing, Url,
};
use crate::wire::duration;

const NEWEST_VERSION: u32 = 2;

/// Whether the text starts as a cassette does. A log may quote one further down.
pub fn is_cassette(text: &str) -> bool {
    let is_preamble = |line: &&str| {
        let line = line.trim();
        line.is_empty()
            || line.starts_with(['#', '%'])
            || line == "---"
            || line.starts_with("version:")
    };
    let first = text.lines().find(|line| !is_preamble(line));
    let start = text[..text.floor_char_boundary(100)].trim_start();
    first.is_some_and(|line| line.starts_with("interactions:"))
        || (start.starts_with('{') && start.contains("\"interactions\":"))
}

/// The events in a cassette, numbered in the file's order.
///
/// A cassette says how long each call took, but not when it began. So each call follows the one
/// before it, and ends no earlier than its answer's `Date`.
pub fn read(text: &str) -> anyhow::Result<Vec<Event>> {
    let interactions = parse(text)?;
    let first_date = interactions.iter().find_map(Interaction::date);
    let mut clock = first_date.unwrap_or_default();
    let mut events = Vec::new();
    for (interaction, number) in interactions.into_iter().zip(1..) {
        let elapsed = interaction.duration();
        let ended = clock.plus(elapsed).max(interaction.date().unwrap_or(clock));
        let started = clock.plus(ended.since(clock).saturating_sub(elapsed));
        let pair = interaction.into_events(ExchangeId(number), started, ended);
        events.extend(pair.with_context(|| format!("interaction {number}"))?);
        clock = ended;
    }
    mark_tolerated(&mut events);
    Ok(events)
}

/// A test stops at a refusal that it does not expect, so it expected those that a success follows.
fn mark_tolerated(events: &mut [Event]) {
    let mut went_on = false;
    for event in events.iter_mut().rev() {
        if let Event::Response(response) = event {
            (response.tolerated, response.of_test) = (went_on, true);
            went_on |= response.status < 300;
        }
    }
}

fn parse(text: &str) -> anyhow::Result<Vec<Interaction>> {
    let is_uri = |line: &str| line.trim_start().trim_start_matches('"').starts_with("uri");
    match interactions(text) {
        Err(_) if text.lines().any(is_uri) => Ok(interactions::<python::Interaction>(text)?
            .into_iter()
            .map(Into::into)
            .collect()),
        read => read,
    }
}

fn interactions<T: serde::de::DeserializeOwned>(text: &str) -> anyhow::Result<Vec<T>> {
    // Without aliases, no count can pass this.
    let most = text.len().saturating_mul(4).saturating_add(1 << 20);
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: most,
            max_nodes: most,
            max_total_scalar_bytes: most,
        },
        // A `!!binary` body is rarely UTF-8, so `payload` decodes it.
        ignore_binary_tag_for_string: true,
        null_as_string: true,
        // A snippet would print secrets that have not been masked yet.
        with_snippet: false,
    };
    let cassette: Cassette<T> = serde_saphyr::from_str_with_options(text, options)?;
    let version = cassette.version.unwrap_or(1);
    ensure!(
        version <= NEWEST_VERSION,
        "it has version {version}, and this tfwire reads up to {NEWEST_VERSION}. Upgrade tfwire"
    );
    Ok(cassette.interactions.unwrap_or_default())
}

#[derive(Deserialize)]
struct Cassette<T> {
    version: Option<u32>,
    interactions: Option<Vec<T>>,
}

#[derive(Deserialize)]
struct Interaction {
    request: RecordedRequest,
    response: Option<RecordedResponse>,
}

/// Its `form` is left out: that only repeats the query and the body.
#[derive(Default, Deserialize)]
struct RecordedRequest {
    method: String,
    url: String,
    proto: Option<String>,
    headers: Option<GoHeaders>,
    trailer: Option<GoHeaders>,
    content_length: Option<i64>,
    body: Option<Tagged<String>>,
}

#[derive(Default, Deserialize)]
struct RecordedResponse {
    code: u16,
    /// Such as `200 OK`.
    status: Option<String>,
    proto: Option<String>,
    duration: Option<String>,
    headers: Option<GoHeaders>,
    trailer: Option<GoHeaders>,
    content_length: Option<i64>,
    body: Option<Tagged<String>>,
}

type GoHeaders = IndexMap<String, Option<Vec<String>>>;

impl Interaction {
    fn date(&self) -> Option<Timestamp> {
        let mut fields = self.response.as_ref()?.headers.iter().flatten();
        let (_, values) = fields.find(|(name, _)| name.eq_ignore_ascii_case("date"))?;
        let date = OffsetDateTime::parse(values.as_ref()?.first()?, &Rfc2822).ok()?;
        Some(Timestamp(date.unix_timestamp() * 1_000_000))
    }

    fn duration(&self) -> Duration {
        let text = self.response.as_ref().and_then(|r| r.duration.as_deref());
        text.and_then(go_duration).unwrap_or_default()
    }

    fn into_events(
        self,
        id: ExchangeId,
        started: Timestamp,
        ended: Timestamp,
    ) -> anyhow::Result<[Event; 2]> {
        let sent = self.request;
        let headers = flatten(sent.headers);
        // Go labels every outgoing request HTTP/1.1; the answer has the version that was spoken.
        let spoken = self.response.as_ref().and_then(|r| r.proto.clone());
        let request = Request {
            id,
            time: started,
            method: sent.method.to_ascii_uppercase(),
            url: Url(sent.url),
            version: spoken.or(sent.proto).unwrap_or_default(),
            body: payload(&headers, sent.body, sent.content_length)?,
            headers,
            trailers: flatten(sent.trailer),
            ..Request::default()
        };
        let Some(answer) = self.response.filter(|answer| answer.code > 0) else {
            let failure = Failure {
                id,
                time: ended,
                stage: Stage::Transfer,
                message: "no response was recorded".into(),
            };
            return Ok([Event::Request(request), Event::Failure(failure)]);
        };
        let headers = flatten(answer.headers);
        let has_body = request.method != "HEAD" && !matches!(answer.code, 204 | 304);
        let length = answer.content_length.filter(|_| has_body);
        let status = answer.status.unwrap_or_default();
        let reason = status.trim_start_matches(|c: char| c.is_ascii_digit());
        let wait_us = u64::try_from(ended.since(started).as_micros()).ok();
        let response = Response {
            id,
            time: ended,
            status: answer.code,
            reason: unusual_reason(answer.code, reason.trim()),
            timing: Timing {
                wait_us: wait_us.filter(|micros| *micros > 0),
                ..Timing::default()
            },
            body: payload(&headers, answer.body, length)?,
            headers,
            trailers: flatten(answer.trailer),
            ..Response::default()
        };
        Ok([Event::Request(request), Event::Response(response)])
    }
}

fn flatten(fields: Option<GoHeaders>) -> Headers {
    let repeated = fields.into_iter().flatten().flat_map(|(name, values)| {
        let values = values.into_iter().flatten();
        values.map(move |value| (name.clone(), value))
    });
    repeated.collect()
}

/// Hooks often reformat a body and keep its `length`, so that only tells of one that was removed.
fn payload(
    headers: &Headers,
    body: Option<Tagged<String>>,
    length: Option<i64>,
) -> anyhow::Result<Payload> {
    let bytes = match body {
        Some(Tagged(mut packed, Some(tag))) if tag.ends_with("binary") => {
            packed.retain(|c| !c.is_ascii_whitespace());
            let bytes = BASE64_STANDARD.decode(packed);
            bytes.context("a !!binary body is not base64")?
        }
        Some(Tagged(text, _)) => text.into_bytes(),
        None => Vec::new(),
    };
    Ok(match length {
        Some(length @ 1..) if bytes.is_empty() => {
            Payload::missing(length.cast_unsigned(), Flaw::Omitted)
        }
        _ => without_codings(headers, bytes),
    })
}

/// As Go prints one, such as `1m2.5s`. A bare number counts nanoseconds.
fn go_duration(text: &str) -> Option<Duration> {
    duration::parse(text).or_else(|| duration::parse(&format!("{text}ns")))
}

#[cfg(test)]
mod tests;
