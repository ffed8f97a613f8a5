//! Answers that come from somewhere other than the network.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode, Version, header};
use http_body_util::BodyExt;
use hyper::body::Frame;
use hyper::ext::ReasonPhrase;

use super::body::{RequestTap, Source};
use super::capture::Capture;
use super::failure::{Fault, Symptom};
use crate::exchange::{Headers, Request, Stage, Timing};

pub trait Responder: Send + Sync {
    /// The request is whole and unmasked, with its content codings removed.
    fn answer(&self, request: Request) -> Answer;
}

pub struct Answer {
    pub delay: Duration,
    /// `None` drops the connection.
    pub reply: Option<Reply>,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: u16,
    pub reason: Option<String>,
    /// Without `Content-Length`, the body's own length is sent.
    pub headers: Headers,
    /// As it goes on the wire.
    pub body: Bytes,
    pub trailers: Headers,
    /// Drops the connection after the body instead of ending it.
    pub cut_short: bool,
}

pub(super) async fn answer(
    responder: &dyn Responder,
    request: http::Request<RequestTap>,
    capture: &Capture,
) -> Result<(http::Response<Source>, Timing), Fault> {
    let (head, mut body) = request.into_parts();
    body.skip_expectation();
    while let Some(Ok(_)) = body.frame().await {}
    let request = capture
        .take_request()
        .ok_or_else(|| dropped("in the middle of the request"))?;
    let Answer { delay, reply } = responder.answer(request);
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    let reply = reply.ok_or_else(|| dropped("before an answer"))?;

    let mut headers = header_map(&reply.headers);
    headers.remove(header::TRANSFER_ENCODING);
    let bodiless = head.method == http::Method::HEAD || matches!(reply.status, 204 | 304);
    let trailers = header_map(&reply.trailers);
    if !trailers.is_empty() && head.version != Version::HTTP_2 {
        headers.remove(header::CONTENT_LENGTH);
    } else if !bodiless && !reply.cut_short && trailers.is_empty() {
        headers
            .entry(header::CONTENT_LENGTH)
            .or_insert(reply.body.len().into());
    }
    let mut frames = VecDeque::new();
    if !bodiless {
        frames.extend((!reply.body.is_empty()).then(|| Ok(Frame::data(reply.body))));
        frames.extend((!trailers.is_empty()).then(|| Ok(Frame::trailers(trailers))));
        frames.extend(
            reply
                .cut_short
                .then(|| Err(dropped("in the middle of the answer"))),
        );
    }

    let mut response = http::Response::new(Source::Prepared(frames));
    *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::BAD_REQUEST);
    *response.headers_mut() = headers;
    if let Some(Ok(reason)) = reply.reason.map(ReasonPhrase::try_from) {
        response.extensions_mut().insert(reason);
    }
    Ok((response, Timing::default()))
}

fn dropped(when: &str) -> Fault {
    Fault {
        stage: Stage::Transfer,
        message: format!("the connection was dropped {when}"),
        symptom: Symptom::Close,
    }
}

/// Leaves out fields that HTTP cannot carry.
fn header_map(headers: &Headers) -> HeaderMap {
    let mut map = HeaderMap::new();
    for (name, value) in headers.iter() {
        if let (Ok(name), Ok(value)) = (name.parse::<http::HeaderName>(), value.parse()) {
            let _ = map.try_append(name, value);
        }
    }
    map
}
