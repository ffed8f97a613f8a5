use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::lenient;
use super::text::Text;
use super::{Extension, LATIN_1, MessageExtension};
use crate::model::event::Event;
use crate::model::exchange::{
    ExchangeId, Failure, Flaw, Headers, Payload, Request, Response, Stage, Timestamp, Timing, Url,
};
use crate::recording::formats::{stage, unusual_reason, without_codings};

/// The events in a HAR file. Exchanges are numbered in order of arrival, which need not be the
/// file's order; those that tfwire exported keep their numbers.
pub fn read(text: &str) -> Result<Vec<Event>, serde_json::Error> {
    let Log { creator, entries } = serde_json::from_str::<Archive>(text)?.log;
    let creator = creator.and_then(|c| c.name).unwrap_or_default();
    let mitmproxy = creator.starts_with("mitmproxy");

    // An entry without a time stays behind the one before it.
    let mut started = Timestamp::default();
    let timed = entries.into_iter().filter(Entry::is_http).map(|entry| {
        let own = entry.started_date_time.as_deref();
        started = own.and_then(Timestamp::parse).unwrap_or(started);
        (started, entry)
    });
    let mut entries: Vec<_> = timed.collect();
    let exported = |entry: &Entry| Some(entry.extension.as_ref()?.id);
    let numbered = entries.iter().all(|(_, entry)| exported(entry).is_some())
        && entries.is_sorted_by(|a, b| exported(&a.1) < exported(&b.1));
    if !numbered {
        entries.sort_by_key(|(started, _)| *started);
    }

    let mut events = Vec::new();
    for ((started, entry), number) in entries.into_iter().zip(1..) {
        let id = exported(&entry).filter(|_| numbered);
        events.extend(entry.into_events(id.unwrap_or(ExchangeId(number)), started, mitmproxy));
    }
    Ok(events)
}

