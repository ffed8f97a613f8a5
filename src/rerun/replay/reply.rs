//! The responses that a replay sends.

use bytes::Bytes;
use serde_json::json;

use super::bindings::Bindings;
use super::call::{Call, listed};
use super::{MissCause, Served};
use crate::model::exchange::{Exchange, Flaw, Headers, Payload, Request, Response};
use crate::wire::body::{self, Format, checksum};

/// No SDK retries this status, or takes it to mean that a resource is gone.
const MISS_STATUS: u16 = 422;
const MISS_CODE: &str = "TfwireReplayMiss";

/// A recorded exchange's ending, with this run's values in it.
pub fn replayed(
    recorded: &Exchange,
    live: &Request,
    bindings: &Bindings,
) -> Result<Served, MissCause> {
    let failed = recorded.failure.as_ref().map(|failure| failure.time);
    let response = recorded.response.as_ref();
    let ended = failed
        .or(response.map(|r| r.time))
        .ok_or(MissCause::Unanswered)?;
    let lacks_body = |response: &Response| {
        let lost = [Flaw::Pending, Flaw::Truncated, Flaw::Omitted];
        response.status / 100 == 2 && response.body.flaw.is_some_and(|f| lost.contains(&f))
    };
    if failed.is_none() && response.is_some_and(lacks_body) {
        return Err(MissCause::BodyNotKept);
    }
    Ok(Served {
        response: response.map(|response| renewed(response, live, bindings, failed.is_some())),
        cut_short: failed.is_some(),
        took: ended.since(recorded.request.time),
    })
}

fn renewed(recorded: &Response, live: &Request, bindings: &Bindings, cut_short: bool) -> Response {
    // Without a body, the headers describe the one that a GET would return.
    let bodiless = live.method == "HEAD" || matches!(recorded.status, 204 | 304);
    let (wire, coded) = match recorded.body.flaw {
        _ if bodiless => (Bytes::new(), true),
        Some(Flaw::Undecodable) => (recorded.body.content.clone(), true),
        _ => encoded(recorded, live, carried(recorded, bindings)),
    };
    let download = live.method == "GET" && recorded.status == 200;
    let renew = |(name, value): (&str, &str)| {
        let lower = name.to_ascii_lowercase();
        let value = match &*lower {
            "connection" | "keep-alive" | "transfer-encoding" => return None,
            "content-length" if !bodiless => return None,
            "content-encoding" if !coded => return None,
            _ if listed("retry-after retry-after-ms x-ms-retry-after-ms", &lower) => "0".into(),
            _ => (!bodiless)
                .then(|| checksum::renewed(&lower, value, &wire, download))
                .flatten()
                .or_else(|| bindings.carry(value))
                .unwrap_or_else(|| value.to_owned()),
        };
        Some((name.to_owned(), value))
    };
    let mut headers: Headers = recorded.headers.iter().filter_map(renew).collect();
    let trailers: Headers = recorded.trailers.iter().filter_map(renew).collect();
    if !bodiless && !cut_short && trailers.is_empty() {
        headers
            .0
            .push(("Content-Length".into(), wire.len().to_string()));
    }
    Response {
        status: recorded.status,
        reason: recorded.reason.clone(),
        headers,
        body: Payload::whole(wire),
        trailers,
        ..Response::default()
    }
}

/// The body with each bound variable replaced.
fn carried(recorded: &Response, bindings: &Bindings) -> Bytes {
    let content = &recorded.body.content;
    if bindings.is_empty() {
        return content.clone();
    }
    let is_json = body::sniff(&recorded.headers, content) == Format::Json;
    let numbered = is_json.then(|| bindings.with_numbers(content)).flatten();
    let content = numbered.as_deref().unwrap_or(content);
    let rewritten = body::rewrite(&recorded.headers, content, &mut |_, text| {
        bindings.carry(text)
    });
    let content = rewritten.as_deref().unwrap_or(content);

    // What is left is in a key, or in a format without fields. Binary formats count their bytes.
    let is_text = str::from_utf8(content).is_ok_and(|text| !text.contains('\0'));
    let (mut result, mut done) = (Vec::with_capacity(content.len()), 0);
    for (start, variable) in bindings.lexicon().find_in_bytes(content) {
        let fits = |live: &&str| is_text || live.len() == variable.len();
        if let Some(live) = bindings.served(variable).filter(fits) {
            result.extend([&content[done..start], live.as_bytes()].concat());
            done = start + variable.len();
        }
    }
    result.extend(&content[done..]);
    result.into()
}

