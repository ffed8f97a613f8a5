//! Carries a client's HTTP/2 `PING` to the API, and the acknowledgement back.
//!
//! Go pings to learn that a silent connection is dead. hyper would answer for the API, so the client
//! would keep such a connection for good. hyper has no hook for this, so it is done on the bytes.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, BytesMut};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::dial::Duplex;

// RFC 9113, sections 3.4, 4.1 and 6.
const PREFACE: usize = 24;
const HEADER: usize = 9;
const TYPE_OFFSET: usize = 3;
const PING: u8 = 6;
const ACK: u8 = 1;
const FIELD_BLOCK_TYPES: [u8; 3] = [1, 5, 9];
const END_HEADERS: u8 = 4;
/// No frame has this type, so hyper discards it.
const UNASSIGNED: u8 = 0xee;
/// A flood of pings beyond this is ignored.
const QUEUE_LIMIT: usize = 64 << 10;

type Payload = [u8; 8];

/// What the two connections of one tunnel share.
#[derive(Clone, Default)]
pub struct Pings(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    to_client: Queue,
    to_api: Queue,
    unanswered: Vec<Payload>,
    /// Counts the connections to the API. Only the latest carries pings.
    latest: u64,
    is_connected: bool,
}

#[derive(Default)]
struct Queue {
    frames: BytesMut,
    waker: Option<Waker>,
}

impl Queue {
    fn push(&mut self, flags: u8, payload: Payload) {
        if self.frames.len() < QUEUE_LIMIT {
            self.frames.extend([0, 0, 8, PING, flags, 0, 0, 0, 0]);
            self.frames.extend(payload);
        }
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}

impl State {
    /// The next request gets a new connection, so the client's own is as good as ever.
    fn disconnect(&mut self) {
        (self.is_connected, self.to_api) = (false, Queue::default());
        for payload in std::mem::take(&mut self.unanswered) {
            self.to_client.push(ACK, payload);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Peer {
    Client,
    Api(u64),
}

impl Pings {
    pub fn client<S>(&self, stream: S) -> Relaying<S> {
        self.wrap(stream, Peer::Client, PREFACE, 0)
    }

    pub fn api<S>(&self, stream: S) -> Relaying<S> {
        let mut state = self.0.lock();
        state.disconnect();
        (state.latest, state.is_connected) = (state.latest + 1, true);
        self.wrap(stream, Peer::Api(state.latest), 0, PREFACE)
    }

    fn wrap<S>(&self, stream: S, peer: Peer, read: usize, written: usize) -> Relaying<S> {
        Relaying {
            stream,
            peer,
            pings: self.clone(),
            incoming: Cursor::after(read),
            outgoing: Cursor::after(written),
            inserting: BytesMut::new(),
        }
    }
}

/// Follows the frames in one direction.
#[derive(Default)]
struct Cursor {
    /// The current frame's header, and a ping's payload.
    start: Vec<u8>,
    to_skip: usize,
    /// False before the first frame, which must be `SETTINGS`, and within a field block.
    may_insert: bool,
}

impl Cursor {
    fn after(preface: usize) -> Self {
        Self {
            to_skip: preface,
            ..Self::default()
        }
    }

    fn is_between_frames(&self) -> bool {
        self.may_insert && self.start.is_empty() && self.to_skip == 0
    }

    /// Calls `found` with each ping's flags and payload. Returns where their type bytes are.
    fn advance(&mut self, bytes: &[u8], mut found: impl FnMut(u8, Payload)) -> Vec<usize> {
        let (mut position, mut types) = (0, Vec::new());
        loop {
            let skipped = self.to_skip.min(bytes.len() - position);
            (position, self.to_skip) = (position + skipped, self.to_skip - skipped);
            let Some(&byte) = bytes.get(position) else {
                return types;
            };
            if self.start.len() == TYPE_OFFSET && byte == PING {
                types.push(position);
            }
            self.start.push(byte);
            position += 1;
            match self.start[..] {
                [0, 0, 8, PING, flags, ..] => {
                    let Some(Ok(payload)) = self.start.get(HEADER..).map(Payload::try_from) else {
                        continue;
                    };
                    found(flags, payload);
                }
                [high, middle, low, kind, flags, _, _, _, _] => {
                    self.to_skip = u32::from_be_bytes([0, high, middle, low]) as usize;
                    self.may_insert =
                        !FIELD_BLOCK_TYPES.contains(&kind) || flags & END_HEADERS != 0;
                }
                _ => continue,
            }
            self.start.clear();
        }
    }
}

pub struct Relaying<S> {
    stream: S,
    peer: Peer,
    pings: Pings,
    incoming: Cursor,
    outgoing: Cursor,
    /// Frames of ours that are not fully written yet.
    inserting: BytesMut,
}

impl<S: Duplex> Relaying<S> {
    fn poll_insert(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.pings.0.lock();
        let queue = match self.peer {
            Peer::Client => Some(&mut state.to_client),
            Peer::Api(number) if number == state.latest => Some(&mut state.to_api),
            Peer::Api(_) => None,
        };
        if let Some(queue) = queue {
            queue.waker = Some(cx.waker().clone());
            if self.inserting.is_empty() && self.outgoing.is_between_frames() {
                self.inserting = queue.frames.split();
            }
        }
        drop(state);
        if self.inserting.is_empty() {
            return Poll::Ready(Ok(()));
        }
        while !self.inserting.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.inserting))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.inserting.advance(count),
            }
        }
        Pin::new(&mut self.stream).poll_flush(cx)
    }
}

