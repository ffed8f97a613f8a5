//! The client's socket, which can be read ahead of time and ended the way an upstream was.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::{Notify, OwnedSemaphorePermit};

use super::failure::{ClientSymptom, ConnectionFault};
use crate::capture::interception::process::Ends;

/// Long enough for what has already arrived to reach the client before its connection is cut.
pub const FLUSH_TIME: Duration = Duration::from_millis(20);
/// The most that is read ahead: ample for a `CONNECT` head or a TLS ClientHello.
const AHEAD_LIMIT: usize = 64 << 10;

/// Counts a client as connected, until it is dropped.
type Place = (OwnedSemaphorePermit, Option<Arc<()>>);

pub struct Client {
    stream: TcpStream,
    _place: Place,
    /// Read from the socket, and returned first by the next reads.
    pub ahead: BytesMut,
    pub hangup: Arc<Hangup>,
}

impl Client {
    pub fn new(stream: TcpStream, place: Place) -> Self {
        let _ = stream.set_nodelay(true);
        Self {
            stream,
            _place: place,
            ahead: BytesMut::new(),
            hangup: Arc::default(),
        }
    }

    pub fn ends(&self) -> Option<Ends> {
        let (client, proxy) = self
            .stream
            .peer_addr()
            .ok()
            .zip(self.stream.local_addr().ok())?;
        Some(Ends { client, proxy })
    }

    /// Appends to `ahead`; false once the client has gone, or has sent too much.
    pub async fn read_ahead(&mut self) -> bool {
        self.ahead.reserve(4096);
        self.ahead.len() < AHEAD_LIMIT
            && matches!(self.stream.read_buf(&mut self.ahead).await, Ok(1..))
    }

    /// Ends when the client goes away.
    pub async fn gone(&mut self) {
        while self.read_ahead().await {}
        if self.ahead.len() >= AHEAD_LIMIT {
            std::future::pending::<()>().await;
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if self.hangup.reset.load(Ordering::Relaxed) {
            let _ = self.stream.set_zero_linger();
        }
    }
}

/// Lets an exchange end the connection that it came on.
#[derive(Default)]
pub struct Hangup {
    reset: AtomicBool,
    requested: Notify,
}

impl Hangup {
    /// Shows the client the fault. The result is the error to return to hyper.
    pub fn mirror(&self, fault: &ConnectionFault) -> h2::Error {
        if let ClientSymptom::ResetStream(reason) = fault.symptom {
            return reason.into();
        }
        self.reset
            .store(fault.symptom == ClientSymptom::Reset, Ordering::Relaxed);
        self.requested.notify_one();
        h2::Reason::INTERNAL_ERROR.into()
    }

    /// Makes the socket's end a TCP reset.
    pub fn reset(&self) {
        self.reset.store(true, Ordering::Relaxed);
    }

    pub async fn requested(&self) {
        self.requested.notified().await;
    }
}

impl AsyncRead for Client {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.ahead.is_empty() {
            return Pin::new(&mut self.stream).poll_read(cx, buffer);
        }
        let count = self.ahead.len().min(buffer.remaining());
        buffer.put_slice(&self.ahead[..count]);
        self.ahead.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Client {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
