//! The HTTP connection to an API that belongs to one client connection.

use std::borrow::Cow;
use std::sync::Arc;

use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::Mutex;

use super::body::RequestTap;
use super::dial::{Dialled, Via, dial};
use super::failure::ConnectionFault;
use super::hosts::Host;
use super::http1::Current;
use super::pings::Pings;
use super::{Shared, Target};
use crate::model::exchange::{Stage, Timing};

/// Far above hyper's defaults, so that the API is the one to refuse a large head.
pub const HEADER_COUNT_LIMIT: usize = 2048;
pub const HEADER_SIZE_LIMIT: u32 = 2 << 20;

pub struct Destination {
    pub target: Target,
    pub via: Via,
    /// The server name, under TLS.
    pub tls_name: Option<String>,
    pub http2: bool,
    /// What the recorded URLs start with.
    pub origin: String,
    /// How to make the handshake, where that depends on the client.
    pub host: Option<Arc<Host>>,
}

impl Destination {
    pub fn new(target: Target, via: Via, tls_name: Option<String>, http2: bool) -> Self {
        let origin = target.origin(tls_name.is_some());
        Self {
            target,
            via,
            tls_name,
            http2,
            origin,
            host: None,
        }
    }

    /// A steered client has given us an address alone, so the name is that in its request.
    pub fn origin_of<B>(&self, request: &Request<B>) -> Cow<'_, str> {
        let named = || {
            let header = || {
                request
                    .headers()
                    .get(http::header::HOST)?
                    .as_bytes()
                    .try_into()
                    .ok()
            };
            let authority = request.uri().authority().cloned().or_else(header)?;
            let target = Target::new(&authority, Some(self.target.port))?;
            Some(target.origin(self.tls_name.is_some()).into())
        };
        let named = (self.via == Via::Steering).then(named).flatten();
        named.unwrap_or(Cow::Borrowed(&self.origin))
    }

    /// Nothing else varies between the requests of one client connection.
    fn is_same(&self, other: &Self) -> bool {
        self.origin == other.origin
    }
}

pub struct Upstream {
    state: Mutex<State>,
    /// For HTTP/1, and for HTTP/2. The client's socket has their other ends.
    pub current: Current,
    pub pings: Pings,
}

enum State {
    /// With the connection made while the tunnel opened, if there is one.
    Fresh(Option<Result<Dialled, ConnectionFault>>),
    Open(Arc<Destination>, Sender),
}

enum Sender {
    Http1(http1::SendRequest<RequestTap>),
    Http2(http2::SendRequest<RequestTap>),
}

/// The request comes back if none of it was sent.
pub struct Unanswered(pub ConnectionFault, pub Option<Request<RequestTap>>);

impl Upstream {
    pub fn new(dialled: Option<Result<Dialled, ConnectionFault>>) -> Self {
        Self {
            state: Mutex::new(State::Fresh(dialled)),
            current: Current::default(),
            pings: Pings::default(),
        }
    }

    /// Sends the request once. A connection that the API closed while it was idle is replaced, but
    /// only if hyper hands the request back, which it does when it wrote no byte of it.
    pub async fn send(
        &self,
        shared: &Shared,
        destination: &Arc<Destination>,
        mut request: Request<RequestTap>,
    ) -> Result<(Response<Incoming>, Timing), Unanswered> {
        let mut replaced = false;
        loop {
            let mut state = self.state.lock().await;
            if replaced {
                *state = State::Fresh(None);
            }
            let mut timing = Timing::default();
            let reusable = match &mut *state {
                State::Open(to, sender) => to.is_same(destination) && sender.is_usable().await,
                State::Fresh(_) => false,
            };
            let mut sender = match std::mem::replace(&mut *state, State::Fresh(None)) {
                State::Open(_, sender) if reusable => sender,
                previous => {
                    if !matches!(previous, State::Fresh(Some(_))) {
                        request.body().announce();
                    }
                    match connect(self, shared, destination, previous).await {
                        Ok((sender, spent)) => {
                            timing = spent;
                            sender
                        }
                        Err(fault) => return Err(Unanswered(fault, Some(request))),
                    }
                }
            };
            let answer = sender.send(request);
            *state = State::Open(destination.clone(), sender);
            drop(state);

            let mut error = match answer.await {
                Ok(response) => return Ok((response, timing)),
                Err(error) => error,
            };
            match error.take_message() {
                Some(unsent) if !replaced => (request, replaced) = (unsent, true),
                unsent => {
                    let fault =
                        ConnectionFault::in_transfer(&error.into_error(), "before answering");
                    return Err(Unanswered(fault, unsent));
                }
            }
        }
    }
}

type Sent = Result<Response<Incoming>, TrySendError<Request<RequestTap>>>;

impl Sender {
    async fn is_usable(&mut self) -> bool {
        match self {
            Self::Http1(sender) => sender.ready().await.is_ok(),
            Self::Http2(sender) => !sender.is_closed(),
        }
    }

    fn send(
        &mut self,
        request: Request<RequestTap>,
    ) -> std::pin::Pin<Box<dyn Future<Output = Sent> + Send>> {
        match self {
            Self::Http1(sender) => Box::pin(sender.try_send_request(request)),
            Self::Http2(sender) => Box::pin(sender.try_send_request(request)),
        }
    }
}

async fn connect(
    upstream: &Upstream,
    shared: &Shared,
    to: &Destination,
    previous: State,
) -> Result<(Sender, Timing), ConnectionFault> {
    let dialled = match previous {
        State::Fresh(Some(dialled)) => dialled?,
        _ => Box::pin(redial(shared, to)).await?,
    };
    let failed = |error| ConnectionFault::in_transfer(&error, "before the request");
    let sender = if to.http2 {
        let io = TokioIo::new(upstream.pings.api(dialled.stream));
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.max_header_list_size(HEADER_SIZE_LIMIT);
        let (sender, connection) = builder.handshake(io).await.map_err(failed)?;
        tokio::spawn(connection);
        Sender::Http2(sender)
    } else {
        let io = TokioIo::new(upstream.current.api(dialled.stream));
        let mut builder = http1::Builder::new();
        builder
            .preserve_header_case(true)
            .max_headers(HEADER_COUNT_LIMIT)
            .max_buf_size(HEADER_SIZE_LIMIT as usize)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true);
        let (sender, connection) = builder.handshake(io).await.map_err(failed)?;
        tokio::spawn(connection.with_upgrades());
        Sender::Http1(sender)
    };
    Ok((sender, dialled.timing))
}

pub async fn redial(shared: &Shared, to: &Destination) -> Result<Dialled, ConnectionFault> {
    let dialled = dial(shared, &to.target, to.via).await?;
    let Some(name) = &to.tls_name else {
        return Ok(dialled);
    };
    let host = match &to.host {
        Some(host) => host.clone(),
        None => shared.hosts.get(shared, &to.target)?,
    };
    let offered = match (to.http2, to.via) {
        (true, _) => vec![b"h2".into()],
        // It may not speak HTTP at all.
        (false, Via::Steering) => Vec::new(),
        (false, _) => vec![b"http/1.1".into()],
    };
    match dialled.secure(&host.tls, name, offered).await {
        Ok(secured) => Ok(secured.boxed()),
        Err(error) => {
            let message = format!("the TLS handshake with {} failed: {error}", to.target);
            Err(ConnectionFault::new(Stage::Tls, message))
        }
    }
}
