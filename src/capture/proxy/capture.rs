//! Turns one passing exchange into events.
//!
//! Each message is emitted before its last byte is forwarded, so whatever a peer has seen whole is
//! already in the recording.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use http::HeaderMap;
use hyper::ext::ReasonPhrase;
use parking_lot::Mutex;

use super::{Shared, now, own_traffic};
use crate::model::event::Event;
use crate::model::exchange::{
    Alteration, ExchangeId, Failure, Flaw, Headers, Payload, Request, Response, Stage, Timestamp,
    Timing, Url,
};
use crate::wire::body::{self, CAPTURE_LIMIT};
use crate::wire::operation;
use crate::wire::value::name::Words;

/// What is kept of a body that passes the capture limit: enough to tell what it was.
const SAMPLE_SIZE: usize = 64 << 10;

/// Shared by the two bodies of an exchange, which can be in flight at once.
#[derive(Clone)]
pub struct Capture(Arc<Inner>);

/// A look at an exchange that does not keep it alive.
#[derive(Default)]
pub struct CaptureProgress(Weak<Inner>);

impl CaptureProgress {
    /// `None` once the exchange is over.
    pub fn has_whole_request(&self) -> Option<bool> {
        Some(self.0.upgrade()?.state.lock().request.is_none())
    }
}

struct Inner {
    shared: Arc<Shared>,
    id: ExchangeId,
    started: Timestamp,
    omitted: bool,
    endless: bool,
    state: Mutex<State>,
}

struct State {
    /// Until it is emitted with its body.
    request: Option<Request>,
    /// A hook has yet to decide, and may edit it.
    is_held: bool,
    announced: bool,
    failed: bool,
}

impl Capture {
    pub fn begin<B>(
        shared: Arc<Shared>,
        head: &http::Request<B>,
        origin: &str,
        true_target: Option<String>,
        instance: Option<String>,
    ) -> Self {
        shared.instances.catch_up();
        let instance = instance.or_else(|| shared.instances.of_shared_user());
        shared.instances.note_use(instance.as_deref());
        let target = head
            .uri()
            .path_and_query()
            .map_or("/", |target| target.as_str());
        let request = Request {
            id: shared.next_id(),
            time: now(),
            method: head.method().as_str().to_owned(),
            url: Url([origin, true_target.as_deref().unwrap_or(target)].concat()),
            version: format!("{:?}", head.version()),
            instance,
            headers: copy_headers(head.headers()),
            body: Payload::missing(0, Flaw::Pending),
            ..Request::default()
        };
        // Only Linux tells which process a connection is from.
        if !cfg!(target_os = "linux") && request.instance.is_none() {
            let agent = request.headers.get("user-agent").unwrap_or_default();
            if Words("terraform opentofu").occur_in(agent) {
                shared.note_untapped(0);
            }
        }
        let follows = |(name, _): (std::borrow::Cow<str>, _)| name == "watch" || name == "follow";
        let endless = request.url.query_pairs().any(follows);
        let is_held = shared.settings.hook.is_some();
        Self(Arc::new(Inner {
            shared,
            id: request.id,
            started: request.time,
            omitted: own_traffic::is_own_url(&request.url),
            endless,
            state: Mutex::new(State {
                request: Some(request),
                is_held,
                announced: false,
                failed: false,
            }),
        }))
    }

    pub fn progress(&self) -> CaptureProgress {
        CaptureProgress(Arc::downgrade(&self.0))
    }

    /// Emits the request ahead of its body, unless it is out already.
    pub fn announce(&self) {
        let mut state = self.0.state.lock();
        if !std::mem::replace(&mut state.announced, true)
            && let Some(mut request) = state.request.clone()
        {
            request.body = Payload::missing(0, Flaw::Pending);
            self.emit_request(request);
        }
    }

    pub fn end_request(&self, copy: BodyCopy, whole: bool) {
        let mut state = self.0.state.lock();
        let Some(mut request) = state.request.take() else {
            return;
        };
        state.announced = true;
        (request.body, request.trailers) = copy.finish(&request.headers, whole, self.0.omitted);
        if whole && state.is_held {
            state.request = Some(request);
        } else {
            self.emit_request(request);
        }
    }

    /// Shows a hook the request so far. `None` if its body broke off.
    pub fn with_request<T>(&self, visit: impl FnOnce(&mut Request) -> T) -> Option<T> {
        let mut state = self.0.state.lock();
        let request = state.request.as_mut()?;
        request.operation = contained(|| operation::name(request)).flatten();
        Some(visit(request))
    }

    /// Emits a request that was held for a hook, now or when its body has ended.
    pub fn release(&self) {
        let mut state = self.0.state.lock();
        state.is_held = false;
        let has_ended = |request: &mut Request| request.body.flaw != Some(Flaw::Pending);
        if let Some(request) = state.request.take_if(has_ended) {
            self.emit_request(request);
        }
    }

    fn emit_request(&self, mut request: Request) {
        request.operation = contained(|| operation::name(&request)).flatten();
        self.0.shared.sink.emit(Event::Request(request));
    }

    pub fn response_head<B>(&self, head: &http::Response<B>, timing: Timing) -> Response {
        self.announce();
        let time = now();
        let experiment = head.extensions().get::<Option<Box<Alteration>>>();
        let reason = head.extensions().get::<ReasonPhrase>();
        Response {
            id: self.0.id,
            time,
            status: head.status().as_u16(),
            reason: reason.map(|reason| String::from_utf8_lossy(reason.as_bytes()).into_owned()),
            timing: Timing {
                wait_us: u64::try_from(time.since(self.0.started).as_micros()).ok(),
                ..timing
            },
            headers: copy_headers(head.headers()),
            experiment: experiment.cloned().flatten(),
            ..Response::default()
        }
    }

