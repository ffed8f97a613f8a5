//! Bodies that pass frame by frame while a copy is taken. For a hook, they can be read ahead.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, StatusCode, Version, header};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::sync::Notify;
use tokio::time::{Sleep, sleep, timeout};

use super::capture::{BodyCopy, Capture, copy_headers};
use super::client::{FLUSH_TIME, Hangup};
use super::failure::{ClientSymptom, ConnectionFault};
use crate::model::exchange::{Response, Stage, Timing};

/// How long a body waits for `100 Continue`, as in Go and curl.
const CONTINUE_TIME: Duration = Duration::from_secs(1);
/// A request of known length up to this is recorded in one piece, when its body has come.
const PROMPT_SIZE: u64 = 16 << 10;
/// A response that is silent this long has stalled, or is a stream.
const PAUSE: Duration = Duration::from_millis(250);

type Polled<E> = Poll<Option<Result<Frame<Bytes>, E>>>;

pub struct RequestTap {
    inner: Incoming,
    /// Read from `inner`, and not yet passed on.
    ahead: VecDeque<Result<Frame<Bytes>, hyper::Error>>,
    /// `inner` has given its end, and must not be polled again.
    is_exhausted: bool,
    capture: Capture,
    /// `None` once the body has ended.
    copy: Option<BodyCopy>,
    /// Reading the body makes hyper send `100 Continue`, so that waits for the API's own.
    expectation: Option<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
}

impl RequestTap {
    pub fn wrap(mut request: Request<Incoming>, capture: Capture) -> Request<Self> {
        let expects =
            request.version() != Version::HTTP_2 && request.headers().contains_key(header::EXPECT);
        let expectation = expects.then(|| Box::pin(await_continue(&mut request)) as _);
        request.map(|inner| {
            let size = inner.size_hint().exact();
            let copy = Some(BodyCopy::new(size));
            let mut tap = Self {
                inner,
                ahead: VecDeque::new(),
                is_exhausted: false,
                capture,
                copy,
                expectation,
            };
            if tap.inner.is_end_stream() {
                tap.end(true);
            } else if expects || size.is_none_or(|size| size > PROMPT_SIZE) {
                tap.announce();
            }
            tap
        })
    }

    /// Puts the request in the recording now, because its body may be a while.
    pub fn announce(&self) {
        self.capture.announce();
    }

    /// Reads the rest of the body for the recording alone.
    pub async fn drain(&mut self) {
        self.expectation = None;
        while let Some(Ok(_)) = self.frame().await {}
    }

    /// Holds the body until it has ended, or has proved too large.
    pub async fn read_ahead(&mut self) {
        let mut frames = VecDeque::new();
        while self.copy.as_ref().is_some_and(|copy| !copy.is_oversized()) {
            self.expectation = None;
            frames.extend(self.frame().await);
        }
        self.ahead = frames;
    }

    /// For a body that was read ahead to its end.
    pub fn replace(&mut self, data: Bytes) {
        replace_data(&mut self.ahead, data);
    }

    fn end(&mut self, whole: bool) {
        if let Some(copy) = self.copy.take() {
            self.capture.end_request(copy, whole);
        }
    }
}

fn await_continue<B>(request: &mut Request<B>) -> impl Future<Output = ()> + use<B> {
    let continued = Arc::new(Notify::new());
    let signal = continued.clone();
    hyper::ext::on_informational(request, move |response| {
        if response.status() == StatusCode::CONTINUE {
            signal.notify_one();
        }
    });
    async move { drop(timeout(CONTINUE_TIME, continued.notified()).await) }
}