/// The body in its recorded content coding if this client takes that, and whether it does.
fn encoded(recorded: &Response, live: &Request, plain: Bytes) -> (Bytes, bool) {
    let accepted = live.headers.get("accept-encoding").unwrap_or_default();
    let coding = recorded.headers.get("content-encoding");
    let coded = coding
        .filter(|coding| accepted.contains(coding) || accepted.contains('*'))
        .and_then(|_| body::apply_codings(&recorded.headers, plain.clone()));
    coded.map_or((plain, false), |coded| (coded, true))
}

/// A success with nothing in it, in the format of the `model`'s answer.
pub fn empty(model: &Exchange, live: &Request) -> Served {
    const EMPTY_CBOR_MAP: &[u8] = &[0xa0];
    let model = model.response.clone().unwrap_or_default();
    let content: &[u8] = match body::sniff(&model.headers, &model.body.content) {
        _ if live.method == "DELETE" => b"",
        Format::Json if model.body.content.trim_ascii_start().starts_with(b"[") => b"[]",
        Format::Json => b"{}",
        Format::Cbor => EMPTY_CBOR_MAP,
        _ => b"",
    };
    let describes = |(name, _): &(&str, &str)| {
        listed("content-type smithy-protocol", &name.to_ascii_lowercase())
    };
    Served {
        response: Some(Response {
            status: if live.method == "DELETE" { 204 } else { 200 },
            headers: model.headers.iter().filter(describes).collect(),
            body: Payload::whole(content.to_vec()),
            ..Response::default()
        }),
        ..Served::default()
    }
}

/// The answer to a miss, shaped so that the client's SDK finds the message and shows it.
pub fn refusal(request: &Request, call: &Call, message: &str) -> Served {
    let error = json!({"code": MISS_STATUS, "message": message});
    let document = json!({
        "__type": MISS_CODE, "message": message, "errors": [message], "error": error,
        "kind": "Status", "apiVersion": "v1", "status": "Failure",
    });
    let mut headers = vec![
        (Response::REPLAY_HEADER, "miss"),
        ("X-Amzn-Errortype", MISS_CODE),
    ];
    let mut content = Vec::new();
    if call.format == Format::Cbor && ciborium::into_writer(&document, &mut content).is_ok() {
        headers.push(("Content-Type", "application/cbor"));
        headers.push(("Smithy-Protocol", "rpc-v2-cbor"));
    } else if expects_xml(request, call) {
        // S3, the query protocol and EC2 each look for the error at another depth.
        let message = quick_xml::escape::escape(message);
        let fields = format!("<Code>{MISS_CODE}</Code><Message>{message}</Message>");
        let nested = format!("<Error>{fields}</Error>");
        content = format!("<Error>{fields}{nested}<Errors>{nested}</Errors></Error>").into();
        headers.push(("Content-Type", "text/xml"));
    } else {
        content = document.to_string().into();
        headers.push(("Content-Type", "application/json"));
    }
    Served {
        response: Some(Response {
            status: MISS_STATUS,
            headers: headers.into_iter().collect(),
            body: Payload::whole(content),
            ..Response::default()
        }),
        ..Served::default()
    }
}

fn expects_xml(request: &Request, call: &Call) -> bool {
    let credential = request.headers.get("authorization").unwrap_or_default();
    let services = ["/s3/", "/route53/", "/cloudfront/"];
    call.format == Format::Xml
        || call.format == Format::Form && call.parts["body"].get("Action").is_some()
        || services.iter().any(|service| credential.contains(service))
}
