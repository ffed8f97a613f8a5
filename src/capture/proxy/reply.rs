//! Answers that come from somewhere other than the network.

use std::collections::VecDeque;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, Version, header};
use hyper::body::Frame;
use hyper::ext::ReasonPhrase;

use super::body::BodySource;
use super::failure::{ClientSymptom, ConnectionFault};
use crate::model::exchange::{Headers, Response, Stage};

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

/// For a response whose body is as it goes on the wire.
impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self {
            status: response.status,
            reason: response.reason,
            headers: response.headers,
            body: response.body.content,
            trailers: response.trailers,
            cut_short: false,
        }
    }
}

impl Reply {
    pub(super) fn into_response(
        self,
        method: &Method,
        version: Version,
    ) -> http::Response<BodySource> {
        let mut headers = header_map(&self.headers);
        headers.remove(header::TRANSFER_ENCODING);
        let bodiless = method == Method::HEAD || matches!(self.status, 204 | 304);
        let trailers = header_map(&self.trailers);
        if !trailers.is_empty() && version != Version::HTTP_2 {
            headers.remove(header::CONTENT_LENGTH);
        } else if !bodiless && !self.cut_short && trailers.is_empty() {
            headers
                .entry(header::CONTENT_LENGTH)
                .or_insert(self.body.len().into());
        }
        let mut frames = VecDeque::new();
        if !bodiless {
            frames.extend((!self.body.is_empty()).then(|| Ok(Frame::data(self.body))));
            frames.extend((!trailers.is_empty()).then(|| Ok(Frame::trailers(trailers))));
            frames.extend(
                self.cut_short
                    .then(|| Err(dropped("in the middle of the answer", ClientSymptom::Close))),
            );
        }

        let mut response = http::Response::new(BodySource::Prepared(frames));
        *response.status_mut() =
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::BAD_REQUEST);
        *response.headers_mut() = headers;
        if let Some(Ok(reason)) = self.reason.map(ReasonPhrase::try_from) {
            response.extensions_mut().insert(reason);
        }
        response
    }
}

pub(super) fn dropped(when: &str, symptom: ClientSymptom) -> ConnectionFault {
    ConnectionFault {
        stage: Stage::Transfer,
        message: format!("the connection was dropped {when}"),
        symptom,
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