#[derive(Deserialize)]
struct Archive {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    creator: Option<Creator>,
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Creator {
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(default, deserialize_with = "lenient::or_none")]
    started_date_time: Option<String>,
    #[serde(default, deserialize_with = "lenient::parsed")]
    time: Option<f64>,
    request: HarRequest,
    response: Option<HarResponse>,
    #[serde(default, deserialize_with = "lenient::or_none")]
    timings: Option<Timings>,
    #[serde(rename = "_tfwire")]
    extension: Option<Extension>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HarRequest {
    method: String,
    url: String,
    #[serde(default, deserialize_with = "lenient::or_none")]
    http_version: Option<String>,
    headers: Option<Vec<Field>>,
    post_data: Option<Content>,
    #[serde(default, deserialize_with = "lenient::parsed")]
    body_size: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct HarResponse {
    #[serde(default, deserialize_with = "lenient::parsed")]
    status: Option<i64>,
    #[serde(default, deserialize_with = "lenient::or_none")]
    status_text: Option<String>,
    headers: Option<Vec<Field>>,
    content: Option<Content>,
    #[serde(default, deserialize_with = "lenient::parsed")]
    body_size: Option<f64>,
    #[serde(rename = "_error")]
    error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Content {
    #[serde(default, deserialize_with = "lenient::parsed")]
    size: Option<f64>,
    #[serde(default, deserialize_with = "lenient::or_none")]
    mime_type: Option<String>,
    #[serde(default, deserialize_with = "lenient::text")]
    text: Option<Text>,
    #[serde(alias = "_encoding")]
    encoding: Option<String>,
    params: Option<Vec<Field>>,
}

#[derive(Deserialize)]
struct Field {
    name: Text,
    #[serde(default, deserialize_with = "lenient::text")]
    value: Option<Text>,
}

#[derive(Default, Deserialize)]
struct Timings {
    #[serde(default, deserialize_with = "lenient::parsed")]
    connect: Option<f64>,
    #[serde(default, deserialize_with = "lenient::parsed")]
    ssl: Option<f64>,
    #[serde(default, deserialize_with = "lenient::parsed")]
    send: Option<f64>,
    #[serde(default, deserialize_with = "lenient::parsed")]
    wait: Option<f64>,
}

impl Entry {
    /// Browsers also list `data:`, `blob:` and extension URLs, which never reach a network.
    fn is_http(&self) -> bool {
        let scheme = self.request.url.split_once(':').map(|(scheme, _)| scheme);
        let scheme = scheme.filter(|scheme| !scheme.contains(['/', '.']));
        self.extension.is_some()
            || scheme.is_none_or(|s| ["http", "https"].contains(&&*s.to_ascii_lowercase()))
    }

    fn into_events(self, id: ExchangeId, started: Timestamp, mitmproxy: bool) -> Vec<Event> {
        let (timing, elapsed) = self
            .timings
            .unwrap_or_default()
            .phases(self.time, mitmproxy);
        let ended = started.plus(elapsed);
        let own = self.extension.as_ref();
        let request = Request {
            id,
            time: started,
            operation: own.and_then(|own| own.operation.clone()),
            instance: own.and_then(|own| own.instance.clone()),
            ..self.request.convert(own.map(|own| &own.request), mitmproxy)
        };
        let mut answer = self.response.unwrap_or_default();
        let error = answer.error.take().filter(|error| !error.is_empty());
        let own_response = own.and_then(|own| own.response.as_ref());
        let response = answer.convert(&request.method, own_response, mitmproxy);
        let response = response.map(|response| Response {
            id,
            time: ended,
            timing: own_response.and_then(|own| own.timing).unwrap_or(timing),
            ..response
        });
        let failure = match self.extension {
            Some(own) => own.failure.map(|failure| Failure { id, ..failure }),
            None => response.is_none().then(|| Failure {
                id,
                time: ended,
                stage: error.as_deref().map_or(Stage::Transfer, stage),
                message: error.unwrap_or_else(|| "no response was recorded".into()),
            }),
        };
        let mut events = vec![Event::Request(request)];
        events.extend(response.map(Event::Response));
        events.extend(failure.map(Event::Failure));
        events
    }
}

impl Timings {
    /// The phases, and the time from the request to the end of the response.
    fn phases(self, total: Option<f64>, mitmproxy: bool) -> (Timing, Duration) {
        // HAR writes -1 for a time that does not apply.
        let micros =
            |millis: Option<f64>| Some((millis.filter(|m| *m >= 0.0)? * 1e3).round() as u64);
        let [connect, tls_us, send, wait, total] =
            [self.connect, self.ssl, self.send, self.wait, total].map(micros);
        let [connecting, handshake, total] = [connect, tls_us, total].map(|t| t.unwrap_or(0));
        let setup = connecting.saturating_add(send.unwrap_or(0));
        // mitmproxy keeps `ssl` out of `connect`, and counts both twice in its total.
        let (connect_us, wait_us, total) = if mitmproxy {
            let twice = connecting.saturating_add(handshake);
            (connect, wait, total.saturating_sub(twice))
        } else {
            let tcp = connect.map(|both| both.saturating_sub(handshake));
            (tcp, wait.map(|wait| wait.saturating_add(setup)), total)
        };
        let timing = Timing {
            connect_us,
            tls_us,
            wait_us,
        };
        (timing, Duration::from_micros(total))
    }
}

impl HarRequest {
    fn convert(self, own: Option<&MessageExtension>, mitmproxy: bool) -> Request {
        let content = self.post_data.unwrap_or_default();
        let (headers, body) = message(self.headers, content, self.body_size, own, mitmproxy);
        let version = self.http_version.unwrap_or_default().to_ascii_uppercase();
        let mut url = self.url;
        // Browsers keep the fragment, which is never sent.
        url.truncate(url.find('#').unwrap_or(url.len()));
        Request {
            method: self.method.to_ascii_uppercase(),
            url: Url(url),
            version: match &*version {
                "H2" | "HTTP/2" => "HTTP/2.0".into(),
                _ => version,
            },
            headers,
            body,
            trailers: own.map(|own| own.trailers.clone()).unwrap_or_default(),
            experiment: own.and_then(|own| own.experiment.clone()),
            ..Request::default()
        }
    }
}

impl HarResponse {
    /// `None` for status 0, which says that no response came.
    fn convert(
        self,
        method: &str,
        own: Option<&MessageExtension>,
        mitmproxy: bool,
    ) -> Option<Response> {
        let status = u16::try_from(self.status?).ok().filter(|s| *s > 0)?;
        let content = self.content.unwrap_or_default();
        let (headers, mut body) = message(self.headers, content, self.body_size, own, mitmproxy);
        if own.is_none() && body.content.is_empty() && (method == "HEAD" || status == 204) {
            body = Payload::default();
        }
        Some(Response {
            status,
            reason: unusual_reason(status, &self.status_text.unwrap_or_default()),
            headers,
            body,
            trailers: own.map(|own| own.trailers.clone()).unwrap_or_default(),
            experiment: own.and_then(|own| own.experiment.clone()),
            ..Response::default()
        })
    }
}

fn message(
    fields: Option<Vec<Field>>,
    mut content: Content,
    wire_size: Option<f64>,
    own: Option<&MessageExtension>,
    mitmproxy: bool,
) -> (Headers, Payload) {
    let real = pairs(fields).filter(|(name, _)| !name.starts_with(':'));
    let mut headers: Headers = real.collect();
    let label = content.mime_type.take().filter(|label| label.contains('/'));
    let size = content.size.or(wire_size).unwrap_or_default() as u64;
    let form = content.params.take().filter(|params| !params.is_empty());
    let bytes = content.into_bytes(own.is_none() && is_latin_1(&headers, mitmproxy));
    if let Some(own) = own {
        return (headers, own.payload(bytes));
    }
    if let Some(label) = label.filter(|_| headers.media_type().is_none()) {
        headers.0.push(("Content-Type".into(), label));
    }
    let multipart = headers
        .media_type()
        .is_some_and(|t| t.contains("multipart"));
    let body = match form {
        _ if !bytes.is_empty() => without_codings(&headers, bytes),
        Some(_) if multipart => Payload::missing(size, Flaw::Omitted),
        Some(params) => Payload::whole(encode_form(params)),
        None if size > 0 => Payload::missing(size, Flaw::Omitted),
        None => Payload::default(),
    };
    (headers, body)
}

fn pairs(fields: Option<Vec<Field>>) -> impl Iterator<Item = (String, String)> {
    let texts = |f: Field| {
        (
            f.name.into_string(),
            f.value.unwrap_or_default().into_string(),
        )
    };
    fields.into_iter().flatten().map(texts)
}

fn encode_form(params: Vec<Field>) -> String {
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(pairs(Some(params))).finish()
}

impl Content {
    fn into_bytes(self, latin_1: bool) -> Vec<u8> {
        let text = self.text.unwrap_or_default();
        let decoded = match self.encoding.map(|e| e.to_ascii_lowercase()).as_deref() {
            Some("base64") => {
                let mut packed = text.0.clone();
                packed.retain(|byte| !byte.is_ascii_whitespace());
                BASE64_STANDARD.decode(packed).ok()
            }
            Some(LATIN_1) => text.latin_1(),
            _ if latin_1 => text.latin_1(),
            _ => None,
        };
        decoded.unwrap_or(text.0)
    }
}

/// mitmproxy reads a body as Latin-1 unless its label suggests another character set.
fn is_latin_1(headers: &Headers, mitmproxy: bool) -> bool {
    let label = headers.get("content-type").unwrap_or_default();
    let says = |words: &[&str]| words.iter().any(|word| label.contains(word));
    if mitmproxy {
        !says(&["charset", "json", "html", "xml", "script", "css"])
    } else {
        says(&["cbor", "proto", "grpc"]) && !says(&["json"])
    }
}