impl<S> Drop for Relaying<S> {
    fn drop(&mut self) {
        let mut state = self.pings.0.lock();
        if self.peer == Peer::Api(state.latest) {
            state.disconnect();
        }
    }
}

impl<S: Duplex> AsyncRead for Relaying<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        // An idle connection is only read. A failure to write shows in reading too.
        let _ = this.poll_insert(cx);
        let before = buffer.filled().len();
        ready!(Pin::new(&mut this.stream).poll_read(cx, buffer))?;
        let bytes = &mut buffer.filled_mut()[before..];
        let types = this.incoming.advance(bytes, |flags, payload| {
            let mut state = this.pings.0.lock();
            match (this.peer, flags & ACK) {
                (Peer::Client, 0) if !state.is_connected => state.to_client.push(ACK, payload),
                (Peer::Client, 0) if state.unanswered.len() < QUEUE_LIMIT => {
                    state.unanswered.push(payload);
                    state.to_api.push(0, payload);
                }
                (Peer::Api(_), ACK) => {
                    if let Some(index) = state.unanswered.iter().position(|own| *own == payload) {
                        state.unanswered.remove(index);
                        state.to_client.push(ACK, payload);
                    }
                }
                _ => {}
            }
        });
        if this.peer == Peer::Client {
            types.into_iter().for_each(|at| bytes[at] = UNASSIGNED);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: Duplex> AsyncWrite for Relaying<S> {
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
        ready!(self.poll_insert(cx))?;
        let written = ready!(Pin::new(&mut self.stream).poll_write_vectored(cx, slices))?;
        let mut left = written;
        for slice in slices {
            let part = &slice[..left.min(slice.len())];
            self.outgoing.advance(part, |_, _| {});
            left -= part.len();
        }
        Poll::Ready(Ok(written))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_insert(cx))?;
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pings_are_found_however_the_bytes_are_split() {
        let ping = [&[0, 0, 8, PING, 0, 0, 0, 0, 0][..], b"12345678"].concat();
        let data_like_a_ping = [&[0, 0, 17, 0, 0, 0, 0, 0, 1][..], &ping].concat();
        let unfinished_headers = [0, 0, 1, 1, 0, 0, 0, 0, 3, 0x82];
        let bytes = [&data_like_a_ping[..], &ping, &unfinished_headers].concat();
        for size in 1..=bytes.len() {
            let (mut cursor, mut found) = (Cursor::after(0), Vec::new());
            for part in bytes.chunks(size) {
                cursor.advance(part, |_, payload| found.push(payload));
            }
            assert_eq!(found, [*b"12345678"]);
            assert!(!cursor.is_between_frames());
        }
    }
}
