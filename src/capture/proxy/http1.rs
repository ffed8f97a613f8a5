//! The sockets under hyper's HTTP/1, where hyper alone would be stricter than an API or a client.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use memchr::{memchr, memmem};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::time::{Sleep, sleep, timeout};

use super::capture::{Capture, CaptureProgress};
use super::dial::Duplex;
use super::upstream::HEADER_SIZE_LIMIT;

/// What hyper is shown in place of a path and query that it would refuse.
const STAND_IN: &[u8] = b"/tfwire-stand-in";
/// A client that closes this soon after its request has only finished writing. Later, it gave up.
const HALF_CLOSE: Duration = Duration::from_millis(100);
/// How long such a client's request and its answer may take, since it may have gone after all.
const REQUEST_TIME: Duration = Duration::from_secs(1);
const ANSWER_TIME: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(10);
/// How long an upload is read after its answer, as in Go's server.
const LINGER: Duration = Duration::from_millis(500);

/// The exchange that a connection is busy with, shared by its two sockets.
#[derive(Clone, Default)]
pub struct Current(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    progress: CaptureProgress,
    /// What `STAND_IN` stands for, until it is written.
    target: Option<Bytes>,
}

impl Current {
    pub fn true_target(&self) -> Option<String> {
        let target = self.0.lock().target.clone()?;
        Some(String::from_utf8_lossy(&target).into_owned())
    }

    pub fn begin(&self, capture: &Capture) {
        self.0.lock().progress = capture.progress();
    }

    pub fn client<S: Duplex + 'static>(&self, stream: S) -> ClientSocket<S> {
        ClientSocket {
            stream: Some(stream),
            current: self.clone(),
            line: BytesMut::new(),
            is_line_checked: false,
            unanswered_since: None,
            ending: None,
            is_shut_down: false,
            is_upgraded: false,
        }
    }

    pub fn api<S>(&self, stream: S) -> ApiSocket<S> {
        ApiSocket {
            stream,
            current: self.clone(),
            is_broken: false,
        }
    }
}

pub struct ClientSocket<S: Duplex + 'static> {
    /// Taken only when dropped.
    stream: Option<S>,
    current: Current,
    /// The start of a request, held until its first line is whole.
    line: BytesMut,
    is_line_checked: bool,
    /// When the client last sent something, unless it was answered since.
    unanswered_since: Option<Instant>,
    /// The end of the client's bytes, held back until it has its answer.
    ending: Option<(Instant, Pin<Box<Sleep>>)>,
    is_shut_down: bool,
    is_upgraded: bool,
}

impl<S: Duplex + 'static> ClientSocket<S> {
    fn stream(&mut self) -> io::Result<Pin<&mut S>> {
        let stream = self.stream.as_mut().map(Pin::new);
        stream.ok_or(io::ErrorKind::NotConnected.into())
    }

    fn poll_line(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut space = [0; 4096];
        loop {
            let mut part = ReadBuf::new(&mut space);
            ready!(self.stream()?.poll_read(cx, &mut part))?;
            let part = part.filled();
            self.line.extend_from_slice(part);
            let mut method = self.line.iter().take_while(|byte| **byte != b' ').take(32);
            if part.is_empty()
                || part.contains(&b'\n')
                || !method.all(u8::is_ascii_uppercase)
                || self.line.len() > HEADER_SIZE_LIMIT as usize
            {
                self.current.0.lock().target = replace_odd_target(&mut self.line);
                self.is_line_checked = true;
                return Poll::Ready(Ok(()));
            }
        }
    }

    fn poll_ending(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let Some((since, timer)) = &mut self.ending {
            ready!(timer.as_mut().poll(cx));
            let patience = match self.current.0.lock().progress.has_whole_request() {
                Some(true) => ANSWER_TIME,
                Some(false) => REQUEST_TIME,
                None => Duration::ZERO,
            };
            if since.elapsed() >= patience {
                break;
            }
            *timer = Box::pin(sleep(TICK));
        }
        Poll::Ready(Ok(()))
    }
}

/// Puts `STAND_IN` into a request line that hyper would refuse, and returns what was there.
fn replace_odd_target(bytes: &mut BytesMut) -> Option<Bytes> {
    let line = &bytes[..memchr(b'\n', bytes)?];
    let (mut start, end) = (memchr(b' ', line)? + 1, memmem::rfind(line, b" HTTP/1.")?);
    let target = line.get(start..end)?;
    if http::Uri::try_from(target).is_ok() {
        return None;
    }
    if !target.starts_with(b"/") {
        let host = memmem::find(target, b"://")? + 3;
        start += host + memchr(b'/', &target[host..])?;
    }
    let original = std::mem::take(bytes).freeze();
    *bytes = [&original[..start], STAND_IN, &original[end..]].concat()[..].into();
    Some(original.slice(start..end))
}

