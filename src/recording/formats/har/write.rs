use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Extension, LATIN_1, MessageExtension, usual_reason};
use crate::model::exchange::{Exchange, Headers, Request, Response, Timing};

/// Writes an archive, one entry a line, holding one exchange in memory at a time.
pub fn write(
    out: &mut impl Write,
    exchanges: impl Iterator<Item = Exchange>,
    comment: &str,
) -> io::Result<()> {
    let creator = json!({"name": "tfwire", "version": env!("CARGO_PKG_VERSION")});
    write!(out, r#"{{"log":{{"version":"1.2","creator":{creator},"#)?;
    if !comment.is_empty() {
        write!(out, r#""comment":{},"#, json!(comment))?;
    }
    write!(out, r#""entries":["#)?;
    for (index, exchange) in exchanges.enumerate() {
        let separator = if index == 0 { "" } else { "," };
        write!(out, "{separator}\n{}", entry(&exchange))?;
    }
    writeln!(out, "\n]}}}}")
}

fn entry(exchange: &Exchange) -> Value {
    let Exchange {
        request,
        response,
        failure,
    } = exchange;
    let failed = failure.as_ref().map(|failure| failure.time);
    let ended = response.as_ref().map(|r| r.time).or(failed);
    let elapsed = ended.unwrap_or(request.time).since(request.time);
    let total = u64::try_from(elapsed.as_micros()).unwrap_or(u64::MAX);
    let timing = response.as_ref().map(|r| r.timing);

    let mut answer = har_response(response.as_ref().unwrap_or(&Response::default()), request);
    if let Some(failure) = failure {
        answer["_error"] = json!(failure.message);
    }
    json!({
        "startedDateTime": request.time,
        "time": millis(total),
        "request": har_request(request),
        "response": answer,
        "cache": {},
        "timings": timings(timing.unwrap_or_default(), total),
        "_tfwire": Extension {
            id: request.id,
            operation: request.operation.clone(),
            instance: request.instance.clone(),
            request: MessageExtension {
                experiment: request.experiment.clone(),
                ..MessageExtension::new(&request.body, &request.trailers)
            },
            response: response.as_ref().map(|response| MessageExtension {
                timing,
                experiment: response.experiment.clone(),
                ..MessageExtension::new(&response.body, &response.trailers)
            }),
            failure: failure.clone(),
        },
    })
}

fn har_request(request: &Request) -> Value {
    let mut har = json!({
        "method": request.method,
        "url": request.url,
        "httpVersion": request.version,
        "cookies": [],
        "headers": fields(request.headers.iter()),
        "queryString": fields(request.url.query_pairs()),
        "headersSize": -1,
        "bodySize": request.body.size,
    });
    let (label, content) = (label(&request.headers), &request.body.content);
    match str::from_utf8(content) {
        Ok("") => {}
        Ok(text) => har["postData"] = json!({"mimeType": label, "text": text}),
        Err(_) => {
            let text: String = content.iter().copied().map(char::from).collect();
            har["postData"] = json!({"mimeType": label, "text": text, "_encoding": LATIN_1});
        }
    }
    har
}

fn har_response(response: &Response, request: &Request) -> Value {
    let bytes = &response.body.content;
    let mut content = json!({"size": bytes.len(), "mimeType": label(&response.headers)});
    match str::from_utf8(bytes) {
        Ok(text) => content["text"] = json!(text),
        Err(_) => {
            content["text"] = json!(BASE64_STANDARD.encode(bytes));
            content["encoding"] = json!("base64");
        }
    }
    json!({
        "status": response.status,
        "statusText": response.reason.as_deref().unwrap_or(usual_reason(response.status)),
        "httpVersion": request.version,
        "cookies": [],
        "headers": fields(response.headers.iter()),
        "content": content,
        "redirectURL": response.headers.get("location").unwrap_or_default(),
        "headersSize": -1,
        "bodySize": response.body.size,
    })
}

fn label(headers: &Headers) -> &str {
    headers.get("content-type").unwrap_or_default()
}

fn fields<T: AsRef<str>>(pairs: impl Iterator<Item = (T, T)>) -> Value {
    let field = |(name, value): (T, T)| json!({"name": name.as_ref(), "value": value.as_ref()});
    pairs.map(field).collect()
}

/// HAR's phases follow each other and add up to the total; its `connect` includes `ssl`.
fn timings(timing: Timing, total: u64) -> Value {
    let handshake = timing.tls_us.unwrap_or(0);
    let connect = timing.connect_us.or(timing.tls_us.and(Some(0)));
    let connect = connect.map(|tcp| tcp.saturating_add(handshake).min(total));
    let connected = connect.unwrap_or(0);
    let head = timing.wait_us.unwrap_or(total).clamp(connected, total);
    json!({
        "connect": connect.map_or(-1.0, millis),
        "ssl": timing.tls_us.map_or(-1.0, millis),
        "send": 0,
        "wait": millis(head - connected),
        "receive": millis(total - head),
    })
}

fn millis(micros: u64) -> f64 {
    micros as f64 / 1e3
}