impl Body for RequestTap {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled<hyper::Error> {
        if !self.ahead.is_empty() || self.is_exhausted {
            return Poll::Ready(self.ahead.pop_front());
        }
        if let Some(expectation) = &mut self.expectation {
            ready!(expectation.as_mut().poll(cx));
            self.expectation = None;
        }
        let frame = ready!(Pin::new(&mut self.inner).poll_frame(cx));
        self.is_exhausted = frame.is_none();
        match &frame {
            Some(Ok(frame)) => {
                if let Some(copy) = &mut self.copy {
                    copy_frame(copy, frame);
                }
                // hyper stops polling at the announced length, without waiting for the end.
                let all_there =
                    self.inner.is_end_stream() || self.inner.size_hint().exact() == Some(0);
                if all_there || frame.is_trailers() {
                    self.end(true);
                } else {
                    self.announce();
                }
            }
            Some(Err(_)) => {
                self.end(false);
                self.capture.fail(
                    Stage::Client,
                    "the client went away in the middle of its request".into(),
                );
            }
            None => self.end(true),
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.ahead.is_empty() && self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        if self.ahead.is_empty() {
            self.inner.size_hint()
        } else {
            // The head says how the body is framed.
            SizeHint::default()
        }
    }
}

impl Drop for RequestTap {
    fn drop(&mut self) {
        self.end(false);
    }
}

pub enum BodySource {
    Network(Incoming),
    Prepared(Frames),
    /// The start of a body that proved too large to hold, and its rest.
    Resumed(Frames, Box<BodySource>),
}

type Frames = VecDeque<Result<Frame<Bytes>, ConnectionFault>>;

impl BodySource {
    /// Holds the body, and returns a copy if it came whole and is not too large.
    pub async fn read_ahead(&mut self) -> Option<BodyCopy> {
        let mut copy = BodyCopy::new(self.size_hint().exact());
        let mut frames = Frames::new();
        while !copy.is_oversized() {
            match std::future::poll_fn(|cx| self.poll(cx)).await {
                Some(Ok(frame)) => {
                    copy_frame(&mut copy, &frame);
                    frames.push_back(Ok(frame));
                }
                ending => {
                    let is_whole = ending.is_none();
                    frames.extend(ending);
                    *self = Self::Prepared(frames);
                    return is_whole.then_some(copy);
                }
            }
        }
        let rest = std::mem::replace(self, Self::Prepared(Frames::new()));
        *self = Self::Resumed(frames, Box::new(rest));
        None
    }