impl<S: Duplex + 'static> AsyncRead for ClientSocket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.is_upgraded && self.line.is_empty() {
            return self.stream()?.poll_read(cx, buffer);
        }
        if self.ending.is_some() {
            return self.poll_ending(cx);
        }
        let is_idle = self.current.0.lock().progress.has_whole_request().is_none();
        if is_idle && self.unanswered_since.is_none() && !self.is_line_checked {
            ready!(self.poll_line(cx))?;
        }
        let before = buffer.filled().len();
        let read = if self.line.is_empty() {
            ready!(self.stream()?.poll_read(cx, buffer))
        } else {
            let count = self.line.len().min(buffer.remaining());
            buffer.put_slice(&self.line.split_to(count));
            Ok(())
        };
        let has_ended = match &read {
            Ok(()) => buffer.filled().len() == before,
            Err(error) => error.kind() == io::ErrorKind::UnexpectedEof,
        };
        if !has_ended {
            self.unanswered_since = Some(Instant::now());
        } else if (self.unanswered_since).is_some_and(|since| since.elapsed() < HALF_CLOSE) {
            self.ending = Some((Instant::now(), Box::pin(sleep(TICK))));
            return self.poll_ending(cx);
        }
        Poll::Ready(read)
    }
}

impl<S: Duplex + 'static> AsyncWrite for ClientSocket<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.unanswered_since = None;
        self.is_line_checked &= !self.line.is_empty();
        // What follows is another protocol, which has no request lines.
        if (slices.first()).is_some_and(|head| head.starts_with(b"HTTP/1.1 101")) {
            self.is_upgraded = true;
        }
        self.stream()?.poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.as_ref().is_some_and(S::is_write_vectored)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.is_shut_down = true;
        self.stream()?.poll_shutdown(cx)
    }
}

impl<S: Duplex + 'static> Drop for ClientSocket<S> {
    /// Closing on an unread upload would reset the connection, and might cost the client its answer.
    fn drop(&mut self) {
        if let Some(mut stream) = self.stream.take().filter(|_| self.is_shut_down)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(timeout(LINGER, async move {
                let _ = stream.flush().await;
                tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
            }));
        }
    }
}

/// A failure to write is not reported. The API may have answered before it closed, and hyper would
/// not read that. If it has not, reading fails too.
pub struct ApiSocket<S> {
    stream: S,
    current: Current,
    is_broken: bool,
}

impl<S: Duplex> ApiSocket<S> {
    /// Writes no further than `STAND_IN`, or else the true target in its place.
    fn poll_restore(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut stream = Pin::new(&mut self.stream);
        let position = memmem::find(bytes, STAND_IN);
        if position != Some(0) {
            return stream.poll_write(cx, &bytes[..position.unwrap_or(bytes.len())]);
        }
        let mut state = self.current.0.lock();
        while let Some(target) = state.target.as_mut().filter(|target| !target.is_empty()) {
            match ready!(stream.as_mut().poll_write(cx, target))? {
                0 => return Poll::Ready(Ok(0)),
                count => target.advance(count),
            }
        }
        state.target = None;
        Poll::Ready(Ok(STAND_IN.len()))
    }

    fn unless_broken<T>(
        &mut self,
        fallback: T,
        write: impl FnOnce(&mut Self) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if !self.is_broken {
            match ready!(write(self)) {
                Err(_) => self.is_broken = true,
                written => return Poll::Ready(written),
            }
        }
        Poll::Ready(Ok(fallback))
    }
}

impl<S: Duplex> AsyncRead for ApiSocket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: Duplex> AsyncWrite for ApiSocket<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let is_odd = self.current.0.lock().target.is_some();
        let all = slices.iter().map(|slice| slice.len()).sum();
        self.unless_broken(all, |this| match slices.iter().find(|s| !s.is_empty()) {
            Some(first) if is_odd => this.poll_restore(cx, first),
            _ => Pin::new(&mut this.stream).poll_write_vectored(cx, slices),
        })
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.unless_broken((), |this| Pin::new(&mut this.stream).poll_flush(cx))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.unless_broken((), |this| Pin::new(&mut this.stream).poll_shutdown(cx))
    }
}