    /// For a hook.
    pub fn pending_response<B>(&self, head: &http::Response<B>) -> Response {
        Response {
            body: Payload::missing(0, Flaw::Pending),
            ..self.response_head(head, Timing::default())
        }
    }

    /// Emits a response whose body is slow to end, with what has come so far.
    pub fn preview_response(&self, response: &Response, copy: &BodyCopy) {
        let mut response = response.clone();
        response.body = copy
            .sample()
            .finish(&response.headers, false, self.omits(&response))
            .0;
        response.body.flaw = Some(Flaw::Pending);
        self.0.shared.sink.emit(Event::Response(response));
    }

    pub fn end_response(&self, mut response: Response, copy: BodyCopy, whole: bool) {
        self.complete(&mut response, copy, whole);
        self.0.shared.sink.emit(Event::Response(response));
    }

    pub fn complete(&self, response: &mut Response, copy: BodyCopy, whole: bool) {
        response.time = now();
        (response.body, response.trailers) =
            copy.finish(&response.headers, whole, self.omits(response));
    }

    /// A refusal is kept even so: it is why `init` failed.
    fn omits(&self, response: &Response) -> bool {
        response.status < 400 && (self.0.omitted || own_traffic::is_download(&response.headers))
    }

    /// Whether this response is a watch or event stream, which ends when the client has had enough.
    pub fn is_endless(&self, response: &Response) -> bool {
        self.0.endless || is_stream(&response.headers)
    }

    /// Whether the client may wait for an answer before it ends its body.
    pub fn has_endless_request(&self) -> bool {
        self.with_request(|request| is_stream(&request.headers)) == Some(true)
    }

    /// Only the first failure counts; the rest follow from it.
    pub fn fail(&self, stage: Stage, message: String) {
        self.announce();
        if !std::mem::replace(&mut self.0.state.lock().failed, true) {
            let failure = Failure {
                id: self.0.id,
                time: now(),
                stage,
                message,
            };
            self.0.shared.sink.emit(Event::Failure(failure));
        }
    }

    pub fn waiting(&self) -> Waiting<'_> {
        Waiting(Some(self))
    }
}

/// Records that the client gave up, if dropped before `done`.
pub struct Waiting<'a>(Option<&'a Capture>);

impl Waiting<'_> {
    pub fn done(mut self) {
        self.0 = None;
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(capture) = self.0 {
            let waited = now().since(capture.0.started);
            capture.fail(
                Stage::Client,
                format!("the client gave up after {waited:.1?} without an answer"),
            );
        }
    }
}

/// A bounded copy of a body.
#[derive(Default)]
pub struct BodyCopy {
    kept: Vec<u8>,
    size: u64,
    /// It is, or is announced to be, over the capture limit.
    oversized: bool,
    pub trailers: Headers,
}

impl BodyCopy {
    pub fn new(announced_size: Option<u64>) -> Self {
        Self {
            oversized: announced_size.is_some_and(|size| size > CAPTURE_LIMIT as u64),
            ..Self::default()
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn is_oversized(&self) -> bool {
        self.oversized
    }

    pub fn push(&mut self, data: &[u8]) {
        self.size += data.len() as u64;
        if !self.oversized && self.size > CAPTURE_LIMIT as u64 {
            self.oversized = true;
            self.kept.truncate(SAMPLE_SIZE);
            self.kept.shrink_to_fit();
        }
        let limit = if self.oversized {
            SAMPLE_SIZE
        } else {
            CAPTURE_LIMIT
        };
        let room = limit.saturating_sub(self.kept.len());
        self.kept
            .extend_from_slice(data.get(..room).unwrap_or(data));
    }

    fn sample(&self) -> Self {
        Self {
            kept: self.kept.get(..SAMPLE_SIZE).unwrap_or(&self.kept).to_vec(),
            size: self.size,
            ..Self::default()
        }
    }

    fn finish(self, headers: &Headers, whole: bool, omitted: bool) -> (Payload, Headers) {
        let size = self.size;
        let capture = || body::capture(headers, Bytes::from(self.kept), size);
        let mut payload = if size == 0 {
            Payload::default()
        } else {
            let kept = if omitted { None } else { contained(capture) };
            kept.filter(|payload| !own_traffic::is_state(&payload.content))
                .unwrap_or(Payload::missing(size, Flaw::Omitted))
        };
        if !whole {
            payload.flaw = payload.flaw.or(Some(Flaw::Truncated));
        }
        (payload, self.trailers)
    }
}

fn is_stream(headers: &Headers) -> bool {
    let label = headers.get("content-type").unwrap_or_default();
    let streams = [
        "event-stream",
        "eventstream",
        "stream=",
        "ndjson",
        "json-seq",
        "grpc",
    ];
    streams.iter().any(|mark| label.contains(mark))
}

pub fn copy_headers(headers: &HeaderMap) -> Headers {
    let mut fields = Vec::with_capacity(headers.len());
    fields.extend(headers.iter().map(|(name, value)| {
        (
            name.as_str().to_owned(),
            String::from_utf8_lossy(value.as_bytes()).into_owned(),
        )
    }));
    Headers(fields)
}

/// Even a bug in a decoder must not reach the traffic.
fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