    /// For a body that was read ahead to its end.
    pub fn replace(&mut self, data: Bytes) {
        if let Self::Prepared(frames) = self {
            replace_data(frames, data);
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Polled<ConnectionFault> {
        match self {
            Self::Network(body) => Pin::new(body).poll_frame(cx).map_err(|error| {
                ConnectionFault::in_transfer(&error, "in the middle of its answer")
            }),
            Self::Prepared(frames) => Poll::Ready(frames.pop_front()),
            Self::Resumed(frames, rest) if frames.is_empty() => rest.poll(cx),
            Self::Resumed(frames, _) => Poll::Ready(frames.pop_front()),
        }
    }

    fn has_ended(&self) -> bool {
        match self {
            Self::Network(body) => body.is_end_stream(),
            Self::Prepared(frames) => frames.is_empty(),
            Self::Resumed(frames, rest) => frames.is_empty() && rest.has_ended(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Network(body) => body.size_hint(),
            Self::Prepared(_) | Self::Resumed(..) => SizeHint::default(),
        }
    }
}

pub struct ResponseTap {
    source: BodySource,
    capture: Capture,
    hangup: Arc<Hangup>,
    /// `None` once the body has ended.
    open: Option<(Response, BodyCopy)>,
    /// False once the client has stopped reading.
    has_reader: bool,
    /// Since when the API has kept the client waiting.
    silent_since: Option<Instant>,
    preview: Preview,
    /// Held back until what came before it has reached the client.
    failing: Option<(ConnectionFault, Pin<Box<Sleep>>)>,
}

enum Preview {
    NotDue,
    Due(Pin<Box<Sleep>>),
    Done,
}

impl ResponseTap {
    pub fn wrap(
        response: http::Response<BodySource>,
        timing: Timing,
        capture: Capture,
        hangup: Arc<Hangup>,
    ) -> http::Response<Self> {
        let head = capture.response_head(&response, timing);
        response.map(|source| {
            let mut tap = Self {
                open: Some((head, BodyCopy::new(source.size_hint().exact()))),
                source,
                capture,
                hangup,
                has_reader: true,
                silent_since: None,
                preview: Preview::NotDue,
                failing: None,
            };
            if tap.source.has_ended() {
                tap.end(true);
            }
            tap
        })
    }

    fn end(&mut self, whole: bool) {
        if let Some((response, copy)) = self.open.take() {
            self.capture.end_response(response, copy, whole);
        }
    }

    /// Shows a slow response in the recording once, before it has ended.
    fn keep_waiting(&mut self, cx: &mut Context<'_>) {
        self.silent_since.get_or_insert_with(Instant::now);
        if matches!(self.preview, Preview::NotDue) {
            self.preview = Preview::Due(Box::pin(sleep(PAUSE)));
        }
        if let Preview::Due(timer) = &mut self.preview
            && timer.as_mut().poll(cx).is_ready()
        {
            self.preview = Preview::Done;
            if let Some((response, copy)) = &self.open {
                self.capture.preview_response(response, copy);
            }
        }
    }

    fn poll_failure(&mut self, cx: &mut Context<'_>) -> Polled<h2::Error> {
        let Some((fault, flushed)) = &mut self.failing else {
            return Poll::Ready(None);
        };
        ready!(flushed.as_mut().poll(cx));
        let error = self.hangup.mirror(fault);
        match fault.symptom {
            ClientSymptom::ResetStream(_) => Poll::Ready(Some(Err(error))),
            // The whole connection is about to be dropped.
            _ => Poll::Pending,
        }
    }
}

impl Body for ResponseTap {
    type Data = Bytes;
    type Error = h2::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled<h2::Error> {
        if self.failing.is_some() {
            return self.poll_failure(cx);
        }
        match self.source.poll(cx) {
            Poll::Pending => {
                self.keep_waiting(cx);
                Poll::Pending
            }
            Poll::Ready(Some(Ok(frame))) => {
                self.silent_since = None;
                if let Some((_, copy)) = &mut self.open {
                    copy_frame(copy, &frame);
                }
                if self.source.has_ended() || frame.is_trailers() {
                    self.end(true);
                }
                Poll::Ready(Some(Ok(frame)))
            }
            Poll::Ready(Some(Err(fault))) => {
                self.end(false);
                self.capture.fail(fault.stage, fault.message.clone());
                self.failing = Some((fault, Box::pin(sleep(FLUSH_TIME))));
                self.poll_failure(cx)
            }
            Poll::Ready(None) => {
                self.end(true);
                Poll::Ready(None)
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.failing.is_none() && self.source.has_ended()
    }

    fn size_hint(&self) -> SizeHint {
        self.source.size_hint()
    }
}

impl Drop for ResponseTap {
    /// A client may stop reading for reasons of its own; that is a failure only after a stall.
    fn drop(&mut self) {
        let Some((response, copy)) = &self.open else {
            return;
        };
        let silence = self.silent_since.map(|since| since.elapsed());
        let stall =
            silence.filter(|silence| *silence >= PAUSE && !self.capture.is_endless(response));
        let size = copy.size();
        let left = self.source.size_hint().exact();
        if stall.is_none()
            && self.has_reader
            && left.is_some_and(|left| (1..=PROMPT_SIZE).contains(&left))
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            // The rest is small and on its way, and the recording should have it.
            let mut rest = Self {
                source: std::mem::replace(&mut self.source, BodySource::Prepared(VecDeque::new())),
                capture: self.capture.clone(),
                hangup: Arc::default(),
                open: self.open.take(),
                has_reader: false,
                silent_since: None,
                preview: Preview::Done,
                failing: None,
            };
            let read = async move { while let Some(Ok(_)) = rest.frame().await {} };
            runtime.spawn(timeout(PAUSE / 2, read));
            return;
        }
        self.end(left == Some(0));
        if let Some(silence) = stall {
            let message = format!(
                "the answer stalled after {size} bytes, and the client gave up {silence:.1?} later"
            );
            self.capture.fail(Stage::Client, message);
        }
    }
}

fn replace_data<E>(frames: &mut VecDeque<Result<Frame<Bytes>, E>>, data: Bytes) {
    frames.retain(|frame| !frame.as_ref().is_ok_and(Frame::is_data));
    frames.push_front(Ok(Frame::data(data)));
}

fn copy_frame(copy: &mut BodyCopy, frame: &Frame<Bytes>) {
    if let Some(data) = frame.data_ref() {
        copy.push(data);
    } else if let Some(trailers) = frame.trailers_ref() {
        copy.trailers = copy_headers(trailers);
    }
}
