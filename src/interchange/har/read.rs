use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use crate::body;
use crate::event::Event;
use crate::exchange::{
    ExchangeId, Failure, Flaw, Headers, Payload, Request, Response, Stage, Timestamp, Timing, Url,
};

/// The events in a HAR file. Exchanges are numbered in the file's order.
pub fn read(text: &str) -> Result<Vec<Event>, serde_json::Error> {
    let archive: Archive = serde_json::from_str(text)?;
    let entries = archive.log.entries.into_iter().zip(1..);
    Ok(entries
        .flat_map(|(entry, id)| entry.into_events(ExchangeId(id)))
        .collect())
}

#[derive(Deserialize)]
struct Archive {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    started_date_time: Option<String>,
    time: Option<f64>,
    request: HarRequest,
    response: Option<HarResponse>,
    timings: Option<Timings>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HarRequest {
    method: String,
    url: String,
    http_version: Option<String>,
    #[serde(default)]
    headers: Vec<Field>,
    post_data: Option<Content>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HarResponse {
    status: i32,
    headers: Vec<Field>,
    content: Option<Content>,
    #[serde(rename = "_error")]
    error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    size: Option<i64>,
    text: Option<String>,
    encoding: Option<String>,
}

#[derive(Deserialize)]
struct Field {
    name: String,
    #[serde(default)]
    value: String,
}

#[derive(Default, Deserialize)]
struct Timings {
    connect: Option<f64>,
    ssl: Option<f64>,
    wait: Option<f64>,
}

impl Entry {
    fn into_events(self, id: ExchangeId) -> [Event; 2] {
        let started = self
            .started_date_time
            .as_deref()
            .and_then(Timestamp::parse)
            .unwrap_or_default();
        let time = started.plus(Duration::from_micros(micros(self.time).unwrap_or(0)));
        let sent_headers = headers(self.request.headers);
        let request = Event::Request(Request {
            id,
            time: started,
            method: self.request.method.to_ascii_uppercase(),
            url: Url(self.request.url),
            version: self.request.http_version.unwrap_or_default(),
            body: payload(&sent_headers, self.request.post_data.unwrap_or_default()),
            headers: sent_headers,
            ..Request::default()
        });

        let response = self.response.unwrap_or_default();
        let Ok(status @ 1..) = u16::try_from(response.status) else {
            let message = response
                .error
                .unwrap_or_else(|| "no response was recorded".into());
            return [
                request,
                Event::Failure(Failure {
                    id,
                    time,
                    stage: Stage::Transfer,
                    message,
                }),
            ];
        };
        let timings = self.timings.unwrap_or_default();
        let headers = headers(response.headers);
        let response = Event::Response(Response {
            id,
            time,
            status,
            timing: Timing {
                connect_us: micros(timings.connect),
                tls_us: micros(timings.ssl),
                wait_us: micros(timings.wait),
            },
            body: payload(&headers, response.content.unwrap_or_default()),
            headers,
            ..Response::default()
        });
        [request, response]
    }
}

/// HAR writes -1 for a time that does not apply.
fn micros(millis: Option<f64>) -> Option<u64> {
    millis
        .filter(|ms| *ms >= 0.0)
        .map(|ms| (ms * 1000.0).round() as u64)
}

fn headers(fields: Vec<Field>) -> Headers {
    let real = fields.into_iter().filter(|f| !f.name.starts_with(':'));
    real.map(|field| (field.name, field.value)).collect()
}

fn payload(headers: &Headers, content: Content) -> Payload {
    let Some(text) = content.text else {
        return match content.size {
            Some(size @ 1..) => Payload::missing(size.unsigned_abs(), Flaw::Omitted),
            _ => Payload::default(),
        };
    };
    let binary_label = headers
        .media_type()
        .is_some_and(|t| t.contains("cbor") || t.contains("proto"));
    let bytes = if content.encoding.is_some() {
        BASE64_STANDARD.decode(&text).ok()
    } else if binary_label {
        // mitmproxy writes these as Latin-1 text.
        text.chars().map(|c| u8::try_from(c).ok()).collect()
    } else {
        None
    };
    let plain = Payload::whole(bytes.unwrap_or_else(|| text.into_bytes()));
    // Writers remove most content codings but keep the header that names them.
    let decoded = body::capture(headers, plain.content.clone(), plain.size);
    if decoded.flaw == Some(Flaw::Undecodable) {
        plain
    } else {
        decoded
    }
}
