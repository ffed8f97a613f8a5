//! An interaction as Python's vcr writes it.

use serde::Deserialize;
use serde_saphyr::Tagged;

use super::{GoHeaders, RecordedRequest, RecordedResponse};

#[derive(Deserialize)]
pub struct Interaction {
    request: Request,
    response: Response,
}

#[derive(Deserialize)]
struct Request {
    method: String,
    uri: String,
    headers: Option<GoHeaders>,
    body: Option<Tagged<String>>,
}

/// Older versions write `content` and `status_code` for the client `httpx`.
#[derive(Deserialize)]
struct Response {
    headers: Option<GoHeaders>,
    status: Option<Status>,
    body: Option<Body>,
    status_code: Option<u16>,
    content: Option<Tagged<String>>,
}

#[derive(Deserialize)]
struct Status {
    code: u16,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Body {
    string: Option<Tagged<String>>,
}

impl From<Interaction> for super::Interaction {
    fn from(Interaction { request, response }: Interaction) -> Self {
        let code = response
            .status
            .as_ref()
            .map(|status| status.code)
            .or(response.status_code);
        Self {
            request: RecordedRequest {
                method: request.method,
                url: request.uri,
                headers: request.headers,
                body: request.body,
                ..RecordedRequest::default()
            },
            response: Some(RecordedResponse {
                code: code.unwrap_or(0),
                status: response.status.and_then(|status| status.message),
                headers: response.headers,
                body: response
                    .body
                    .and_then(|body| body.string)
                    .or(response.content),
                ..RecordedResponse::default()
            }),
        }
    }
}
