//! The one place where something other than the network decides what becomes of a request.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::body::{BodySource, RequestTap};
use super::capture::Capture;
use super::failure::{ClientSymptom, ConnectionFault};
use super::reply::{self, Reply};
use crate::model::exchange::{Exchange, Headers, Request, Timing};

/// Messages are unmasked, and their bodies are without content codings. A body that the hook did
/// not ask for, or that is too large to hold, is `Flaw::Pending`.
pub trait Hook: Send + Sync {
    /// Whether it never forwards, so that no connection to an API is made.
    fn is_offline(&self) -> bool;

    /// Whether `decide` must wait for the body. If not, the body streams.
    fn needs_body(&self, _head: &Request) -> bool {
        true
    }

    /// The request is recorded as this leaves it.
    fn decide(&self, request: &mut Request) -> HookDecision;

    /// Whether `edit_response` is to see this response, of which only the head has come.
    fn needs_response(&self, _exchange: &Exchange) -> bool {
        false
    }

    /// Returns the body for the wire, if it edited the response.
    fn edit_response(&self, _exchange: &mut Exchange) -> Option<Bytes> {
        None
    }
}

pub struct HookDecision {
    pub delay: Duration,
    pub action: HookAction,
    /// Whether to ask `needs_response`, which takes a copy of the request.
    pub follows_response: bool,
}

pub enum HookAction {
    Forward,
    /// Forwards it with this body, and with the header values that `decide` left in it.
    Edit(Bytes),
    Answer(Reply),
    /// Closes the connection without an answer.
    Close,
    Reset,
}

impl HookDecision {
    pub fn after(delay: Duration, action: HookAction) -> Self {
        Self {
            delay,
            action,
            follows_response: false,
        }
    }
}

type Answered = Result<(http::Response<BodySource>, Timing), ConnectionFault>;

pub(super) async fn consult<F: Future<Output = Answered>>(
    hook: &dyn Hook,
    mut request: http::Request<RequestTap>,
    capture: &Capture,
    forward: impl FnOnce(http::Request<RequestTap>) -> F,
) -> Answered {
    let body = request.body_mut();
    if hook.is_offline() {
        body.drain().await;
    } else if capture.with_request(|head| hook.needs_body(head)) == Some(true)
        && !capture.has_endless_request()
    {
        body.read_ahead().await;
    }
    let decided = capture.with_request(|seen| {
        let decision = hook.decide(seen);
        if let HookAction::Edit(_) = decision.action {
            renew_values(request.headers_mut(), &seen.headers);
        }
        let copy = decision.follows_response.then(|| seen.clone());
        (decision, copy)
    });
    capture.release();
    let (decision, copy) = decided
        .ok_or_else(|| reply::dropped("in the middle of the request", ClientSymptom::Close))?;
    if !matches!(decision.action, HookAction::Forward | HookAction::Edit(_)) {
        request.body_mut().drain().await;
    }
    if !decision.delay.is_zero() {
        capture.announce();
        tokio::time::sleep(decision.delay).await;
    }
    let (response, timing) = match decision.action {
        HookAction::Forward => forward(request).await?,
        HookAction::Edit(body) => {
            request.body_mut().replace(body);
            forward(request).await?
        }
        HookAction::Answer(reply) => {
            let response = reply.into_response(request.method(), request.version());
            (response, Timing::default())
        }
        HookAction::Close => return Err(reply::dropped("before an answer", ClientSymptom::Close)),
        HookAction::Reset => return Err(reply::dropped("before an answer", ClientSymptom::Reset)),
    };
    match copy {
        Some(request) => Ok((offer(hook, request, response, capture).await, timing)),
        None => Ok((response, timing)),
    }
}

async fn offer(
    hook: &dyn Hook,
    request: Request,
    response: http::Response<BodySource>,
    capture: &Capture,
) -> http::Response<BodySource> {
    let seen = capture.pending_response(&response);
    let can_be_held =
        !capture.is_endless(&seen) && response.status() != StatusCode::SWITCHING_PROTOCOLS;
    let mut exchange = Exchange {
        request,
        response: Some(seen),
        failure: None,
    };
    if !hook.needs_response(&exchange) {
        return response;
    }
    let (mut head, mut source) = response.into_parts();
    if can_be_held
        && let Some(copy) = source.read_ahead().await
        && let Some(seen) = &mut exchange.response
    {
        capture.complete(seen, copy, true);
    }
    if let Some(body) = hook.edit_response(&mut exchange)
        && let Some(edited) = exchange.response
    {
        source.replace(body);
        renew_values(&mut head.headers, &edited.headers);
        head.extensions.insert(edited.experiment);
    }
    http::Response::from_parts(head, source)
}

/// `edited` is a copy of `headers`, in the same order, with some values changed.
fn renew_values(headers: &mut HeaderMap, edited: &Headers) {
    for (value, (_, new)) in headers.values_mut().zip(edited.iter()) {
        if String::from_utf8_lossy(value.as_bytes()) != new
            && let Ok(new) = new.parse()
        {
            *value = new;
        }
    }
}
